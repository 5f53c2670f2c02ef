#include <algorithm>

#include "controllers/kube/decide/steps.h"
#include "controllers/kube/decide/survey.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// Fenced nodes that the ledger does not list, though pods that Berth admitted run on them. Its reply is then
// wrong, or it has been restored from a backup.
Names forgotten_nodes(const Survey& survey) {
  std::set<std::string_view> unlisted;
  for (const auto& node : survey.situation.cluster.nodes) {
    if (!node->fence().empty() && !survey.books.members.contains(node->name)) unlisted.insert(node->name);
  }
  Names forgotten;
  for (const auto& pod : survey.situation.cluster.pods) {
    if (pod->marked() && !pod->finished && !pod->terminating && unlisted.contains(pod->node)) {
      forgotten.insert(pod->node);
    }
  }
  return forgotten;
}

// Our clock may be behind the API server's, and no pod that is there already may seem to have come later.
Time fencing_time(const Site& site, Time now) {
  for (const Pod* pod : site.pods) now = std::max(now, pod->bound_at);
  return now;
}

void plan_fences(const Survey& survey, const Names& forgotten, Plan& plan) {
  const Situation& situation = survey.situation;
  std::vector<std::string> fenced;
  for (const auto& [name, site] : survey.sites) {
    fenced.push_back(name);
    if (site.node == nullptr) continue;
    ++plan.fenced_nodes;
    if (site.node->fence() != site.fence || site.node->labels != site.labels || !site.node->fenced_at) {
      plan.writes.push_back(
          fence_node(*site.node, site.fence, site.labels, fencing_time(site, situation.now)));
    }
  }
  for (const Node* node : survey.outside) {
    if (forgotten.contains(node->name)) {
      fenced.push_back(node->name);
    } else if (!node->fence().empty() || node->fenced_at) {
      plan.writes.push_back(unfence_node(*node));
    }
    const FleetIsland* island = survey.books.island_of(node->name);
    if (island != nullptr && situation.scope.fences(island->name)) {
      plan.warnings.push_back(fmt::format("{} is not fenced: {}", node->name, diagnose(node, *island).fault));
    }
  }
  for (Step& list : list_fenced_nodes(situation.scope, survey.books, fenced)) {
    plan.writes.push_back(std::move(list));
  }
  for (const std::string& name : situation.scope.islands) {
    if (name != kEveryIsland && std::ranges::count(survey.books.islands, name, &FleetIsland::name) == 0) {
      plan.warnings.push_back(fmt::format("--fence names {}, which is not an island of the fleet", name));
    }
  }
}

// The ledger takes a member with no slots for empty, so a node joins only once its pods are on the books.
bool may_join(const Survey& survey, const Site& site) {
  return site.health == Health::well && !site.node->fence().empty() &&
         std::ranges::all_of(site.pods, [&](const Pod* pod) {
           return pod->requests.gpus == 0 || survey.is_system(*pod) || survey.slot_of(*pod) != nullptr;
         });
}

Room larger_of(const Room& a, const Room& b) {
  return {std::max(a.millicpus, b.millicpus), std::max(a.memory_mib, b.memory_mib)};
}

// Zero would mean that we do not know.
constexpr Room kNoRoom{1, 1};

Room measure(const Survey& survey, const Site& site) {
  Resources taken;
  for (const Pod* pod : site.pods) {
    if (survey.is_system(*pod) || (pod->requests.gpus == 0 && !pod->marked())) taken += pod->requests;
  }
  const Resources& all = site.node->allocatable;
  return larger_of(kNoRoom, {all.millicpus - taken.millicpus, (all.memory_bytes - taken.memory_bytes) >> 20});
}

// Told that a node has room for its pods and no more, the ledger moves the idle slots to other nodes. But it
// would first give them the room of interruptible pods, to no purpose.
Room room_in_use(const Site& site) {
  Room room;
  for (const Slot* slot : site.slots) {
    if (slot->interruptible) return site.member->room;
    if (slot->pod_uid.empty()) continue;
    room.millicpus += slot->size.millicpus;
    room.memory_mib += slot->size.memory_mib;
  }
  return larger_of(kNoRoom, room);
}

// The ledger keeps a node's last size after it has left the cluster, and never has one that is too small join
// again. So a size that was cut down is put right as soon as no pod runs in a slot. That report goes before
// the release or the drain that lets the node leave.
Room room_with_a_fault(const Survey& survey, const Site& site) {
  const auto runs_in_slot = [&](const Pod* pod) {
    return !pod->node.empty() && survey.slot_of(*pod) != nullptr;
  };
  if (std::ranges::any_of(site.pods, runs_in_slot)) {
    return site.winding_down() ? room_in_use(site) : site.member->room;
  }
  const bool has_figures = site.node != nullptr && site.node->allocatable.millicpus > 0;
  return has_figures ? measure(survey, site) : Room{};
}

// When a node shrinks, the ledger evicts interruptible pods to keep its reserved slots. So it is told only of
// a loss of room that lasts, on a node whose figures can be believed.
Room room_to_report(const Survey& survey, const Site& site, Conditions& conditions) {
  if (site.health != Health::well) return room_with_a_fault(survey, site);
  const Room measured = measure(survey, site);
  const auto condition = conditions.find(site.name);
  if (condition == conditions.end()) return measured;
  std::optional<Duration>& smaller_since = condition->second.smaller_since;
  const Room generous = larger_of(measured, site.member->room);
  if (site.slots.empty() || generous == measured) {
    smaller_since.reset();
    return measured;
  }
  const Situation& situation = survey.situation;
  smaller_since = smaller_since.value_or(situation.uptime);
  return situation.uptime - *smaller_since >= situation.node_grace ? measured : generous;
}

// The ledger ends the work of a node that is left out of the report, so none is sent that would leave one
// out.
void plan_membership(const Survey& survey, Names forgotten, Plan& plan) {
  Json::Array members;
  for (const auto& [name, site] : survey.sites) {
    if (site.member == nullptr && !may_join(survey, site)) continue;
    const Room room = room_to_report(survey, site, plan.conditions);
    members.push_back(Json::object(
        {{"name", name}, {"pod_millicpus", room.millicpus}, {"pod_memory_mib", room.memory_mib}}));
    forgotten.erase(name);
  }
  if (forgotten.empty()) {
    plan.reports.push_back(report_members(std::move(members)));
  } else {
    plan.warnings.push_back(
        fmt::format("the ledger does not list {}, which runs pods that Berth admitted; until it does or they "
                    "are gone, it is not told which nodes the cluster has",
                    *forgotten.begin()));
  }
}

void plan_handovers(const Survey& survey, Plan& plan) {
  for (const auto& [name, site] : survey.sites) {
    if (site.member == nullptr || !site.member->drain_order || survey.holds_our_pods(site)) continue;
    if (site.node != nullptr && site.node->fence() != site.fence) continue;
    plan.drained.push_back({name, report_drained(name, *site.member->drain_order)});
  }
}

}  // namespace

void plan_nodes(const Survey& survey, Plan& plan) {
  const Names forgotten = forgotten_nodes(survey);
  plan_fences(survey, forgotten, plan);
  plan_membership(survey, forgotten, plan);
  plan_handovers(survey, plan);
}

}  // namespace berth::kube
