#pragma once

// A Slurm queue runs on leases: holds on named nodes that are not sold. Slurm's fence on a node starts where
// its lease stops being open, so a lease that is no longer renewed ends with the node empty.

#include <optional>
#include <vector>

#include "ledger/engine/transaction.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

// What a cluster has reported of one island's nodes, in the fleet's order.
struct IslandQueue {
  ClusterName cluster;
  const IslandState* island = nullptr;
  std::vector<const ReportQueue::Member*> nodes;
};

// The cluster's lease on the node, unless it has none or that is ending.
const Instance* lease_on(const State& state, const NodeName& node, const ClusterName& cluster);

// Makes each lease hold its node for just as long as Slurm has jobs there, or may still start any. A job that
// outlasts what can be held is not ended: its node is overdue from then.
void cover_jobs(Transaction& tx, const IslandQueue& queue);

// Opens each lease as far as its queue would like, the calendar has room, and no booking is named for its
// node. Where the island lacks nodes, it closes leases early. Call it after cover_jobs() and name_nodes().
void renew_leases(Transaction& tx, const IslandQueue& queue);

// Begins the end of one whose hold is over.
void end_lease(Transaction& tx, const Instance& lease);

}  // namespace berth::ledger
