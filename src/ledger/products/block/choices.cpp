#include "ledger/products/block/choices.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace berth::ledger {
namespace {

auto grade_of(const Choice& choice) {
  return std::tuple{!has_island_for(choice), choice.count > 1, choice.gpus()};
}

}  // namespace

bool has_island_for(const Choice& choice) {
  // Only a size is sure to have GPUs.
  const int per_node = choice.pool->whole != nullptr ? choice.pool->whole->gpus() / choice.pool->gpus() : 1;
  return std::ranges::any_of(choice.pool->islands, [&](const IslandState* island) {
    return island->sells(Form::blocks) &&
           island->size() - island->spec->spares >= (choice.count + per_node - 1) / per_node;
  });
}

std::vector<Choice> ways_to_cover(const State& state, const std::vector<const Pool*>& pools, int gpus) {
  std::vector<Choice> ways;
  for (const Pool* pool : pools) {
    const int each = pool->gpus();
    if (each == 0) continue;
    const int count = (gpus + each - 1) / each;
    if (count <= state.policy().max_block_size) ways.push_back({pool, count});
  }
  std::ranges::stable_sort(ways, {}, [](const Choice& it) { return std::pair{grade_of(it), it.count}; });
  return ways;
}

std::vector<Choice> best_ways(const std::vector<Choice>& ways) {
  std::vector<Choice> best;
  std::set<const Pool*> seen;
  for (const Choice& way : ways) {
    if (grade_of(way) != grade_of(ways.front())) break;
    if (seen.insert(&way.pool->nodes()).second) best.push_back(way);
  }
  return best;
}

}  // namespace berth::ledger
