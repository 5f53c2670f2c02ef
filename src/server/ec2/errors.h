#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "ledger/model/refusal.h"
#include "net/aws/api_error.h"

namespace berth::server::ec2 {

using aws::ApiError;
using aws::ApiResult;

inline constexpr const char* kInvalidValue = "InvalidParameterValue";
inline constexpr const char* kInvalidCombination = "InvalidParameterCombination";

// A refusal with status 400.
template <typename... Args>
tl::unexpected<ApiError> refuse(const char* code, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(ApiError{code, fmt::format(format, std::forward<Args>(args)...)});
}

tl::unexpected<ApiError> missing(std::string_view parameter);

// With the status that EC2 gives its code.
ApiError to_api_error(ledger::Refusal refusal);

ApiError dry_run_succeeded();

// As on EC2, a dry run says nothing about capacity. Every other refusal stands.
ApiError to_dry_run_error(ledger::Refusal refusal);

template <typename T>
ApiResult<T> in_ec2_terms(ledger::Decision<T> decision) {
  if (!decision) return tl::unexpected(to_api_error(std::move(decision).error()));
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return *std::move(decision);
  }
}

}  // namespace berth::server::ec2
