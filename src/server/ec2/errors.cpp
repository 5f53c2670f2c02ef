#include "server/ec2/errors.h"

#include "ledger/model/names.h"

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

ApiError dry_run_succeeded() {
  return {"DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412};
}

ApiError to_dry_run_error(ledger::Refusal refusal) {
  const bool about_capacity =
      refusal.code == ledger::Code::insufficient_capacity || refusal.code == ledger::Code::reservation_full;
  return about_capacity ? dry_run_succeeded() : to_api_error(std::move(refusal));
}

}  // namespace berth::server::ec2
