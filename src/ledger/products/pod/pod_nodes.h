#pragma once

// What nodes have for a cluster's pods. Unlike a machine, a pod cannot make do with any node of an island:
// its cluster may lack some, and measures each. This only reads the state.

#include <set>
#include <string>

#include "ledger/placement/packer.h"

namespace berth::ledger {

// Of an empty node: what its cluster reported, or else its type's. The name may be empty.
Resources pod_capacity(const State& state, const IslandState& island, const NodeName& node);

// The node that the host is on, or waits for. Empty if it has lost its node and has no other in view.
inline const NodeName& sized_on(const Instance& host) {
  return host.node.empty() ? host.host().awaited_node : host.node;
}

// Whether the node has room for all that was promised on the host. Nodes of one island can differ in size.
bool carries_slots(const State& state, const Instance& host, const NodeName& node);

// What the host's node has left throughout the span, counting slots that begin later.
Resources unsold_on(const State& state, const Instance& host, Span span);

// A slot that needs a particular node has it from when it is reserved. Until shortly before its start,
// interruptible pods may use it.
bool lends_room(const State& state, const PodSlot& slot);

struct PodRequest {
  ClusterName cluster;
  std::string region;  // empty allows any
  PodShape shape;
  int count = 1;
  Time held_until = kForever;
  bool reserved = false;  // may have nodes joined, and interruptible pods evicted
  bool interruptible = false;
  const std::set<std::string>* nodes = nullptr;  // the only ones allowed
};

// The pods as slices that begin now, with the named nodes that the packer may choose among.
SliceRequest slices_of(const Transaction& tx, const PodRequest& pods);

}  // namespace berth::ledger
