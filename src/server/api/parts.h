#pragma once

#include <atomic>

#include "server/api/open_streams.h"
#include "server/api/request_counts.h"
#include "server/api/route.h"
#include "service/service.h"

namespace berth::server {

// What all requests share.
struct JsonApi::Parts {
  service::Service& service;
  Reads& reads;
  Gate& gate;
  const OfferingIds& offering_ids;
  const api::Routes routes;
  const api::Tickets tickets;
  api::OpenStreams streams;

  api::RequestCounts request_counts;
  std::atomic<int> scrapes = 0;  // of /metrics, waiting for the writer
};

}  // namespace berth::server
