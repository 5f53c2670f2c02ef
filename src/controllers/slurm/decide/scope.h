#pragma once

// Which nodes the operator has put under Berth, and how far ahead the queue may have them.

#include <map>

#include "base/core/result.h"
#include "controllers/common/ledger_snapshot.h"
#include "controllers/slurm/cluster/objects.h"

namespace berth::slurm {

using controllers::LedgerSnapshot;

struct LeaseRule {
  Names targets;  // nodes and islands; none for every node that no other rule names
  Duration length{};
};

// "1h", "lab=1h" or "n[1-2]=0".
Result<LeaseRule> parse_lease_rule(std::string_view text);

struct Scope {
  std::string cluster;
  Names islands;                  // to fence
  std::vector<LeaseRule> leases;  // of those that name a node, the last counts
  Duration lease_step = 10 * kMinute;

  bool fences(const std::string& island) const {
    return islands.contains(controllers::kEveryIsland) || islands.contains(island);
  }
};

// Fails if the cluster is not Slurm's, or if the scope names what the fleet lacks.
Result<> check_scope(const Scope& scope, const LedgerSnapshot& ledger);

// By node, for those in scope that are in a partition. One that no rule covers has the longest MaxTime of its
// partitions, which may be kUnlimited.
std::map<std::string, Duration> lease_lengths(const Scope& scope, const LedgerSnapshot& ledger,
                                              const std::vector<Partition>& partitions);

// Fails if any of them is unlimited.
Result<> check_lease_lengths(const std::map<std::string, Duration>& lengths);

}  // namespace berth::slurm
