#pragma once

#include <vector>

#include "ledger/engine/state.h"

namespace berth::ledger {

// What each of several blocks for the same dates would cost, bought in the order given: each sale may raise
// the next one's rate. Empty unless they all fit, whichever islands the earlier ones land on.
std::vector<Money> quote_split(const State& state, const AccountId& account, const Pool& pool, Span span,
                               const std::vector<int>& counts);

}  // namespace berth::ledger
