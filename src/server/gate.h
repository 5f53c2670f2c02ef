#pragma once

#include <memory>
#include <string_view>

#include "aws/api_error.h"
#include "server/call.h"

namespace berth::service {
class Service;
}

namespace berth::server {

// The names of the services that requests are signed for.
inline constexpr std::string_view kEc2Service = "ec2";
inline constexpr std::string_view kStsService = "sts";
inline constexpr std::string_view kBerthService = "berth";

// Decides who is calling, and whether they may call this often. For the HTTP server's thread; never blocks.
class Gate {
 public:
  explicit Gate(service::Service& service);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  // Verifies the signature, which must be for `signing_name`, counts the call against its account's rate,
  // and sets the call's principal. Refuses with what aws/sigv4.h lists, with UnauthorizedOperation (403) for
  // a cluster's key on EC2, or with RequestLimitExceeded (503).
  aws::ApiResult<> admit(Call& call, std::string_view signing_name);

 private:
  class RateLimiter;

  service::Service& service_;
  std::unique_ptr<RateLimiter> limiter_;
};

}  // namespace berth::server
