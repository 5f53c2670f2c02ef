#include "server/rest/errors.h"

#include "base/core/text.h"
#include "ledger/model/names.h"

namespace berth::server::rest {
namespace {

int status_of(ledger::Code code) {
  using enum ledger::Code;
  switch (code) {
    case invalid_value:
    case invalid_combination:
    case unsupported:
    case unsupported_operation:
    case too_many_tags:
      return 400;
    case unauthorized:
      return 403;
    case reservation_not_found:
    case instance_not_found:
    case not_found:
      return 404;
    default:
      return 409;
  }
}

}  // namespace

tl::unexpected<ApiError> invalid(std::string message) {
  return tl::unexpected(ApiError{"InvalidParameterValue", std::move(message), 400});
}

tl::unexpected<ApiError> forbidden(std::string message) {
  return tl::unexpected(ApiError{"UnauthorizedOperation", std::move(message), 403});
}

tl::unexpected<ApiError> unauthenticated(std::string message) {
  return tl::unexpected(ApiError{"AuthFailure", std::move(message), 401});
}

tl::unexpected<ApiError> not_found(std::string_view kind, std::string_view name) {
  return refuse(404, "NotFound", "There is no {} {}.", kind, quote(name));
}

ApiError to_error(ledger::Refusal refusal) {
  return {std::string(ledger::name_of(refusal.code)), std::move(refusal.message), status_of(refusal.code)};
}

}  // namespace berth::server::rest
