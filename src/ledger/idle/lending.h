#pragma once

// A holder's idle slots, opened to interruptible work. A loan is no hold: it only adds to what such work may
// use, so the holder's launch takes it back just as a sale takes back an unsold node.

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// The nodes that interruptible work may have throughout the span. Negative after failures.
int unsold_or_lent(const IslandState& island, Span span);

// The same for the GPUs of one host.
int gpus_unsold_or_lent(const State& state, const IslandState& island, const HostState& host, Span span);

// Settles whose slots the island's interruptible work is in, and so who is credited for it. The oldest work
// has what is unsold, and the rest goes to the oldest lenders.
void assign_lenders(Transaction& tx, const IslandState& island);

// How many of the reservation's GPUs interruptible work is using now.
int borrowed_gpus(const State& state, const Reservation& reservation);

}  // namespace berth::ledger
