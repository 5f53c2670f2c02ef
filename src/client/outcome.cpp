#include "berth/outcome.h"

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
  switch (kind) {
    case Failure::Kind::refused:
      return "refused";
    case Failure::Kind::denied:
      return "denied";
    case Failure::Kind::unsupported:
      return "unsupported";
    case Failure::Kind::throttled:
      return "throttled";
    case Failure::Kind::timed_out:
      return "timed out";
    case Failure::Kind::unreachable:
      return "unreachable";
    case Failure::Kind::outcome_unknown:
      break;
  }
  return "outcome unknown";
}

}  // namespace berth::client
