#pragma once

// Which hosts go without a node when their island lacks some, and what that costs their slices.

#include <map>
#include <vector>

#include "ledger/engine/state.h"

namespace berth::ledger {

// Time in which a host needs a node. It is as old as the oldest slice that is owed one then.
struct HostStake {
  Serial serial = 0;  // kUnmissed where only slices that are winding down need it
  HostNumber host = 0;
  Span span;
  bool may_be_busy = false;  // its machines may keep the node, and then the lack falls on another

  static constexpr Serial kUnmissed = ~Serial{0};
};

// Newest first. Only time in which the island has more holds than it can deliver is sure to be in them.
std::vector<HostStake> host_stakes(const State& state, const IslandState& island);

// From then on nothing can be launched into its slots, so nobody misses them.
inline Time wind_down_time(const Reservation& reservation) {
  return reservation.prepaid() ? reservation.timetable.terminate_at : reservation.span.end;
}

// The GPUs that the host owes now and does not have, since machines have kept them too long.
int gpus_lacking(const State& state, const IslandState& island, const HostState& host);

}  // namespace berth::ledger
