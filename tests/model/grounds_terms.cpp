// Why a change to an account's terms, or to its users' budgets, must be refused.

#include "base/core/text.h"
#include "model/grounds.h"

namespace berth::model {
namespace {

void weigh_limits(Grounds& grounds, const BudgetLimits& limits) {
  for (const auto& [kind, most] : limits)
    grounds.must(Code::invalid_value,
                 most < 0 || (kind < BudgetKind::spend_per_week && most > 1'000'000'000));
}

}  // namespace

void weigh(Grounds& grounds, const SetAllowance& it) {
  grounds.known<Account>(it.account);
  weigh_limits(grounds, it.limits);
}

void weigh(Grounds& grounds, const HandOver& it) {
  grounds.known<Account>(it.account);
  grounds.must(Code::invalid_value, it.from.empty() || it.from == it.to);
}

// The accountant knows one price list, so the workload gives no account rates of its own.
void weigh(Grounds& grounds, const SetAccountTerms& it) {
  grounds.known<Account>(it.id);
  weigh_limits(grounds, it.spending.account);
  weigh_limits(grounds, it.spending.each_user);
  grounds.must(Code::invalid_value, it.spending.max_owed.value_or(Money{}) < Money{});
}

void weigh(Grounds& grounds, const SetSuspended& it) {
  grounds.known<Account>(it.id);
  grounds.reason(it.reason);
}

void weigh(Grounds& grounds, const Adjust& it) {
  grounds.known<Account>(it.id);
  grounds.reason(it.reason);
  grounds.must(Code::invalid_value, it.amount == Money{} || trim(it.reason).empty());
}

void weigh(Grounds& grounds, const NotePayment& it) {
  grounds.known<Account>(it.id);
  grounds.must(Code::invalid_value, it.amount == Money{});
}

}  // namespace berth::model
