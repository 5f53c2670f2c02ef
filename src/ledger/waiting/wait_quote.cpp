#include "ledger/waiting/wait_quote.h"

#include "ledger/waiting/request_search.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {

Decision<WaitQuote> quote_for(Transaction& tx, const JoinWaitList& command) {
  const auto& request = tx.get<WaitingRequest>(BERTH_TRY(decide(tx, command)));
  WaitQuote found{request, highest_fee(tx.state(), request), place_in_line(tx.state(), request)};
  RequestSearch search(tx.state());
  const auto sell = [&](const Choice& choice, Span span) {
    Transaction trial = tx.trial();
    const FillOutcome outcome = sell_to_request(trial, request, choice, span);
    if (outcome.sold)
      found.filling = {{choice.pool->zone, choice.pool->type->name, choice.count},
                       span,
                       trial.get<Reservation>(request.id.text()).periods().front().fee};
    return outcome;
  };
  search.search(request, [&](const Pool& /*nodes*/) { return search.window_of(request); }, sell);
  return found;
}

}  // namespace berth::ledger
