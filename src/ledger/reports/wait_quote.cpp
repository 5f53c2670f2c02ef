#include "ledger/reports/wait_quote.h"

#include "ledger/waiting/wait_list.h"

namespace berth::ledger {

Decision<WaitQuote> quote_for(Transaction& tx, const JoinWaitList& command) {
  const auto& request = tx.get<WaitingRequest>(BERTH_TRY(decide(tx, command)));
  return WaitQuote{request, highest_fee(tx.state(), request), place_in_line(tx.state(), request)};
}

}  // namespace berth::ledger
