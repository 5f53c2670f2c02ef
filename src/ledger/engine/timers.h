#pragma once

// Does what falls due. Nobody waits for a timer's answer, so a bug in one cannot be handed back to a caller,
// and stopping would only meet it again at the next start.

#include <span>
#include <string>
#include <vector>

#include "ledger/engine/state.h"
#include "ledger/model/changes.h"

namespace berth::ledger {

// The alarms of the present instant, in one decision. If that meets a bug, each record that cannot be brought
// up to date is set aside, to be tried again, and the bug is added to `faults`.
void answer_alarms(State& state, std::span<const Alarm> alarms, Changes& changes,
                   std::vector<std::string>& faults);

}  // namespace berth::ledger
