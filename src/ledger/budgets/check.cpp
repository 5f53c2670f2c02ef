#include "ledger/budgets/check.h"

#include <algorithm>

#include "ledger/budgets/budgets.h"

namespace berth::ledger {
namespace {

// Nothing starts later than this, so no later week can be fuller than the last that is looked at.
constexpr Duration kFarthestChecked = 11 * 366 * kDay;

// How far use with no end is counted: until what the decision adds of it has run for the length of a warning.
Time first_review(const Spending& change, Time now) {
  for (const auto& [time, step] : change.open_ended.steps()) {
    if (step.gpus > 0 || step.per_hour > MoneySum()) return time + kBudgetWarning;
  }
  return now + kBudgetWarning;
}

// Dated time that is given up does not pay for use that has no end.
struct Addition {
  MoneySum dated;
  MoneySum open_ended;

  MoneySum amount() const {
    return (open_ended > MoneySum() ? std::max(dated, MoneySum()) : dated) + open_ended;
  }
  std::string text(Measure measure) const {
    const bool is_a_start = open_ended > MoneySum() && dated <= MoneySum();
    return measure.text(amount()) +
           (is_a_start ? fmt::format(" in its first {} minutes", kBudgetWarning / kMinute) : "");
  }
  MoneySum left(MoneySum over) const { return std::max(amount() - over, MoneySum()); }
};

Decision<> check_budget(const State& state, const Spender& spender, const Spending& change, BudgetKind kind,
                        std::int64_t limit) {
  const TimeZone zone = zone_of(state.policy());
  const Measure measure{counts_money(kind)};
  const Time until = first_review(change, state.now());
  const auto& steps = change.dated.steps();
  const Time last =
      std::clamp(steps.empty() ? until : steps.rbegin()->first, until, until + kFarthestChecked);
  for (Span period = period_of(zone, kind, state.now()); period.start < last;
       period = period_of(zone, kind, period.end)) {
    const Addition added{measure.of(change.dated.total(period)),
                         measure.of(change.open_ended.total(period.intersect({Time{}, until})))};
    if (added.amount() <= MoneySum()) continue;
    const MoneySum over = measure.of(spent_in(state, spender, period, until)) - measure.of_limit(limit);
    if (over <= MoneySum()) continue;
    return refuse(Code::over_budget, "This adds {}, and {} has {} left in the {} from {}. It renews at {}.",
                  added.text(measure), name_budget(state, spender, kind, limit),
                  measure.text(added.left(over)), is_weekly(kind) ? "week" : "month",
                  zone.format(period.start).substr(0, 10), zone.format(period.end));
  }
  return {};
}

Decision<> check_owed(const Transaction& tx, const Account& account, const Spending& change) {
  if (!account.spending.max_owed) return {};
  const Span warning{tx.now(), first_review(change, tx.now())};
  const Addition added{
      charged_in(tx, account.id) + change.promised.total({tx.now(), kForever}).money + change.instalments,
      change.open_ended.total(warning).money};
  const MoneySum running = tx.state().spending({account.id}).open_ended.total(warning).money;
  const MoneySum over = owed_by(tx, account.id) + running - *account.spending.max_owed;
  if (added.amount() <= MoneySum() || over <= MoneySum()) return {};
  const Measure dollars{.money = true};
  return refuse(Code::over_budget,
                "This costs {}, and the account {} has {} left of the {} that it may owe. There is more once "
                "it pays, or the operator raises that.",
                added.text(dollars), account.name, dollars.text(added.left(over)),
                dollars.text(*account.spending.max_owed));
}

}  // namespace

Decision<> check_budgets(const Transaction& tx) {
  for (const auto& [spender, change] : tx.spending_changes()) {
    for (const auto& [kind, limit] : limits_of(tx.state(), spender))
      BERTH_TRY(check_budget(tx.state(), spender, change, kind, limit));
    if (spender.user.empty()) BERTH_TRY(check_owed(tx, tx.get<Account>(spender.account), change));
  }
  return {};
}

}  // namespace berth::ledger
