#pragma once

#include <cstdint>
#include <string>

#include "base/os/descriptor.h"
#include "net/aws/credentials.h"
#include "net/aws/query.h"

namespace berth::load {

// One kept connection to 127.0.0.1, signing as one account. It uses a bare socket because it shares the
// machine with the server that it measures. Any failure ends the process.
class Connection {
 public:
  Connection(std::uint16_t port, aws::Credentials credentials);

  // Like an SDK, gives each call an invocation id, so that the server stores its reply.
  http::Response call(const aws::QueryWriter& query);

 private:
  http::Response receive();

  std::string url_;
  aws::Credentials credentials_;
  os::Descriptor socket_;
  std::string invocation_prefix_;
  std::uint64_t invocations_ = 0;
};

}  // namespace berth::load
