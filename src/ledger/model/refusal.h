#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "base/core/result.h"

namespace berth::ledger {

// name_of() gives each one's error code, which is EC2's where EC2 has one.
enum class Code : std::uint8_t {
  invalid_value,
  invalid_combination,
  unsupported,  // not sold there
  unsupported_operation,
  unauthorized,
  insufficient_capacity,
  reservation_full,
  not_yet_active,
  incorrect_state,
  incorrect_instance_state,
  offering_expired,
  quota_exceeded,
  too_many_tags,
  reservation_not_found,
  instance_not_found,
  not_found,
  already_exists,
  conflict,  // would break a promise
  protected_instance,
  spot_price_too_low,
  over_budget,
  suspended,
};

// Why a command changed nothing.
struct Refusal {
  Code code{};
  std::string message;
};

template <typename T = void>
using Decision = Result<T, Refusal>;

template <typename... Args>
tl::unexpected<Refusal> refuse(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Refusal{code, fmt::format(format, std::forward<Args>(args)...)});
}

}  // namespace berth::ledger
