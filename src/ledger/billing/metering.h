#pragma once

// Usage is derived from the records, so no rule can forget to bill, or bill twice.

#include <optional>

#include "ledger/billing/meter_lines.h"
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

// The same for so many seconds of one slot.
void charge_once(Transaction& tx, const Reservation& reservation, ChargeKind kind, std::int64_t unit_seconds,
                 Money rate, Money amount);

// What was paid for time that is given back.
struct GivenBack {
  Money refund;
  Money forfeit;

  static GivenBack of(Money value, int refund_permille);
  GivenBack& operator+=(const GivenBack& other);
};

// Refunds a share of `value`, which the payment paid for so many seconds of one slot. The rest is used up.
GivenBack give_back(Transaction& tx, const Reservation& reservation, const Payment& payment, Money value,
                    std::int64_t unit_seconds, int refund_permille);

// The same for all the time that is still to come.
GivenBack refund_unused_time(Transaction& tx, const Reservation& reservation, int refund_permille);

}  // namespace berth::ledger
