// The terms on which an account buys: its budgets, its prices, suspension, and lines that the operator puts
// on its bill.

#include "base/core/dollar_text.h"
#include "base/core/text.h"
#include "ledger/billing/pricing.h"
#include "ledger/budgets/budgets.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/model/names.h"

namespace berth::ledger {
namespace {

// As in the fleet file, so that the largest sale's fee is still an amount of money.
constexpr Money kHighestOwnPrice{10'000'000'000};

Decision<> check_limits(const BudgetLimits& limits) {
  for (const auto& [kind, limit] : limits) {
    if (limit < 0) return refuse(Code::invalid_value, "{} cannot be negative.", name_of(kind));
    if (!counts_money(kind) && limit > kMostBudgetHours)
      return refuse(Code::invalid_value, "{} can be at most {}.", name_of(kind), kMostBudgetHours);
  }
  return {};
}

// A price that is already there may be for a type that has since left the fleet.
Decision<> check_rates(const State& state, const OwnRates& rates, const OwnRates& before) {
  if (rates.discount_permille < 0 || rates.discount_permille > kPermille)
    return refuse(Code::invalid_value, "A discount must be from 0 to 100%.");
  for (const auto& [type, price] : rates.prices) {
    if (price < Money{} || price > kHighestOwnPrice)
      return refuse(Code::invalid_value, "A price must be from $0 to {} an hour.",
                    dollar_text(kHighestOwnPrice));
    const auto is_of_type = [&, &name = type](const IslandState& it) {
      return it.spec->instance_type == name;
    };
    if (!before.prices.contains(type) && std::ranges::none_of(state.islands(), is_of_type)) {
      return refuse(Code::invalid_value,
                    "No island is of the type {}. Sizes and pods cost their share of their node's price.",
                    quote(type));
    }
  }
  return {};
}

// For the account and each user who has anything live, or a review to come.
void review_everyone(Transaction& tx, const AccountId& account) {
  tx.mark_dirty(Spender{account});
  const auto mark_users = [&](const auto& records) {
    for (const auto& [serial, record] : records) {
      if (record->account == account) tx.mark_dirty(Spender{account, record->user});
    }
  };
  const Holdings& holdings = tx.state().holdings(account);
  mark_users(holdings.reservations);
  mark_users(holdings.instances);
  mark_users(holdings.slots);
  for (const auto& [id, budget] : tx.state().all<Budget>()) {
    if (budget.account == account && budget.review_at != kForever)
      tx.mark_dirty(Spender{account, budget.user});
  }
}

}  // namespace

Decision<> decide(Transaction& tx, const SetAllowance& command) {
  const Account& account = *BERTH_TRY(known_account(tx.state(), command.account));
  BERTH_TRY(check_limits(command.limits));
  if (command.user.empty()) {
    tx.edit(account, [&](Account& edited) { edited.spending.each_user = command.limits; });
    review_everyone(tx, account.id);
    return {};
  }
  const Spender spender{command.account, command.user};
  edit_budget(tx, spender, [&](Budget& budget) { budget.limits = command.limits; });
  tx.mark_dirty(spender);
  return {};
}

Decision<> decide(Transaction& tx, const SetAccountTerms& command) {
  const Account& account = *BERTH_TRY(known_account(tx.state(), command.id));
  BERTH_TRY(check_limits(command.spending.account));
  BERTH_TRY(check_limits(command.spending.each_user));
  if (command.spending.max_owed.value_or(Money{}) < Money{})
    return refuse(Code::invalid_value, "The most that an account may owe cannot be negative.");
  BERTH_TRY(check_rates(tx.state(), command.rates, account.rates));
  tx.edit(account, [&](Account& edited) {
    edited.spending = command.spending;
    edited.over_budget = command.over_budget;
    edited.rates = command.rates;
  });
  review_everyone(tx, account.id);
  return {};
}

Decision<> decide(Transaction& tx, const SetSuspended& command) {
  const Account& account = *BERTH_TRY(known_account(tx.state(), command.id));
  BERTH_TRY(check_reason(command.reason));
  const std::optional<Suspension> before = account.suspension;
  tx.edit(account, [&](Account& edited) {
    edited.suspension.reset();
    if (command.suspended) edited.suspension = {before ? before->since : tx.now(), command.reason};
  });
  if (before.has_value() == command.suspended) return {};
  // Nobody could launch into what began meanwhile, so it is not released as unused.
  for (const Reservation* it : snapshot(tx.state().holdings(account.id).reservations)) {
    if (before && it->account == account.id && it->state == ReservationState::active)
      tx.edit(*it, [](Reservation& edited) { edited.no_show_after.reset(); });
  }
  tx.emit({.account = account.id,
           .source = "berth",
           .type = command.suspended ? "Berth Account Suspended" : "Berth Account Resumed",
           .resource = account.id,
           .detail = {{"reason", command.reason}}});
  return {};
}

Decision<> decide(Transaction& tx, const Adjust& command) {
  BERTH_TRY(known_account(tx.state(), command.id));
  BERTH_TRY(check_reason(command.reason));
  if (command.amount == Money{}) return refuse(Code::invalid_value, "The amount cannot be 0.");
  if (trim(command.reason).empty())
    return refuse(Code::invalid_value, "A credit or a charge needs a reason, which the statement shows.");
  tx.charge({.account = command.id,
             .kind = ChargeKind::adjustment,
             .span = {tx.now(), tx.now()},
             .amount = command.amount,
             .reason = command.reason});
  tx.mark_dirty(Spender{command.id});
  return {};
}

Decision<> decide(Transaction& tx, const NotePayment& command) {
  BERTH_TRY(known_account(tx.state(), command.id));
  if (command.amount == Money{}) return refuse(Code::invalid_value, "The amount cannot be 0.");
  edit_budget(tx, {command.id}, [&](Budget& budget) { budget.balance = budget.balance - command.amount; });
  tx.mark_dirty(Spender{command.id});
  return {};
}

}  // namespace berth::ledger
