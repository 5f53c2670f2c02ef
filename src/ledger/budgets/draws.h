#pragma once

// What each record draws on budgets. A reservation counts at its full price whether or not it is used, so
// the work in its slots counts for nothing more.

#include <map>

#include "base/core/time_zone.h"
#include "ledger/engine/transaction.h"

namespace berth::ledger {

// Enters the record in the spending of its account and of its user, or takes it out. For Billable records.
template <typename R>
void enter_spending(const State& state, const R& record, int sign, std::map<Spender, Spending>& spending);

// For each write. What the record has drawn so far is kept, whatever it becomes, so no change gives back an
// hour that has passed. Null is a record that does not exist.
template <typename R>
void count_spending(Transaction& tx, const R* before, const R* after);

// What was paid for time that a block gives up, and is not refunded, stays counted where that time was.
// `after` is null if all of it goes.
void count_forfeit(Transaction& tx, const Reservation& before, const Reservation* after, int refund_permille);

// Moves what has been settled to the weeks and months of the fleet's new time zone.
void change_zone(Transaction& tx, const TimeZone& before);

// Adds the decision's charges to what their accounts owe.
void count_charges(Transaction& tx);

// What a holder earns from a guest's or a borrower's meter lessens what they owe. It adds to no budget.
void enter_income(const Meter& meter, const Payee& payee, int sign, Spending& spending);

}  // namespace berth::ledger
