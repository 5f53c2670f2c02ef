#pragma once

// When nodes came and went, when they were down, and what was turned away. It is kept apart from events, and
// for ever, so that none of that time is taken for time that went unsold.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/core/result.h"
#include "ledger/reports/gpu_census.h"

namespace berth::service {

class Work;
struct Memory;

// How one pool changed on one day, in UTC.
struct PoolChange {
  std::string zone;
  std::string instance_type;
  Time from{};  // the start of the day, or of the ledger if that is later
  int nodes = 0;
  std::int64_t node_seconds = 0;  // of each change, its nodes times the time from `from` until it was made
  ledger::GpuCounts gpus;
  ledger::GpuCounts gpu_seconds;  // as for nodes
  std::int64_t turned_away = 0;   // in GPU-seconds
};

using PoolSizes = std::map<ledger::GpuCensus::PoolName, int>;
PoolSizes pool_sizes(const ledger::State& state);

// The part of Memory that writes the history.
class FleetHistory {
 public:
  Result<> load(Memory& memory);

  // Marks where the history of down time begins, unless that has been done.
  void begin(Memory& memory);
  const std::optional<Time>& began_at() const { return began_at_; }

  // Call these at the instant of the change.
  void note(Memory& memory, const ledger::Changes& changes);
  void note_fleet(Memory& memory, const PoolSizes& before);

  const ledger::GpuCensus& census() const { return census_; }

 private:
  PoolChange& change_today(const Memory& memory, const ledger::GpuCensus::PoolName& pool);
  void add_gpus(const Memory& memory, const ledger::GpuCensus::ByPool& added);
  void save(Memory& memory);

  ledger::GpuCensus census_;
  std::optional<Time> began_at_;
  std::string day_;  // of `changes_`
  std::map<ledger::GpuCensus::PoolName, PoolChange> changes_;
  bool unsaved_ = false;
};

// When the ledger was made.
Time founded_at(const Work& work);

// Since when down time has been kept.
Time down_known_from(Work& work);

// The pools as they are now, as if each had got all that it has in one change at the ledger's start.
std::vector<PoolChange> present_pools(Work& work);

// In the calendar month that `time` falls in.
std::vector<PoolChange> pool_changes(Work& work, Time time);

}  // namespace berth::service
