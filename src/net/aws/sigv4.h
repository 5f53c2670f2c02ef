#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"
#include "net/aws/api_error.h"
#include "net/aws/credentials.h"
#include "net/http/client.h"

// AWS Signature Version 4, in the Authorization header. Every function is thread-safe.
namespace berth::aws {

inline constexpr Duration kMaxClockSkew = 15 * kMinute;

// Signs the request's method, URL, headers and body, setting Host, X-Amz-Date, Authorization and, with a
// session token, X-Amz-Security-Token. Signing again, for a retry, replaces them. Fails on a bad URL.
Result<> sign(http::Request& request, const Credentials& credentials, std::string_view region,
              std::string_view service, Time now);

// What a request says about its own signature. None of it is proven until verify() agrees.
struct Authorization {
  std::string access_key_id;
  std::string region;
  std::string service;
  std::string timestamp;  // 20270101T113000Z
  Time signed_at{};
  std::vector<std::string> signed_headers;
  std::string signature;
};

// A request as it arrived, with its path and query still percent-encoded.
struct RequestView {
  std::string_view method;
  std::string_view path;
  std::string_view query;
  const http::Headers& headers;
  std::string_view body;
};

// The first step of verifying, which tells whose secret to look up. Refuses with
// MissingAuthenticationToken (401) or IncompleteSignature (400), as when Host is not signed.
ApiResult<Authorization> parse_authorization(const http::Headers& headers);

// The second step. The body is always part of what is checked. Refuses with RequestExpired (400) or
// AuthFailure (401). The caller checks that the region and service are its own.
ApiResult<> verify(const Authorization& authorization, const RequestView& request,
                   std::string_view secret_access_key, Time now);

// What verify() says of a wrong signature. Give it for an unknown key too, so that the two look alike.
ApiError auth_failure();

}  // namespace berth::aws
