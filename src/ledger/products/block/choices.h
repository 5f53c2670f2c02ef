#pragma once

// Which types, and how many of them, give a number of GPUs.

#include <vector>

#include "ledger/engine/state.h"

namespace berth::ledger {

inline constexpr int kMaxBookedGpus = 100'000;

struct Choice {
  const Pool* pool = nullptr;
  int count = 0;
  ClusterName cluster;  // that it is to be handed to, if any

  int gpus() const { return count * pool->gpus(); }
  bool operator==(const Choice&) const = default;
};

// Whether any island could hold it, were nothing else sold.
bool has_island_for(const State& state, const Choice& choice);

// The clause that says why none could.
std::string why_no_island(const ClusterName& cluster);

// Every way to have at least that many GPUs in one block, best first: in one instance if a node can hold
// them, then with the fewest GPUs, then in the fewest instances. Those that no island is large enough for
// come last.
std::vector<Choice> ways_to_cover(const State& state, const std::vector<const Pool*>& pools, int gpus,
                                  const ClusterName& cluster);

// Those of the ways that a customer may be given without being asked: for each type of node its best, if
// that has no more GPUs than the very best, and is not spread where the very best is not.
std::vector<Choice> best_ways(const State& state, const std::vector<Choice>& ways);

}  // namespace berth::ledger
