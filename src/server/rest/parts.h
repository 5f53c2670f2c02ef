#pragma once

#include <atomic>

#include "server/rest/open_streams.h"
#include "server/rest/request_counts.h"
#include "server/rest/route.h"
#include "service/service.h"

namespace berth::server {

// What all requests share.
struct JsonApi::Parts {
  service::Service& service;
  Reads& reads;
  Gate& gate;
  const OfferingIds& offering_ids;
  const rest::Routes routes;
  const rest::Tickets tickets;
  rest::OpenStreams streams;

  rest::RequestCounts request_counts;
  std::atomic<int> scrapes = 0;  // of /metrics, waiting for the writer
};

}  // namespace berth::server
