#include "ledger/products/block/split_quote.h"

#include <algorithm>

#include "ledger/billing/pricing.h"
#include "ledger/compute/tenure.h"

namespace berth::ledger {

std::vector<Money> quote_split(const State& state, const AccountId& account, const Pool& pool, Span span,
                               const std::vector<int>& counts) {
  const int largest = std::ranges::max(counts);
  if (pool.whole != nullptr || largest > state.policy().max_block_size) return {};
  const Span hold{span.start, timetable_for(state.policy(), span.end).held_until};
  int places = 0;
  for (const IslandState* island : pool.islands) {
    if (island->sells(Form::blocks)) places += std::max(0, island->unsold(hold)) / largest;
  }
  if (places < std::ssize(counts)) return {};

  std::vector<Money> fees;
  int sold = 0;
  for (const int count : counts) {
    fees.push_back(fee_for(block_rate(state, account, pool, span, sold), count, span));
    sold += count;
  }
  return fees;
}

}  // namespace berth::ledger
