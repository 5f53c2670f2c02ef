#pragma once

#include "ledger/model/commands.h"

namespace berth::ledger {

// For a block, or an extension of one.
Decision<> check_block_length(const Policy& policy, Duration length);

}  // namespace berth::ledger
