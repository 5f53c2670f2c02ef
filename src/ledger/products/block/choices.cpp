#include "ledger/products/block/choices.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "ledger/placement/cluster_room.h"

namespace berth::ledger {
namespace {

auto grade_of(const State& state, const Choice& choice) {
  return std::tuple{!has_island_for(state, choice), choice.count > 1, choice.gpus()};
}

}  // namespace

bool has_island_for(const State& state, const Choice& choice) {
  // Only a size is sure to have GPUs.
  const int per_node = choice.pool->whole != nullptr ? choice.pool->whole->gpus() / choice.pool->gpus() : 1;
  const ClusterRoom cluster(state, *choice.pool, choice.cluster);
  return std::ranges::any_of(choice.pool->islands, [&](const IslandState* island) {
    return island->sells(Form::blocks) &&
           std::min(island->size() - island->spec->spares, cluster.nodes(*island)) >=
               (choice.count + per_node - 1) / per_node;
  });
}

std::string why_no_island(const ClusterName& cluster) {
  if (cluster.empty()) return "a block is on one island, and none is that large";
  return fmt::format("a block is on one island, and {} can get that many nodes on none", cluster);
}

std::vector<Choice> ways_to_cover(const State& state, const std::vector<const Pool*>& pools, int gpus,
                                  const ClusterName& cluster) {
  std::vector<Choice> ways;
  for (const Pool* pool : pools) {
    const int each = pool->gpus();
    if (each == 0) continue;
    const int count = (gpus + each - 1) / each;
    if (count <= state.policy().max_block_size) ways.push_back({pool, count, cluster});
  }
  std::ranges::stable_sort(ways, {},
                           [&](const Choice& it) { return std::pair{grade_of(state, it), it.count}; });
  return ways;
}

std::vector<Choice> best_ways(const State& state, const std::vector<Choice>& ways) {
  std::vector<Choice> best;
  std::set<const Pool*> seen;
  for (const Choice& way : ways) {
    if (grade_of(state, way) != grade_of(state, ways.front())) break;
    if (seen.insert(&way.pool->nodes()).second) best.push_back(way);
  }
  return best;
}

}  // namespace berth::ledger
