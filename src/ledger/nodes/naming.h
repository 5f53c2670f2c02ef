#pragma once

// Slurm reserves by name, so the bookings that are handed to it get their nodes ahead of time. A name is a
// plan and holds nothing: the calendar still counts. It comes true because the node's lease ends where the
// booking starts, and because everything else prefers other nodes.

#include <span>

#include "ledger/nodes/leases.h"

namespace berth::ledger {

// Names the nodes that each of the cluster's bookings is still to get, changing as few as it can. Call it
// after cover_jobs().
void name_nodes(Transaction& tx, const ClusterName& cluster, std::span<const IslandQueue> queues);

}  // namespace berth::ledger
