#pragma once

#include <map>

#include "ledger/engine/state.h"

namespace berth::ledger {

// The limit that a cluster sets on a block that is to be handed to it. An island's calendar counts all of its
// nodes, and the cluster may be able to get only some. With no cluster there is no limit.
class ClusterRoom {
 public:
  ClusterRoom() = default;
  ClusterRoom(const State& state, const Pool& pool, const ClusterName& cluster);

  // Those of the island's nodes that the cluster has, or that can be joined to it.
  int nodes(const IslandState& island) const;

  // Whether that many are left throughout the hold, beside the cluster's other bookings and its leases.
  bool admits(const IslandState& island, Span hold, int count) const;

 private:
  const State* state_ = nullptr;
  ClusterName cluster_;
  std::map<const IslandState*, int> in_part_;  // its nodes on the islands that it cannot have whole
};

}  // namespace berth::ledger
