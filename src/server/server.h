#pragma once

#include <memory>
#include <string>

#include "base/core/result.h"
#include "net/httpd/server.h"
#include "service/service.h"

namespace berth::server {

struct Options {
  service::Options service;
  httpd::Options listener;
  bool allow_plain_http = false;  // on an address that other machines can reach
  std::string advertised_url;     // where other replicas reach this one; empty for the listener's own
  std::string replica_ca_file;    // vouches for other replicas' certificates; empty for the system's list
};

// Refuses half a TLS set-up, and plain HTTP beyond this machine unless it is allowed. Touches nothing.
Result<> check_exposure(const Options& options);

// The origin at which other replicas reach this one; empty for the listener's own. Touches nothing.
Result<std::string> advertised_origin(const Options& options);

// The service behind one port, which speaks EC2, STS and the JSON API.
class Server {
 public:
  // Returns once it is listening.
  static Result<std::unique_ptr<Server>> start(const Options& options);

  Server() = default;
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // Stops listening, answers the requests in flight and closes the store.
  virtual ~Server() = default;

  virtual std::string url() const = 0;
};

}  // namespace berth::server
