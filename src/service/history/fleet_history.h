#pragma once

// When nodes came and went, so that time before they existed is not taken for time that went unsold.

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "service/writer/work.h"

namespace berth::service {

// How one pool changed on one day, in UTC.
struct PoolChange {
  std::string zone;
  std::string instance_type;
  Time from{};  // the start of the day, or of the ledger if that is later
  int nodes = 0;
  std::int64_t node_seconds = 0;  // of each change, its nodes times the time from `from` until it was made
};

// By zone, then type.
using PoolSizes = std::map<std::pair<std::string, std::string>, int>;
PoolSizes pool_sizes(const ledger::State& state);

// When the ledger was made.
Time founded_at(const Work& work);

// Call it just after the fleet has changed.
void note_pool_changes(Work& work, const PoolSizes& before);

// In the calendar month that `time` falls in.
std::vector<PoolChange> pool_changes(Work& work, Time time);

}  // namespace berth::service
