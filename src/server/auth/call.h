#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "net/httpd/exchange.h"
#include "service/identity/principal.h"

namespace berth::server {

using service::Permission;
using service::Principal;

// A request that has been answered, for metrics. Each text comes from a small, fixed set.
struct AnsweredCall {
  std::string_view operation;   // "RunInstances", "listEvents"; empty if it never got that far
  std::string_view error_code;  // empty on success
  int status = 0;
  std::chrono::microseconds elapsed{};
};

// Called on whichever thread answers.
using Observer = std::function<void(const AnsweredCall&)>;

// One request, from its arrival to its line in the log. Hand it from thread to thread, but use it on one at
// a time. If it goes without an answer, the client gets a 500.
class Call {
 public:
  Call(httpd::Request request, httpd::Responder responder, std::shared_ptr<const Observer> observer);

  const httpd::Request& request() const { return request_; }
  const std::string& id() const { return id_; }

  // Empty until Gate::admit() has succeeded.
  const Principal& principal() const { return principal_; }
  const std::string& region() const { return region_; }  // that it was signed for; the fleet need not have it
  void admit(Principal principal, std::string region) {
    principal_ = std::move(principal);
    region_ = std::move(region);
  }

  // Names the call in the log and in metrics. Never give it a client's text.
  void set_operation(std::string operation) { operation_ = std::move(operation); }

  // Both add the headers that name the server and the request, write the log line and tell the observer.
  void reply(httpd::Response response, std::string_view error_code = {}) const;
  httpd::Stream stream(httpd::Response head, std::function<void()> on_close = {}) const;

 private:
  void finish(httpd::Response& response, std::string_view error_code) const;

  httpd::Request request_;
  httpd::Responder responder_;
  std::shared_ptr<const Observer> observer_;
  std::chrono::steady_clock::time_point arrived_at_;
  std::string id_;
  Principal principal_;
  std::string region_;
  std::string operation_;
};

using CallPtr = std::shared_ptr<Call>;

}  // namespace berth::server
