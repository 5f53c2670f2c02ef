#pragma once

// Finds the block that fills a request, for the wait list and for a quote alike.

#include <functional>
#include <optional>
#include <vector>

#include "ledger/engine/transaction.h"
#include "ledger/waiting/start_finder.h"

namespace berth::ledger {

struct FillOutcome {
  bool sold = false;
  std::optional<Obstacle> obstacle;  // absent if it was room that was lacking
};

// The transaction must be fresh, so that budgets judge this sale alone. Undo it unless the block was sold.
FillOutcome sell_to_request(Transaction& tx, const WaitingRequest& request, const Choice& choice, Span span);

// One serves all the requests of a pass.
class RequestSearch {
 public:
  explicit RequestSearch(const State& state)
      : state_(state), clock_(state), soonest_(clock_.soonest()), finder_(state) {}

  // The starts that the request may have now.
  Span window_of(const WaitingRequest& request) const;

  // Offers `sell` each block that has room, the earliest and then the cheapest first, until it sells one.
  // Otherwise gives the first obstacle. `starts_on` says which starts to try on a pool of whole nodes.
  using Sell = std::function<FillOutcome(const Choice&, Span)>;
  FillOutcome search(const WaitingRequest& request, const std::function<Span(const Pool&)>& starts_on,
                     const Sell& sell);

 private:
  struct Option {
    Choice choice;
    Span starts;  // that are still to be tried
  };

  Option* earliest_option(const WaitingRequest& request);
  FillOutcome offer(const WaitingRequest& request, const Choice& choice, Span span, const Sell& sell);
  Money fee_of(const WaitingRequest& request, const Choice& choice, Span span) const;
  Time next_try(const WaitingRequest& request, const Option& option, std::optional<Obstacle> obstacle) const;
  Time within_quotas_from(const AccountId& account, const Choice& choice, Span span) const;

  const State& state_;
  BlockClock clock_;
  Time soonest_;
  StartFinder finder_;
  std::vector<Option> options_;  // of the request in hand
  int sales_tried_ = 0;          // the same
};

}  // namespace berth::ledger
