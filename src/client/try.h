#pragma once

#include "berth/outcome.h"
#include "core/result.h"

// Lets BERTH_TRY unwrap the library's Outcome, in a function that returns an Outcome or a Result.
namespace berth::detail {

template <typename T>
T unwrap(client::Outcome<T>&& outcome) {
  return *std::move(outcome);
}

inline void unwrap(client::Outcome<>&& /*outcome*/) {}

}  // namespace berth::detail
