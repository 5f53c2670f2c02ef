#pragma once

// Slurm reserves by name, so the bookings that are handed to it get their nodes ahead of time. A name is a
// plan and holds nothing: the calendar still counts. It comes true because the node's lease ends where the
// booking starts, because launches and clusters prefer other nodes until then, and because nothing else may
// take the node from then on.

#include <optional>
#include <set>
#include <span>

#include "ledger/nodes/leases.h"

namespace berth::ledger {

// Names the nodes that each of the cluster's bookings is still to get, changing as few as it can. Call it
// after cover_jobs().
void name_nodes(Transaction& tx, const ClusterName& cluster, std::span<const IslandQueue> queues);

// For an instance that has just been given its node. Slurm must not be told that two bookings have one node
// at once, so if the instance is one booking's, those that it is in the way of lose that name. The next
// report gives them another.
void withdraw_name(Transaction& tx, const Instance& instance);

// The named nodes of an island's bookings that have begun and still lack them. A decision frees a node some
// steps before it delivers to clusters, and whatever looks for a node in between must pass over these. None
// stays free beyond the decision: its booking takes it, or turns out to be short and so has no claim on it.
// Any write may invalidate it.
class DueNodes {
 public:
  DueNodes(const State& state, const IslandState& island) : state_(state), island_(island) {}

  bool contains(const NodeName& node);

 private:
  const State& state_;
  const IslandState& island_;
  std::optional<std::set<NodeName>> nodes_;  // found on demand, since it takes a look at every reservation
};

}  // namespace berth::ledger
