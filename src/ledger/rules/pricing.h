#pragma once

#include "ledger/state.h"

namespace berth::ledger {

inline constexpr int kPermille = 1000;

// Per node-hour. It climbs from the policy's floor to its ceiling as the window fills, in steps, so that
// one small sale rarely reprices everybody's offerings. `more_sold` supposes that many more nodes
// sold throughout.
Money block_rate(const State& state, const Pool& pool, Span window, int more_sold = 0);

inline Money fee_for(Money rate, int count, Span span) {
  return rate.scaled(count * span.length().count(), kHour.count());
}

// Per hour, for that many of a node's GPUs.
Money pod_rate(const Pool& pool, int gpus, int permille);

bool has_model(const Pool& pool, const std::string& accelerator);

}  // namespace berth::ledger
