#pragma once

// Gets work off nodes in time for their next holder.

#include "ledger/engine/transaction.h"
#include "ledger/model/refusal.h"

namespace berth::ledger {

// Gives notice to whatever has reached its timetable's warning, or runs on a node that has been sold.
void reclaim(Transaction& tx, const IslandState& island);

// How much more interruptible work fits on free nodes, and would not be given notice at once.
int interruptible_room(const State& state, const IslandState& island);

// Whether interruptible work is on a node that is sold right now.
bool interruptible_in_the_way(const State& state, const IslandState& island);

// Whether this launch is a lender's that must wait for a borrower to leave, since the nodes that are free are
// those of holders who have lent nothing.
bool waits_for_borrower(const State& state, const IslandState& island, const Instance& launch);

// Whether the island's holds at `start` need a node whose work could not be given notice in time.
bool too_late_for_notice(const State& state, const IslandState& island, Time start);

// Refuses a dated start so close that it would cut short the notice of another reservation's work.
// Interruptible work does not count: at worst the first launch waits out its two minutes.
Decision<> check_notice_fits(const State& state, const Reservation& reservation);

}  // namespace berth::ledger
