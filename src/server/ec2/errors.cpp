#include "server/ec2/errors.h"

#include "ledger/names.h"

namespace berth::server::ec2 {

tl::unexpected<ApiError> missing(std::string_view parameter) {
  return refuse("MissingParameter", "The request must contain the parameter {}.", parameter);
}

ApiError to_api_error(ledger::Refusal refusal) {
  ApiError error{std::string(ledger::name_of(refusal.code)), std::move(refusal.message)};
  if (refusal.code == ledger::Code::insufficient_capacity) error.status = 500;
  if (refusal.code == ledger::Code::unauthorized) error.status = 403;
  return error;
}

}  // namespace berth::server::ec2
