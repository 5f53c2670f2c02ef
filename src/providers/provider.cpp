#include "providers/provider.h"

#include <algorithm>
#include <array>

#include "providers/ec2_provider.h"

namespace berth::providers {

Outcome<std::shared_ptr<Provider>> open(const Client& client) {
  return BERTH_TRY(client.is_berth_server()) ? open_berth(client) : open_aws(client);
}

std::optional<std::string> Quota::shortfall(int count) const {
  const std::int64_t needed = std::int64_t{count} * per_instance;
  if (needed <= limit - used) return std::nullopt;
  return fmt::format("needs {} {} of quota, and {} of {} are left", needed, unit, std::max(0, limit - used),
                     limit);
}

Refusal refusal_of(const Failure& failure) {
  if (failure.kind != Failure::Kind::refused || failure.code.empty()) return Refusal::none;
  if (failure.no_capacity()) return Refusal::no_capacity;
  if (failure.code == "IdempotentParameterMismatch") return Refusal::token_reused;
  if (failure.code == "InvalidParameterValue") return Refusal::invalid_value;
  if (failure.code.ends_with("PendingActivation")) return Refusal::not_yet_active;
  return failure.code.find("Malformed") == std::string::npos ? Refusal::other : Refusal::malformed_id;
}

Failure refuse(Refusal cause, std::string message) {
  constexpr std::array kCodes{"",
                              "InsufficientInstanceCapacity",
                              "IdempotentParameterMismatch",
                              "PendingActivation",
                              "InvalidId.Malformed",
                              "InvalidParameterValue",
                              "IncorrectState"};
  return {Failure::Kind::refused, kCodes.at(static_cast<std::size_t>(cause)), std::move(message)};
}

std::string system_charge(const std::string& platform) {
  return fmt::format(
      "AWS bills the operating system, {}, on top of a block's fee; that charge is unknown, and is not "
      "counted against --max-cost",
      platform);
}

}  // namespace berth::providers
