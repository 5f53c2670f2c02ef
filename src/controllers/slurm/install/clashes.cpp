#include "controllers/slurm/install/clashes.h"

#include <algorithm>
#include <map>

namespace berth::slurm {
namespace {

struct LoadChange {
  std::int64_t sold_gpus = 0;
  std::vector<std::pair<std::string, int>> claims;
};

}  // namespace

std::optional<Clash> first_clash(const api::Island& island, const std::vector<NodeClaim>& claims) {
  const std::int64_t node_gpus = std::max(island.node_gpus, 1);
  std::map<Time, LoadChange> changes;
  for (const api::Hold& hold : island.holds) {
    if (hold.kind == api::HoldKind::interruptible || hold.kind == api::HoldKind::leases) continue;
    const std::int64_t gpus = hold.count * (hold.gpus > 0 ? hold.gpus : node_gpus);
    changes[hold.start].sold_gpus += gpus;
    changes[hold.end.value_or(kForever)].sold_gpus -= gpus;
  }
  for (const auto& [node, span] : claims) {
    if (span.empty()) continue;
    changes[span.start].claims.emplace_back(node, 1);
    changes[span.end].claims.emplace_back(node, -1);
  }

  std::int64_t sold_gpus = 0;
  std::map<std::string, int> claimed;
  for (const auto& [time, change] : changes) {
    sold_gpus += change.sold_gpus;
    for (const auto& [node, count] : change.claims) {
      claimed[node] += count;
      if (claimed[node] == 0) claimed.erase(node);
    }
    const std::int64_t sold = (sold_gpus + node_gpus - 1) / node_gpus;
    const std::int64_t left = std::max<std::int64_t>(island.nodes - island.down - std::ssize(claimed), 0);
    if (claimed.empty() || sold <= left) continue;
    Clash clash{time, static_cast<int>(sold - left)};
    for (const auto& [node, count] : claimed) clash.nodes.insert(node);
    return clash;
  }
  return std::nullopt;
}

}  // namespace berth::slurm
