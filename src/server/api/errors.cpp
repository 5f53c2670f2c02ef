#include "server/api/errors.h"

#include "aws/sigv4.h"
#include "core/invariant.h"
#include "core/text.h"
#include "ledger/names.h"

namespace berth::server::api {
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

ApiError to_error(service::Failure failure) {
  switch (failure) {
    case service::Failure::overloaded:
      return {"RequestLimitExceeded", "The server is overloaded, and did nothing. Try again shortly.", 429};
    case service::Failure::unavailable:
      return {"Unavailable", "The ledger cannot be reached. Try again with the same Idempotency-Key.", 503};
    case service::Failure::unknown_key:
      return aws::auth_failure();
    case service::Failure::token_reused:
      return {"IdempotentParameterMismatch", "This Idempotency-Key was used for a different request.", 400};
    case service::Failure::internal:
      return {"InternalError", "The server failed, and changed nothing. Its log has the cause.", 500};
  }
  broken_invariant("every failure has an error");
}

}  // namespace berth::server::api
