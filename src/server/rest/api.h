#pragma once

#include <memory>
#include <string_view>

#include "server/auth/call.h"

namespace berth::service {
class Service;
}

namespace berth::server {

class Gate;
class OfferingIds;
class Reads;

namespace rest {
struct Context;
}

// The JSON API that docs/openapi.yaml describes, with health checks and metrics.
class JsonApi {
 public:
  // What it is given must outlive it. Stop the HTTP server, then the service, before destroying it.
  JsonApi(service::Service& service, Reads& reads, Gate& gate, const OfferingIds& offering_ids,
          std::size_t most_streams);
  JsonApi(const JsonApi&) = delete;
  JsonApi& operator=(const JsonApi&) = delete;
  ~JsonApi();

  // Anything under /v1/, and /healthz, /readyz and /metrics.
  static bool serves(std::string_view path);

  // How large a body the request may have, if that is more than usual, and otherwise 0. It needs only the
  // request's line and headers.
  std::size_t larger_body_bytes(const httpd::Request& request) const;

  // Routes the call, has the gate admit it, and sees that it is answered. Never blocks.
  void handle(const CallPtr& call);

  // Counts an answered call, of any protocol, for /metrics. Safe from any thread.
  void observe(const AnsweredCall& outcome);

  // Waits for the calls that are with the identity provider. Stop the service first.
  void stop();

 private:
  std::unique_ptr<rest::Context> context_;
};

}  // namespace berth::server
