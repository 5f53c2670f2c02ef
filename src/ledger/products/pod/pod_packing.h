#pragma once

// Chooses hosts for pods' slots, stranding as few GPUs as it can. It only reads the state.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ledger/nodes/cluster_nodes.h"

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

struct PodSite {
  const IslandState* island = nullptr;
  const Instance* host = nullptr;  // null if one must be made
  NodeName node;
  int count = 0;           // of the slots asked for
  bool must_wait = false;  // for interruptible work to leave the node
  HostNumber joins = 0;    // a host whose slots all begin later, and which this node becomes
};

// Best first. Each was possible on its own, so check one again with may_hold() before using it.
std::vector<PodSite> rank_pod_sites(const Transaction& tx, const PodRequest& request);

// Whether the calendar lets the host, or a new one if it is null, be held that long.
bool may_hold(const Transaction& tx, const IslandState& island, const Instance* host, Time held_until);
bool may_hold(const Transaction& tx, const PodSite& site, Time held_until);

}  // namespace berth::ledger
