#include "ledger/reports/wait_quote.h"

#include <algorithm>
#include <utility>

#include "ledger/billing/pricing.h"
#include "ledger/budgets/check.h"
#include "ledger/engine/checks.h"
#include "ledger/products/block/block_sale.h"
#include "ledger/waiting/start_finder.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {
namespace {

// Starts that have room, but that a price, a quota or a budget refuses. Past these the quote promises
// nothing.
constexpr int kMostRefusedStarts = 64;

// The fee, if the block could be sold.
std::optional<Money> rehearse_filling(Transaction& tx, const WaitingRequest& request, const Choice& choice,
                                      Span span) {
  const Money fee = fee_for(block_rate(tx.state(), request.account, *choice.pool, span), choice.count, span);
  if (!check_block_span(tx.policy(), span) || !check_agreed_total(fee, request.max_total))
    return std::nullopt;
  Transaction trial = tx.trial();
  const BlockSale sale{.buyer = {request.account, request.region, request.user, request.personal},
                       .pool = choice.pool,
                       .count = choice.count,
                       .span = span};
  if (!sell_block(trial, sale) || !check_budgets(trial)) return std::nullopt;
  return fee;
}

// By the rule of fill_wait_list(), which cannot be undone: the earliest start, and then the cheapest choice.
std::optional<WaitFilling> filling_at_once(Transaction& tx, const WaitingRequest& request) {
  const State& state = tx.state();
  if (!check_may_buy(state, request.account, Form::blocks)) return std::nullopt;
  const BlockClock clock(state);
  const bool may_start_now = clock.sells_hours() && request.earliest_start <= state.now();
  StartFinder finder(state);
  std::optional<WaitFilling> best;
  int refused = 0;
  for (const RequestChoice& named : request.choices) {
    const Choice choice{state.find_pool(named.zone, named.instance_type), named.count};
    const auto fills_from = [&](Time start) {
      const Span span = clock.lasting(start, request.length);
      finder.note_sale(choice);
      const std::optional<Money> fee = rehearse_filling(tx, request, choice, span);
      if (fee && (!best || std::pair(start, *fee) < std::pair(best->span.start, best->fee)))
        best = WaitFilling{named, span, *fee};
      return fee.has_value();
    };
    Span starts{std::max(request.earliest_start, clock.soonest()),
                std::min(request.latest_start, clock.horizon()) + kSecond};
    while (const std::optional<Time> start = finder.first(choice, request.length, starts)) {
      if (may_start_now && *start == clock.soonest() && fills_from(state.now())) break;
      if (fills_from(*start) || ++refused >= kMostRefusedStarts) break;
      starts.start = *start + kSecond;
    }
  }
  return best;
}

}  // namespace

Decision<WaitQuote> quote_for(Transaction& tx, const JoinWaitList& command) {
  const auto& request = tx.get<WaitingRequest>(BERTH_TRY(decide(tx, command)));
  return WaitQuote{request, highest_fee(tx.state(), request), place_in_line(tx.state(), request),
                   filling_at_once(tx, request)};
}

}  // namespace berth::ledger
