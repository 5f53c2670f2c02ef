#pragma once

#include <atomic>

#include "server/rest/open_streams.h"
#include "server/rest/request_counts.h"
#include "server/rest/route.h"
#include "server/sso/single_sign_on.h"
#include "service/service.h"

namespace berth::server::rest {

// What all requests share.
struct Context {
  service::Service& service;
  Reads& reads;
  Gate& gate;
  const OfferingIds& offering_ids;
  const Routes routes;
  const Tickets tickets;
  OpenStreams streams;

  RequestCounts request_counts;
  std::atomic<int> scrapes = 0;  // of /metrics, waiting for the writer
  sso::SingleSignOn sso{service};
};

}  // namespace berth::server::rest
