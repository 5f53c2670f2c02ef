#pragma once

// What charges do not say of the fleet's GPUs, kept up to date at a cost that follows the changes.

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "ledger/engine/state.h"
#include "ledger/model/changes.h"

namespace berth::ledger {

struct GpuCounts {
  std::int64_t fleet = 0;
  std::int64_t down = 0;  // of nodes that have failed or are in maintenance
  // Of interruptible work that has been given notice and is in no lender's slot. It is still charged for
  // them, while their next holder may be too.
  std::int64_t displaced = 0;
  std::int64_t leased = 0;  // of nodes that a Slurm queue has

  void add(const GpuCounts& other, std::int64_t times = 1);
  bool operator==(const GpuCounts&) const = default;
};

// The GPUs of a type that the fleet has or had; 0 if that can no longer be told.
int gpus_of_any(const State& state, const std::string& instance_type);

class GpuCensus {
 public:
  using PoolName = std::pair<std::string, std::string>;  // the zone, and the type of its nodes
  using ByPool = std::map<PoolName, GpuCounts>;

  const ByPool& counts() const { return counts_; }

  // These give what has changed. The first is for a new fleet, or records that were restored.
  ByPool recount(const State& state);
  ByPool update(const State& state, const Changes& changes);

 private:
  struct Entry {
    PoolName pool;
    GpuCounts gpus;
  };

  void count_node(const State& state, const NodeName& name, ByPool& added);
  void count_instance(const State& state, const InstanceId& id, ByPool& added);
  void count_slot(const State& state, const PodSlotId& id, ByPool& added);
  static void withdraw(Table<Entry>& entries, const std::string& id, ByPool& added);
  static void enter(Table<Entry>& entries, const std::string& id, const Entry& entry, ByPool& added);
  ByPool apply(ByPool added);

  ByPool counts_;
  Table<Entry> nodes_;  // only those that count for something
  Table<Entry> work_;   // the same for instances and slots
};

}  // namespace berth::ledger
