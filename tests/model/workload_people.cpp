// The part of the workload in which users act in their own names, and budgets and suspension hold them back.

#include "model/small_fleet.h"
#include "model/workload.h"

namespace berth::model {

std::string Workload::any_user() {
  return people_.pick({"", "kim", "kim", "lee"});
}

// A search does not know the buyer's role, so what it has just offered is bought by an admin.
Command Workload::as_someone(Command command) {
  const auto sign = [&](auto& it) {
    if constexpr (requires { it.caller; }) {
      it.caller.user = any_user();
      it.caller.member = !it.caller.user.empty() && !fresh_offering_ && people_.one_in(3);
    }
  };
  if (has_people_) std::visit(sign, command);
  return command;
}

BudgetLimits Workload::any_limits() {
  BudgetLimits limits;
  for (int count = people_.between(0, 2); count > 0; --count) {
    const auto kind = static_cast<BudgetKind>(people_.between(0, 3));
    const std::int64_t node_hours = people_.pick({0, 1, 10, 50, 200, 200, 1000, 5000});
    limits[kind] = node_hours * (kind >= BudgetKind::spend_per_week ? kPrice.micros : 8);
  }
  if (people_.one_in(20)) limits[BudgetKind::spend_per_week] = -1;
  return limits;
}

Command Workload::set_terms() {
  const Account& account = *state_->account_named(people_.pick({"ada", "bo", "cy"}));
  const AccountId id = people_.one_in(20) ? "1" : account.id.text();
  const Money amount = kPrice.scaled(people_.pick({-100, 0, 5, 100, 2000}), 1);
  switch (people_.between(0, 9)) {
    case 0:
      return SetSuspended{id, !account.suspension && people_.one_in(3)};
    case 1:
      return Adjust{id, amount, people_.one_in(5) ? " " : "Goodwill"};
    case 2:
      return NotePayment{id, amount};
    case 3:
      return HandOver{id, any_user(), any_user()};
    case 4:
    case 5:
      return SetAllowance{id, any_user(), any_limits()};
    default:
      SetAccountTerms terms{id,
                            {any_limits(), any_limits()},
                            people_.pick({OverBudget::allow, OverBudget::end, OverBudget::end})};
      if (people_.one_in(4)) terms.spending.max_owed = amount;
      return terms;
  }
}

}  // namespace berth::model
