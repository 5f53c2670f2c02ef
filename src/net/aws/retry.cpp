#include "net/aws/retry.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

#include "base/crypto/crypto.h"

namespace berth::aws {
namespace {

constexpr auto kThrottlingCodes = std::to_array<std::string_view>(
    {"EC2ThrottledException", "RequestLimitExceeded", "RequestThrottled", "RequestThrottledException",
     "SlowDown", "ThrottledException", "Throttling", "ThrottlingException", "TooManyRequestsException"});

constexpr auto kTransientCodes = std::to_array<std::string_view>(
    {"IDPCommunicationError", "PriorRequestNotComplete", "RequestTimeout", "RequestTimeoutException"});

constexpr std::array kTransientStatuses{408, 500, 502, 503, 504};

}  // namespace

Retry classify(const ApiError& error) {
  const std::string_view code = error.code;
  if (code.starts_with("Insufficient")) return Retry::kNever;
  if (error.status == 429 || std::ranges::count(kThrottlingCodes, code) > 0) return Retry::kThrottled;
  if (std::ranges::count(kTransientCodes, code) > 0 ||
      std::ranges::count(kTransientStatuses, error.status) > 0) {
    return Retry::kTransient;
  }
  return Retry::kNever;
}

Retry classify(const http::TransportError& failure) {
  using Kind = http::TransportError::Kind;
  if (failure.kind != Kind::kConnect && failure.kind != Kind::kTimedOut && failure.kind != Kind::kBroken) {
    return Retry::kNever;
  }
  return failure.may_have_been_sent ? Retry::kTransient : Retry::kUnsent;
}

std::chrono::milliseconds Backoff::delay(int failures, double jitter) const {
  const double doubled = std::ldexp(static_cast<double>(first.count()), std::max(failures, 1) - 1);
  const double ceiling = std::min(doubled, static_cast<double>(longest.count()));
  return std::chrono::milliseconds(std::llround(ceiling * (1 + std::clamp(jitter, 0.0, 1.0)) / 2));
}

std::chrono::milliseconds Backoff::delay(int failures) const {
  std::uint32_t chance = 0;
  std::memcpy(&chance, crypto::random_bytes(sizeof chance).data(), sizeof chance);
  return delay(failures, static_cast<double>(chance) / std::numeric_limits<std::uint32_t>::max());
}

}  // namespace berth::aws
