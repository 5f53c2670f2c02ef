#pragma once

// Events are derived from changes to records, so no rule can forget to send one.

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// For each write: states are announced one by one, even within a decision. `before` is null at creation.
void announce_step(Transaction& tx, const Reservation* before, const Reservation& after);
void announce_step(Transaction& tx, const Instance* before, const Instance& after);
void announce_step(Transaction& tx, const Node* before, const Node& after);
void announce_step(Transaction& tx, const Maintenance* before, const Maintenance& after);
void announce_step(Transaction& tx, const WaitingRequest* before, const WaitingRequest& after);

// For a whole decision: counts may swing on the way to it.
void announce_outcome(Transaction& tx, const Reservation& before, const Reservation& after);

// That the record has been set aside or, if it has no mark, taken up again. Defined for those with timers.
template <typename R>
void announce_set_aside(Transaction& tx, const R& record);

void announce_budget(Transaction& tx, const Spender& spender, std::string type, std::string message);

void announce_underuse(Transaction& tx, const Reservation& reservation, Span period, int percent_used);

}  // namespace berth::ledger
