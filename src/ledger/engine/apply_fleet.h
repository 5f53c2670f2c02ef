#pragma once

// Moves the records of one fleet into another.

#include <memory>

#include "ledger/engine/state.h"
#include "ledger/model/refusal.h"

namespace berth::ledger {

// Why the record cannot be put into the state: it names an island or a node that the fleet lacks.
// Defined for each kind of Record.
template <typename R>
Result<> check_fits(const State& state, const R& record);

// The same records under a new fleet. Adds to `changes` those that had to change or go. A refusal names
// what the fleet would break.
Decision<std::unique_ptr<State>> apply_fleet(const State& old, Fleet fleet,
                                             std::vector<RecordChange>& changes);

}  // namespace berth::ledger
