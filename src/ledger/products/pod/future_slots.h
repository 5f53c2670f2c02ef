#pragma once

// The slots of a pod reservation that starts later are slices on hosts that have no named node yet.

#include <functional>

#include "ledger/placement/packer.h"

namespace berth::ledger {

// Where up to `count` of the reservation's slots could wait for its start. A count of nodes cannot promise a
// particular one, so only islands are used of which any node would do.
PackingPlan plan_future_slots(const State& state, const Reservation& reservation, int count);

// Marks as at risk those on the island that would go without a node. They keep their hold, so that it is not
// sold again.
void mark_future_slots(Transaction& tx, const IslandState& island,
                       const std::function<bool(const PodSlot&)>& lacks_node);

// Moves those that are at risk to wherever they would not be.
void rescue_future_slots(Transaction& tx);

// Those whose island may no longer have a node for them lose their place, and look for another.
void review_future_slots(Transaction& tx);

}  // namespace berth::ledger
