#include "ledger/rules/cluster_nodes.h"

#include <algorithm>
#include <set>

#include "ledger/footprint.h"
#include "ledger/rules/handover.h"
#include "ledger/rules/tenure.h"

namespace berth::ledger {
namespace {

bool waits_for_node(const Instance& instance) {
  return instance.role != Role::machine && instance.live() && instance.node.empty() && !gave_up(instance);
}

std::vector<const Instance*> interruptible_within_reach(const State& state, const IslandState& island,
                                                        const std::string& cluster, Reach reach) {
  std::vector<const Instance*> found;
  for (const auto& [serial, instance] : island.interruptible) {
    if (!instance->node.empty() && !is_earmarked(state, instance->node) &&
        is_within_reach(state, instance->node, cluster, reach)) {
      found.push_back(instance);
    }
  }
  const auto rank = [](const Instance* it) { return std::pair{it->leaving() || it->noticed(), it->serial}; };
  std::sort(found.begin(), found.end(), [&](auto* a, auto* b) { return rank(a) > rank(b); });
  return found;
}

// The node that is earmarked for maintenance after this reservation is one of those that it counts.
std::string earmarked_node_of(const State& state, const IslandState& island, const Reservation& reservation,
                              const std::string& cluster, Reach reach) {
  for (const auto& [serial, maintenance] : island.maintenance) {
    if (maintenance->holder == reservation.id && maintenance->held_from > state.now() &&
        is_vacant(state, maintenance->node) && is_within_reach(state, maintenance->node, cluster, reach)) {
      return maintenance->node;
    }
  }
  return {};
}

bool deliver_one(Transaction& tx, const Reservation& reservation, std::size_t association, Reach reach) {
  const State& state = tx.state();
  const std::string cluster = reservation.associations[association].cluster;
  for (const Share& share : reservation.shares) {
    if (share.idle() <= share.short_by) continue;
    const IslandState& island = state.island(share.island);
    std::string node = earmarked_node_of(state, island, reservation, cluster, reach);
    if (node.empty()) node = free_node_for(state, island, cluster, reach);
    // A free node that can join is better than a wait for a member.
    const bool may_wait = reach == Reach::joinable;
    if (node.empty() && (!may_wait || yielding_work(state, island, cluster, reach).empty())) continue;

    Instance draft = draft_instance(tx, island,
                                    {.account = reservation.account,
                                     .role = Role::cluster_node,
                                     .tags = reservation.tags,
                                     .cluster = cluster});
    occupy_slot(tx, reservation, draft);
    if (!node.empty()) bind_node(tx, draft, node);
    tx.put(std::move(draft));
    tx.edit(reservation, [&](Reservation& edited) { ++edited.associations[association].delivered; });
    return true;
  }
  return false;
}

}  // namespace

bool is_within_reach(const State& state, const std::string& node, const std::string& cluster, Reach reach) {
  const auto* record = state.find<Node>(node);
  const std::string_view present = record != nullptr ? std::string_view(record->cluster) : "";
  if (present == cluster) return true;
  if (reach == Reach::members) return false;
  return has_driver(state) || (present.empty() && !state.get<Cluster>(cluster).connected);
}

std::string free_node_for(const State& state, const IslandState& island, const std::string& cluster,
                          Reach reach) {
  std::string node = free_node_in(island, cluster);
  if (node.empty()) node = any_free_node(island);
  return !node.empty() && is_within_reach(state, node, cluster, reach) ? node : "";
}

std::vector<const Instance*> yielding_work(const State& state, const IslandState& island,
                                           const std::string& cluster, Reach reach) {
  std::vector<const Instance*> found = interruptible_within_reach(state, island, cluster, reach);
  const auto waiting = std::count_if(island.in_transition.begin(), island.in_transition.end(),
                                     [](const auto& entry) { return waits_for_node(*entry.second); });
  found.erase(found.begin(), found.begin() + std::min(waiting, std::ssize(found)));
  return found;
}

void make_way_for_clusters(Transaction& tx, const IslandState& island) {
  std::set<const Instance*> spoken_for;
  for (const Instance* waiting : snapshot(island.in_transition)) {
    if (!waits_for_node(*waiting)) continue;
    if (!free_node_for(tx.state(), island, waiting->cluster, Reach::joinable).empty()) continue;
    const auto work = interruptible_within_reach(tx.state(), island, waiting->cluster, Reach::joinable);
    const auto next =
        std::find_if(work.begin(), work.end(), [&](auto* it) { return spoken_for.insert(it).second; });
    if (next == work.end()) {
      terminate(tx, *waiting, kNoCapacity);
    } else if ((*next)->live() && !(*next)->noticed()) {
      give_notice(tx, **next, tx.now() + kInterruptionNotice);
    }
  }
}

void deliver_to_clusters(Transaction& tx, const Pool& pool) {
  for (const Reservation* reservation : snapshot(pool.owing_clusters)) {
    if (tx.now() >= notice_time(reservation->timetable)) continue;
    // Every cluster gets its members before any takes a node that another might have wanted.
    for (const Reach reach : {Reach::members, Reach::joinable}) {
      for (std::size_t index = 0; index < reservation->associations.size(); ++index) {
        const auto is_owed = [&] {
          return reservation->associations[index].delivered < reservation->associations[index].count;
        };
        while (is_owed() && deliver_one(tx, *reservation, index, reach)) {
        }
      }
    }
  }
}

}  // namespace berth::ledger
