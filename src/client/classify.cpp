#include "client/classify.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "base/json/json.h"

namespace berth::client {
namespace {

using Kind = Failure::Kind;

constexpr std::array kNoPermission{"UnauthorizedOperation", "AccessDenied", "AccessDeniedException"};
constexpr std::array kBadIdentity{"AuthFailure",           "Blocked",
                                  "ExpiredToken",          "ExpiredTokenException",
                                  "InvalidClientTokenId",  "OptInRequired",
                                  "PendingVerification",   "RequestExpired",
                                  "SignatureDoesNotMatch", "UnrecognizedClientException"};

bool mentions(const aws::ApiError& error, std::string_view words) {
  return to_lower(error.message).find(words) != std::string::npos;
}

// libcurl says what it saw, but not what to do.
std::string advice_on_transport(const http::TransportError& failure) {
  const auto says = [&](std::string_view words) { return failure.message.find(words) != std::string::npos; };
  if (failure.kind == http::TransportError::Kind::kTls &&
      (says("self-signed") || says("self signed") || says("issuer certificate"))) {
    return "; to trust this server, get its certificate from its operator, and name that file in "
           "AWS_CA_BUNDLE or with --ca-bundle";
  }
  if (failure.message.starts_with("http://") && (says("Empty reply") || says("reset by peer")))
    return "; if the server uses TLS, begin its address with https://";
  return "";
}

aws::ApiError read_error(const http::Response& response, std::string_view service) {
  if (service == "berth") {
    const json::Value body = json::parse(response.body).value_or(json::Value());
    const json::View error = json::View(body)["error"];
    if (!error["message"].is_null()) return {error["code"].text(), error["message"].text(), response.status};
  }
  return aws::parse_error(response);
}

Kind kind_of(const aws::ApiError& error, aws::Retry retry) {
  if (retry == aws::Retry::kThrottled) return Kind::throttled;
  if (retry != aws::Retry::kNever) return Kind::unreachable;
  if (error.status == 401 || error.status == 403 || std::ranges::count(kNoPermission, error.code) > 0 ||
      std::ranges::count(kBadIdentity, error.code) > 0) {
    return Kind::denied;
  }
  // InvalidParameterValue also covers bad counts and dates, so only the message tells them apart.
  if (error.code == "InvalidAction" || error.code == "UnknownOperationException" ||
      mentions(error, "not supported for capacity blocks")) {
    return Kind::unsupported;
  }
  return error.code.empty() ? Kind::unreachable : Kind::refused;
}

}  // namespace

Verdict verdict_on(const http::Response& response, std::string_view service, std::string_view action,
                   const aws::Session& signer, bool from_berth) {
  const aws::ApiError error = read_error(response, service);
  aws::Retry retry = aws::classify(error);
  const bool plain = error.code.empty() || service == "berth";
  std::string message = plain ? error.message : fmt::format("{}: {}", error.code, error.message);

  // This one code means either a rate limit or a block quota of zero. It never means "sold out".
  if (error.code == "CapacityBlockDescribeLimitExceeded") {
    if (mentions(error, "service limit") || mentions(error, "quota")) {
      if (!from_berth) message += " (AWS starts the quota for Capacity Blocks at 0: see `berth doctor`)";
      return {{Kind::denied, error.code, message}};
    }
    retry = aws::Retry::kThrottled;
  }
  // No IAM policy lifts this one.
  if (mentions(error, "not authorized") && mentions(error, "requesting an ec2 ultraserver"))
    return {{Kind::denied, error.code, message + " (ask AWS to allow UltraServers in this account)"}};
  if (!from_berth && service != "berth" && std::ranges::count(kNoPermission, error.code) > 0) {
    message += fmt::format(" (needs the permission {}:{})", service, action);
  }
  // A key left in the environment wins over the file that was meant.
  if (std::ranges::count(kBadIdentity, error.code) > 0) {
    if (const auto key = signer.credentials()) message += fmt::format(" (the key is from {})", key->source);
  }
  return {{kind_of(error, retry), error.code, message}, retry};
}

Failure failure_of(const http::TransportError& failure) {
  return {failure.kind == http::TransportError::Kind::kTimedOut ? Kind::timed_out : Kind::unreachable, "",
          failure.message + advice_on_transport(failure)};
}

}  // namespace berth::client
