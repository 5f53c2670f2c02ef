#pragma once

#include <string>
#include <vector>

#include "ledger/engine/state.h"
#include "ledger/model/changes.h"

namespace berth::ledger {

// Fills the requests that the state's openings let fit, oldest first, each at its earliest start. Call it
// straight after a commit, so that nobody else can be asked first. Each sale is a transaction of its own: one
// that meets a bug is added to `faults`, and takes nothing else with it.
void fill_wait_list(State& state, Changes& changes, std::vector<std::string>& faults);

}  // namespace berth::ledger
