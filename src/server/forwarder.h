#pragma once

#include <functional>
#include <string>
#include <thread>

#include "net/http/client.h"
#include "server/auth/call.h"

namespace berth::service {
class Service;
}

namespace berth::server {

// Passes calls to the replica that is the writer, as they came, so that it can check their signatures.
class Forwarder {
 public:
  // Answers a call for which the writer gave no reply, in the call's own protocol.
  using Fallback = std::function<void(const Call&)>;

  // `ca_file` replaces the system's authorities, if it is given.
  Forwarder(const service::Service& service, std::string ca_file, std::size_t most_streams,
            Fallback fallback);

  // Sees that the call is answered. Never blocks.
  void forward(const CallPtr& call, const std::string& writer_url);

 private:
  struct Relay;

  void start(const std::shared_ptr<Relay>& relay, http::Request request);
  void watch_writer(const std::shared_ptr<Relay>& relay);

  const service::Service& service_;
  std::size_t most_streams_;
  std::size_t streams_ = 0;  // on the loop's thread
  Fallback fallback_;
  http::Client client_;
  std::jthread loop_;
};

}  // namespace berth::server
