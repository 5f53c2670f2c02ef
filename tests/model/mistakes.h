#pragma once

#include "ledger/engine/state.h"
#include "model/command.h"
#include "model/dice.h"

namespace berth::model {

// The same command with a value or two that is wrong, unusual or just on a limit.
Command with_mistakes(Command command, const State& state, Dice& dice);

}  // namespace berth::model
