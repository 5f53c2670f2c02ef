#pragma once

// When a node is reported dead. The ledger then ends its work, so doubt counts in the node's favour.

#include <vector>

#include "controllers/common/ledger_snapshot.h"

namespace berth::controllers {

enum class Health : std::uint8_t {
  well,
  unwell,  // its work may be running well, but it cannot be relied on for more
  lost,    // it is gone or does not answer, or the operator's checks have condemned it
};

struct Diagnosis {
  Health health = Health::well;
  std::string fault;  // empty while it is well
};

// Since when a node has been as it is now, by a clock that does not jump.
struct NodeTimer {
  Health health = Health::well;
  Duration since{};
  std::optional<Duration> smaller_since;  // than the ledger thinks
};
using NodeTimers = std::map<std::string, NodeTimer, std::less<>>;

struct WatchedNode {
  std::string_view name;
  const FleetIsland* island = nullptr;
  const MemberNode* member = nullptr;  // null if the ledger does not count it as this cluster's
  Health health = Health::well;
  bool silent = false;  // the cluster hears nothing from it
};

struct HealthWatch {
  NodeTimers timers;  // for the next watch
  Names settled;      // nodes whose health has lasted the grace period, and is not part of a wider outage
  Names warnings;     // of outages
};

HealthWatch watch_health(const std::vector<WatchedNode>& nodes, const NodeTimers& timers, Duration uptime,
                         Duration grace);

}  // namespace berth::controllers
