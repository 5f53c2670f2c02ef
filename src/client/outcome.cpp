#include "berth/outcome.h"

#include <array>

#include "base/core/result.h"

namespace berth::client {

bool Failure::no_capacity() const {
  return kind == Kind::refused &&
         ((code.starts_with("Insufficient") && code.ends_with("Capacity")) ||
          code == "ReservationCapacityExceeded" || code == "InvalidCapacityBlockOfferingIdExpired");
}

Failure::operator Error() const {
  return Error{message};
}

std::string_view to_string(Failure::Kind kind) {
  constexpr std::array kNames{"refused",   "denied",      "unsupported",    "throttled",
                              "timed out", "unreachable", "outcome unknown"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace berth::client
