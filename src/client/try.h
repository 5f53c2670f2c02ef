#pragma once

#include "base/core/result.h"
#include "berth/outcome.h"

// Lets BERTH_TRY unwrap the library's Outcome, in a function that returns an Outcome or a Result.
namespace berth::detail {

template <typename T>
T unwrap(client::Outcome<T>&& outcome) {
  return *std::move(outcome);
}

inline void unwrap(client::Outcome<>&& /*outcome*/) {}

}  // namespace berth::detail
