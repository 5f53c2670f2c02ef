// Accounts, and the operator's power to cancel anything of theirs.

#include "base/core/text.h"
#include "ledger/billing/metering.h"
#include "ledger/billing/pricing.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/model/names.h"
#include "ledger/nodes/handover.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {

Decision<std::string> decide(Transaction& tx, const CreateAccount& command) {
  BERTH_TRY(check_name("An account's name", command.name, "._@-"));
  if (tx.state().account_named(command.name) != nullptr) {
    return refuse(Code::already_exists, "There is already an account named {}.", quote(command.name));
  }
  // No id begins with a zero, which spreadsheets and YAML would drop.
  constexpr std::uint64_t kLowest = 100'000'000'000;
  Account account{.name = command.name, .created_at = tx.now()};
  if (!command.unlimited) account.spending = tx.policy().new_accounts;
  do {
    account.serial = tx.next_serial();
    account.id = std::to_string(kLowest + tx.scramble(account.serial) % (9 * kLowest));
  } while (tx.state().find<Account>(account.id) != nullptr);
  return tx.put(std::move(account)).id;
}

Decision<> decide(Transaction& tx, const SetAccountLimits& command) {
  const Account& account = *BERTH_TRY(known_account(tx.state(), command.id));
  for (const auto& [quota, limit] : command.quotas) {
    if (limit < 0) return refuse(Code::invalid_value, "The '{}' quota cannot be negative.", name_of(quota));
  }
  if (command.requests_per_second.value_or(0) < 0) {
    return refuse(Code::invalid_value, "The rate limit cannot be negative.");
  }
  tx.edit(account, [&](Account& edited) {
    edited.quotas = command.quotas;
    edited.forms = command.forms;
    edited.requests_per_second = command.requests_per_second;
  });
  return {};
}

Decision<Money> decide(Transaction& tx, const Revoke& command) {
  if (command.only_if_waiting && tx.state().find<WaitingRequest>(command.id) == nullptr) {
    return refuse(Code::incorrect_state, "{} is not on the wait list, so nothing was cancelled.{}",
                  quote(command.id),
                  tx.state().find<Reservation>(command.id) != nullptr ? " It has been booked." : "");
  }
  if (const auto* instance = tx.state().find<Instance>(command.id)) {
    terminate(tx, *instance, {"Server.ScheduledStop", "The operator terminated it"});
    return Money{};
  }
  if (const auto* request = tx.state().find<WaitingRequest>(command.id)) {
    finish_request(tx, *request, RequestState::cancelled, "The operator cancelled it.");
    return Money{};
  }
  const auto* reservation = tx.state().find<Reservation>(command.id);
  if (reservation == nullptr) {
    return refuse(Code::not_found, "There is no reservation or instance {}.", quote(command.id));
  }
  if (reservation->finished()) {
    return refuse(Code::incorrect_state, "{} is already {}.", command.id, name_of(reservation->state));
  }
  const Money refund = refund_unused_time(tx, *reservation, kPermille).refund;
  finish_reservation(tx, *reservation, ReservationState::cancelled);
  return refund;
}

}  // namespace berth::ledger
