#pragma once

// Usage is derived from the records, so no rule can forget to bill, or bill twice.

#include <optional>

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// If the decision changed what a record is billed for, charges the interval that this ends and gives the
// meter for the next. Null means that the record did not exist, or no longer does.
template <typename R>
std::optional<Meter> run_meter(Transaction& tx, const R* before, const R* after);

// For a record that is billed differently though it has not changed itself. Never call it while settling:
// until the commit, each call marks the record dirty again.
template <typename R>
void remeter(Transaction& tx, const R& record);

// The total of one kind of usage, up to now.
std::int64_t unit_seconds(const Meter& meter, ChargeKind kind, Time now);

// A fee for `span` of the whole reservation, made now.
void charge_once(Transaction& tx, const Reservation& reservation, ChargeKind kind, Span span, Money rate,
                 Money amount);

// Gives back what was paid for the time that is still to come, and says how much that is.
Money refund_unused_time(Transaction& tx, const Reservation& reservation);

}  // namespace berth::ledger
