#include "server/auth/gate.h"

#include <algorithm>
#include <chrono>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "net/aws/sigv4.h"
#include "service/service.h"

namespace berth::server {

aws::ApiResult<> Gate::admit(Call& call, std::string_view signing_name) {
  const httpd::Request& request = call.request();
  aws::Authorization authorization = BERTH_TRY(aws::parse_authorization(request.headers));
  if (authorization.service != signing_name) {
    return tl::unexpected(aws::ApiError{"AuthFailure",
                                        fmt::format("The request is signed for the service {}, not for '{}'.",
                                                    quote(authorization.service), signing_name),
                                        401});
  }
  const service::Credential credential = BERTH_TRY(find_credential(authorization.access_key_id));
  // While this machine's clock is in doubt, clients elsewhere sign by one time and those on it by the other.
  const Time steady = service_.steady_time();
  const bool is_steady = std::chrono::abs(steady - authorization.signed_at) <= aws::kMaxClockSkew;
  BERTH_TRY(aws::verify(authorization,
                        {request.method, request.path, request.query, request.headers, request.body},
                        credential.secret, is_steady ? steady : os::wall_time()));
  return let_in(call, credential, std::move(authorization.region));
}

aws::ApiResult<> Gate::admit_key(Call& call, std::string_view key_id) {
  const service::Credential credential = BERTH_TRY(find_credential(key_id));
  return let_in(call, credential, {});
}

aws::ApiResult<service::Credential> Gate::find_credential(std::string_view key_id) const {
  auto credential = service_.find_credential(key_id);
  if (!credential) return tl::unexpected(error_for(credential.error()));
  return *std::move(credential);
}

// Only proven callers are counted, so nobody can spend another account's allowance.
aws::ApiResult<> Gate::let_in(Call& call, const service::Credential& credential, std::string region) {
  const service::Principal& principal = credential.principal;
  if (std::min(credential.expires_at, credential.confirmed_until) < kForever) {
    const Time now = std::min(os::wall_time(), service_.steady_time());
    if (credential.expires_at <= now) return tl::unexpected(error_for(service::RequestError::unknown_key));
    if (credential.confirmed_until <= now)
      return tl::unexpected(error_for(service::RequestError::unconfirmed));
  }
  call.admit(principal, std::move(region));
  // A cluster's controller asks once for each pod, and must not starve its account or be starved by it.
  if (principal.is_controller()) return {};
  if (limiter_.take(principal.account, credential.requests_per_second, std::chrono::steady_clock::now()))
    return {};
  return tl::unexpected(
      aws::ApiError{"RequestLimitExceeded",
                    fmt::format("Request limit exceeded: this account may make {} a second.",
                                count_of(credential.requests_per_second, "request")),
                    503});
}

aws::ApiError error_for(service::RequestError failure) {
  switch (failure) {
    case service::RequestError::overloaded:
      return {"RequestLimitExceeded", "The server is overloaded, and did nothing. Try again.", 503};
    case service::RequestError::unavailable:
      return {"Unavailable",
              "The server cannot answer now. Try again with the same token, and the request will act once.",
              503};
    case service::RequestError::disk_full:
      return {"Unavailable",
              "The server's disk is full, so it answers only reads until its operator makes room. Try again "
              "with the same token, and the request will act once.",
              503};
    case service::RequestError::unknown_key:
      return aws::auth_failure();
    case service::RequestError::unconfirmed:
      return {"AccessNotConfirmed",
              "Your access could not be confirmed with the identity provider in time. If the provider is "
              "down, access returns when it does; otherwise sign in again.",
              403};
    case service::RequestError::token_reused:
      return {"IdempotentParameterMismatch",
              "This token was already used for a request with other parameters."};
    case service::RequestError::internal:
      break;
  }
  return {"InternalError", "The server failed, and changed nothing. Its log has the cause.", 500};
}

}  // namespace berth::server
