#pragma once

// A dated booking in which nothing has run is warned, and then released.

#include "ledger/engine/transaction.h"
#include "ledger/model/refusal.h"

namespace berth::ledger {

// For one that has begun.
void watch_for_no_show(Transaction& tx, const Reservation& reservation);

// Having nodes is no use of a booking in Slurm: only jobs are, and only the controller's report tells of
// them.
void judge_use_in_slurm(Transaction& tx, const Reservation& reservation, bool may_have_been_used);

// The server has been down, and is back at that time. Nobody could launch meanwhile, so what has begun by
// then is never a no-show, and no request is filled until then. Give it before advancing the clock.
struct NoteOutage {
  Time until{};
};
Decision<> decide(Transaction& tx, const NoteOutage& command);

}  // namespace berth::ledger
