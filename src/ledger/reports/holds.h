#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/engine/state.h"

namespace berth::ledger {

// A bar on the operator's calendar.
struct IslandHold {
  std::string id;
  std::string_view kind;
  std::string account;
  Span span;
  Placement placement;
  int gpus = 0;         // of all its slots, if it is for a size; its placement then counts slots, not nodes
  std::string cluster;  // whose queue has it, if it is of leases
};

// What holds the island's nodes, now or later.
std::vector<IslandHold> holds_on(const State& state, const IslandState& island);

int held_for_maintenance(const IslandState& island, Time now);
int held_for_queues(const IslandState& island, Time now);

// What one pod reservation, or one account's unreserved pods, have on one island. Pods share nodes, so each
// node is counted once, for whoever holds it longest; one that only has room on others' nodes holds none.
struct PodHold {
  const Reservation* reservation = nullptr;
  std::string account;
  Span held{kForever, Time{}};
  int nodes = 0;
  int busy_nodes = 0;  // with a pod on them
  int pods = 0;
  int running_pods = 0;
  bool first = false;  // of its reservation's holds, and so the one that shows what the reservation lacks

  IslandHold in_nodes() const;
};

// By island.
std::map<std::string, std::vector<PodHold>> pod_holds(const State& state);

}  // namespace berth::ledger
