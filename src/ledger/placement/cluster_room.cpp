#include "ledger/placement/cluster_room.h"

#include <algorithm>

#include "ledger/nodes/cluster_nodes.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {

ClusterRoom::ClusterRoom(const State& state, const Pool& pool, const ClusterName& cluster)
    : state_(&state), cluster_(cluster) {
  if (cluster.empty()) return;
  const auto can_get = [&](const std::string& node) {
    return is_within_reach(state, node, cluster, Reach::joinable);
  };
  for (const IslandState* island : pool.islands) {
    const auto count = static_cast<int>(std::ranges::count_if(island->spec->nodes, can_get));
    if (count < island->size()) in_part_.emplace(island, count);
  }
}

int ClusterRoom::nodes(const IslandState& island) const {
  const auto found = in_part_.find(&island);
  return found != in_part_.end() ? found->second : island.size();
}

bool ClusterRoom::admits(const IslandState& island, Span hold, int count) const {
  if (!in_part_.contains(&island)) return true;
  if (count > nodes(island)) return false;
  Calendar taken;
  const auto take = [&](Span span, int nodes) {
    if (span.overlaps(hold)) taken.add(span, nodes);
  };
  const ClusterState& cluster = state_->cluster_state(cluster_);
  for (const auto& [serial, reservation] : cluster.reservations) {
    const auto share = std::ranges::find(reservation->associations, cluster_, &Association::cluster);
    const auto here = std::ranges::find(reservation->placements, island.name(), &Placement::island);
    if (share != reservation->associations.end() && here != reservation->placements.end())
      take(hold_span(*reservation), std::min(share->count, here->count));
  }
  for (const auto& [serial, instance] : cluster.instances) {
    if (instance->is_lease() && instance->island == island.name()) take(instance->hold, 1);
  }
  return taken.peak(hold) + count <= nodes(island);
}

}  // namespace berth::ledger
