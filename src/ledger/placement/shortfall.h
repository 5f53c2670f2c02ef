#pragma once

// A broken promise is never silent. What an island cannot deliver is moved elsewhere if it can be, and
// otherwise marked on the reservations, from where it is announced and credited.

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// Moves idle holds off an island that cannot deliver them.
void relieve(Transaction& tx, const IslandState& island);

// Whether the mere passing of time for the reservation may have changed who on the island is short.
bool shifts_shortfall(const Reservation& reservation, const IslandState& island, Time now);

// Sets, and clears, the short and at-risk counts of the island's reservations, and marks the pod hosts that
// forced maintenance will take.
void mark_shortfall(Transaction& tx, const IslandState& island);

}  // namespace berth::ledger
