#include "ledger/budgets/budgets.h"

#include "base/core/dollar_text.h"
#include "base/core/gpu_hours.h"
#include "ledger/budgets/draws.h"

namespace berth::ledger {

// One pass over the account's records serves all its users.
const Spending& State::spending(const Spender& spender) const {
  if (spending_.try_emplace({spender.account}).second) {
    const auto enter_all = [&](const auto& records) {
      for (const auto& [serial, record] : records) {
        if (record->account == spender.account) enter_spending(*this, *record, 1, spending_);
      }
    };
    enter_all(holdings(spender.account).reservations);
    enter_all(holdings(spender.account).instances);
    enter_all(holdings(spender.account).slots);
    const auto enter_payers = [&](const auto& records) {
      for (const auto& [serial, record] : records) {
        for (const Payee& payee : record->meter.payees) {
          if (payee.account == spender.account)
            enter_income(record->meter, payee, 1, spending_.at({spender.account}));
        }
      }
    };
    enter_payers(holdings(spender.account).paying_instances);
    enter_payers(holdings(spender.account).paying_slots);
  }
  static const Spending kNothing;
  const auto found = spending_.find(spender);
  return found == spending_.end() ? kNothing : found->second;
}

BudgetLimits limits_of(const State& state, const Spender& spender) {
  const auto* account = state.find<Account>(spender.account);
  if (account == nullptr) return {};
  if (spender.user.empty()) return account->spending.account;
  const auto* budget = state.find<Budget>(spender.budget_id());
  BudgetLimits limits = budget != nullptr ? budget->limits : BudgetLimits();
  limits.insert(account->spending.each_user.begin(), account->spending.each_user.end());
  return limits;
}

bool has_limits(const State& state, const Spender& spender) {
  const auto* account = spender.user.empty() ? state.find<Account>(spender.account) : nullptr;
  return (account != nullptr && account->spending.max_owed) || !limits_of(state, spender).empty();
}

OverBudget over_budget_rule(const State& state, const Account& account) {
  return account.over_budget.value_or(state.policy().over_budget);
}

Span period_of(const TimeZone& zone, BudgetKind kind, Time time) {
  return is_weekly(kind) ? zone.week_of(time) : zone.month_of(time);
}

Spent spent_in(const State& state, const Spender& spender, Span period, Time until) {
  const Spending& live = state.spending(spender);
  Spent spent = live.dated.total(period) + live.open_ended.total(period.intersect({Time{}, until}));
  if (const auto* budget = state.find<Budget>(spender.budget_id())) {
    for (auto it = budget->settled.lower_bound(period.start);
         it != budget->settled.end() && it->first < period.end; ++it)
      spent = spent + it->second;
  }
  return spent;
}

MoneySum owed_by(const State& state, const AccountId& account) {
  const Spending& live = state.spending({account});
  const auto* budget = state.find<Budget>(Spender{account}.budget_id());
  return (budget != nullptr ? budget->balance : MoneySum()) +
         live.metered.total({Time{}, state.now()}).money +
         live.promised.total({state.now(), kForever}).money + live.instalments;
}

MoneySum owed_by(const Transaction& tx, const AccountId& account) {
  return owed_by(tx.state(), account) + charged_in(tx, account);
}

MoneySum charged_in(const Transaction& tx, const AccountId& account) {
  MoneySum sum;
  for (const Charge& charge : tx.charges()) {
    if (charge.account == account.text()) sum += charge.amount;
  }
  return sum;
}

std::string Measure::text(MoneySum amount) const {
  constexpr std::int64_t kMicrosInCent = 10'000;
  if (!money) return describe_gpu_hours(amount.amount().micros);
  return dollar_text(amount.times(1, kMicrosInCent).times(kMicrosInCent));
}

std::string name_budget(const State& state, const Spender& spender, BudgetKind kind, std::int64_t limit) {
  const Measure measure{counts_money(kind)};
  const std::string owner =
      spender.user.empty() ? "the account " + state.get<Account>(spender.account).name : spender.user;
  return fmt::format("the {} budget of {} for {}", is_weekly(kind) ? "weekly" : "monthly",
                     measure.text(measure.of_limit(limit)), owner);
}

}  // namespace berth::ledger
