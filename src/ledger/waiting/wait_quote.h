#pragma once

#include <optional>

#include "ledger/engine/transaction.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

struct WaitFilling {
  RequestChoice choice;
  Span span;
  Money fee;
};

struct WaitQuote {
  WaitingRequest request;
  Money highest_fee;
  int place = 0;
  std::optional<WaitFilling> filling;  // if its window has room already
};

// The request as it would stand in line, and the block that would fill it at once. Ask through
// Ledger::preview(), which undoes it.
Decision<WaitQuote> quote_for(Transaction& tx, const JoinWaitList& command);

}  // namespace berth::ledger
