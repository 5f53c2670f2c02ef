// Sharing a capacity reservation or a block with other accounts, its guests.

#include <algorithm>

#include "ledger/billing/pricing.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/placement/holding.h"

namespace berth::ledger {
namespace {

constexpr std::size_t kMaxSharedWith = 100;

Decision<> check_guest_terms(const State& state, const Reservation& reservation,
                             const ShareReservation& command) {
  const GuestTerms& terms = command.terms.value();
  if (command.add.empty())
    return refuse(Code::invalid_combination, "Name the accounts that the cap or the rate is for.");
  if (terms.max_count) BERTH_TRY(check_count("A guest's cap", *terms.max_count, kMaxInstanceCount));
  // Otherwise it would pay to buy the fleet out and sell it on.
  const Money most = pool_of(state, reservation)
                         .price.scaled(std::max(kPermille, state.policy().price_ceiling_permille), kPermille);
  if (terms.rate >= Money{} && terms.rate <= most) return {};
  if (most == Money{})
    return refuse(Code::invalid_value, "{} costs nothing here, so a guest cannot be charged a rate for it.",
                  reservation.instance_type);
  return refuse(Code::invalid_value,
                "A guest's rate must be from $0.00 to ${} an hour, the most that {} sells for.",
                format_money(most), reservation.instance_type);
}

}  // namespace

Decision<> decide(Transaction& tx, const ShareReservation& command) {
  const Reservation& reservation = *BERTH_TRY(own_live_reservation(tx.state(), command.caller, command.id));
  if (!reservation.known_to_ec2()) {
    return refuse(Code::unsupported_operation, "Only capacity reservations and blocks can be shared.");
  }
  if (command.terms) BERTH_TRY(check_guest_terms(tx.state(), reservation, command));
  std::set<AccountId> accounts = reservation.shared_with();
  for (const std::string& account : command.add) {
    BERTH_TRY(known_account(tx.state(), account));
    if (account == reservation.account)
      return refuse(Code::invalid_value, "{} already owns {}.", account, command.id);
    accounts.insert(account);
  }
  for (const std::string& account : command.remove) accounts.erase(account);
  if (accounts.size() > kMaxSharedWith) {
    return refuse(Code::invalid_value, "A reservation can be shared with at most {} accounts.",
                  kMaxSharedWith);
  }
  tx.edit(reservation, [&](Reservation& edited) {
    if (auto* block = std::get_if<BlockTerms>(&edited.terms)) {
      block->shared_with = accounts;
    } else {
      std::get<CapacityTerms>(edited.terms).shared_with = accounts;
    }
    for (const std::string& account : command.add) {
      if (command.terms) edited.guest_terms[account] = *command.terms;
    }
    std::erase_if(edited.guest_terms, [&](const auto& entry) {
      return !accounts.contains(entry.first) || entry.second == GuestTerms();
    });
  });
  std::vector<const Instance*> strangers = snapshot(tx.state().instances_in(reservation.id));
  std::erase_if(strangers, [&](const Instance* it) {
    return it->account == reservation.account || accounts.contains(it->account);
  });
  displace(tx, std::move(strangers), Slots::stay);
  return {};
}

}  // namespace berth::ledger
