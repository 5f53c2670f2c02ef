#pragma once

#include <memory>
#include <string_view>

#include "server/call.h"

namespace berth::service {
class Service;
}

namespace berth::server {

class Gate;
class OfferingIds;

// The JSON API that docs/openapi.yaml describes, with health checks and metrics.
class JsonApi {
 public:
  // The three must outlive it. Stop the HTTP server, then the service, before destroying it.
  JsonApi(service::Service& service, Gate& gate, const OfferingIds& offering_ids);
  JsonApi(const JsonApi&) = delete;
  JsonApi& operator=(const JsonApi&) = delete;
  ~JsonApi();

  // Anything under /v1/, and /healthz, /readyz and /metrics.
  static bool serves(std::string_view path);

  // Routes the call, has the gate admit it, and sees that it is answered. Never blocks.
  void handle(const CallPtr& call);

  // Counts an answered call, of any protocol, for /metrics. Safe from any thread.
  void observe(const Outcome& outcome);

  struct Parts;

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::server
