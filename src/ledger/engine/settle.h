#pragma once

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// Follows a decision's consequences until nothing more changes: nodes are handed on, notice is given,
// instances are absorbed, shortfalls are marked. Commands need not know of any of this.
void settle(Transaction& tx);

}  // namespace berth::ledger
