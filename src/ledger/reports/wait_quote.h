#pragma once

#include "ledger/engine/transaction.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

struct WaitQuote {
  WaitingRequest request;
  Money highest_fee;
  int place = 0;
};

// The request as it would stand in line, whether or not it would then be filled at once. Ask through
// Ledger::preview(), which undoes it.
Decision<WaitQuote> quote_for(Transaction& tx, const JoinWaitList& command);

}  // namespace berth::ledger
