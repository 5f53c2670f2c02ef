#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "ledger/model/refusal.h"
#include "net/aws/api_error.h"

namespace berth::server::rest {

using aws::ApiError;
using aws::ApiResult;

template <typename... Args>
tl::unexpected<ApiError> refuse(int status, const char* code, fmt::format_string<Args...> format,
                                Args&&... args) {
  return tl::unexpected(ApiError{code, fmt::format(format, std::forward<Args>(args)...), status});
}

tl::unexpected<ApiError> invalid(std::string message);
tl::unexpected<ApiError> forbidden(std::string message);
tl::unexpected<ApiError> unauthenticated(std::string message);

// "There is no webhook "wh-1"."
tl::unexpected<ApiError> not_found(std::string_view kind, std::string_view name);

ApiError to_error(ledger::Refusal refusal);

// A refusal keeps its code and message, and gets a status.
template <typename T>
ApiResult<T> granted(ledger::Decision<T> decision) {
  if (!decision) return tl::unexpected(to_error(std::move(decision).error()));
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return *std::move(decision);
  }
}

}  // namespace berth::server::rest
