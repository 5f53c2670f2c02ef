#pragma once

#include <optional>
#include <vector>

#include "ledger/engine/state.h"
#include "ledger/placement/cluster_room.h"

namespace berth::ledger {

// Says which windows a block would fit. Asked about them in order, it skips each island, and the hosts, until
// the stretch that last stood in the way is over.
class PoolScan {
 public:
  PoolScan(const State& state, const Pool& pool, int count, const ClusterName& cluster = {});

  bool fits(Span window);

  // As far as it has seen, no later window of that length fits that starts before this.
  Time next_chance(Span window) const;

  // For whoever shares one budget among many scans: the packer's steps so far, and whether to go on trying to
  // move other holds.
  int steps() const { return steps_; }
  void allow_moving(bool allowed) { moving_ = allowed; }

  // For a scan that outlives a sale of slices, which may have given a host a node.
  void forget_hosts() { hosts_.reset(); }

 private:
  // No hold fits that starts before `clear_at` and lasts until `from`.
  struct Blocked {
    Time clear_at{};
    Time from = kForever;

    bool stops(Span hold) const { return hold.start < clear_at && hold.end >= from; }
  };

  // For each hour from the first, the most hours on end that any one host has had room by the end of it.
  struct HostRuns {
    Time first{};
    std::vector<int> longest;

    // Where the count has got to.
    HostLoads::Row runs;
    HostLoads::Row least;
    std::vector<std::vector<int>> columns;  // by island
    std::vector<Time> changes_at;           // the same
  };

  // Remembers what stands in the way, if anything does.
  static bool is_clear(const Calendar& calendar, int limit, Span hold, Blocked& blocked);

  bool may_move() const;
  bool is_large_enough(const IslandState& island) const;
  bool nodes_fit(Span hold);
  bool slices_fit(Span hold);
  bool any_host_may_have_room(Span hold);
  HostRuns host_runs_from(Time first) const;
  void count_next_hour(HostRuns& hosts) const;

  const State& state_;
  const Pool& pool_;
  int count_;
  ClusterRoom cluster_;
  int steps_ = 0;
  bool moving_ = true;
  std::vector<Blocked> islands_;
  std::vector<Blocked> unsold_nodes_;  // for a size: what stands in the way of new hosts
  std::optional<HostRuns> hosts_;
};

}  // namespace berth::ledger
