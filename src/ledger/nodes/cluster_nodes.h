#pragma once

// Finds named nodes for clusters, and delivers what reservations owe them.

#include "ledger/engine/transaction.h"

namespace berth::ledger {

enum class Reach : std::uint8_t { members, joinable };

bool is_slurm(const State& state, const ClusterName& cluster);  // false for the empty name
bool is_handed_to_slurm(const State& state, const Reservation& reservation);

// From then on the cluster gets no more of its nodes. Pods are owed their notice; a Slurm job knows its end
// from the start.
Time delivered_until(const State& state, const Reservation& reservation, const ClusterName& cluster);

// Without a driver nothing can be joined. Until its controller has reported, Kubernetes is taken on trust to
// have any node that no other cluster has. Slurm can have only the nodes that it has reported.
bool is_within_reach(const State& state, const NodeName& node, const ClusterName& cluster, Reach reach);

// The node that a cluster's instance, which has none, should take now. Empty if it should wait.
NodeName node_for_cluster(const State& state, const Instance& waiting);

// Interruptible work on nodes within reach that no waiting cluster has spoken for, soonest to leave first.
std::vector<const Instance*> yielding_work(const State& state, const IslandState& island,
                                           const ClusterName& cluster, Reach reach);

// Gives notice to interruptible work on the nodes that clusters are waiting for.
void make_way_for_clusters(Transaction& tx, const IslandState& island);

void deliver_to_clusters(Transaction& tx, const Pool& pool);

// Ends an instance whose node turns out not to be in its cluster, so that nobody can drain it.
void disown(Transaction& tx, const Instance& instance);

}  // namespace berth::ledger
