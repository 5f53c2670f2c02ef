#include <algorithm>

#include "kube/decide/steps.h"
#include "kube/decide/survey.h"
#include "kube/names.h"

namespace berth::kube {
namespace {

void plan_fences(const Survey& survey, Plan& plan) {
  std::vector<std::string> fenced;
  for (const auto& [name, site] : survey.sites) {
    fenced.push_back(name);
    if (site.node == nullptr) continue;
    ++plan.fenced_nodes;
    if (site.node->fence() != site.fence || site.node->labels != site.labels || !site.node->fenced_at) {
      plan.writes.push_back(fence_node(*site.node, site.fence, site.labels, survey.situation.now));
    }
  }
  plan.writes.push_back(list_fenced_nodes(survey.situation.scope, fenced));

  for (const Node* node : survey.outside) {
    if (!node->fence().empty() || node->fenced_at) plan.writes.push_back(unfence_node(*node));
    const FleetIsland* island = survey.books.island_of(node->name);
    if (island != nullptr && survey.situation.scope.fences(island->name)) {
      plan.warnings.push_back(fmt::format("{} is not fenced: {}", node->name, fault_of(node, *island)));
    }
  }
  for (const std::string& name : survey.situation.scope.islands) {
    if (name != kEveryIsland && std::ranges::count(survey.books.islands, name, &FleetIsland::name) == 0) {
      plan.warnings.push_back(fmt::format("--fence names {}, which is not an island of the fleet", name));
    }
  }
}

// The ledger takes a member with no slots for empty, so a node joins only once its pods are on the books.
bool may_join(const Survey& survey, const Site& site) {
  return site.fault.empty() && !site.node->fence().empty() &&
         std::ranges::all_of(site.pods, [&](const Pod* pod) {
           return pod->requests.gpus == 0 || survey.is_system(*pod) || survey.slot_of(*pod) != nullptr;
         });
}

Json describe_room(const Survey& survey, const Site& site) {
  Json room = Json::object({{"name", site.name}});
  if (site.node == nullptr) return room;
  Resources taken;
  for (const Pod* pod : site.pods) {
    if (survey.is_system(*pod) || (pod->requests.gpus == 0 && !pod->marked())) taken += pod->requests;
  }
  // Zero would mean that we do not know.
  const Resources& all = site.node->allocatable;
  return room.set("pod_millicpus", std::max<std::int64_t>(1, all.millicpus - taken.millicpus))
      .set("pod_memory_mib", std::max<std::int64_t>(1, (all.memory_bytes - taken.memory_bytes) >> 20));
}

void plan_membership(const Survey& survey, Plan& plan) {
  Json::Array members;
  for (const auto& [name, site] : survey.sites) {
    if (site.member != nullptr || may_join(survey, site)) members.push_back(describe_room(survey, site));
  }
  plan.reports.push_back(report_members(std::move(members)));
}

// When most nodes fall silent at once, the fault is more likely between them and the control plane, and
// their work is still running. Kubernetes holds back its own evictions at the same share.
bool mostly_silent(const Survey& survey) {
  int nodes = 0;
  int silent = 0;
  for (const auto& [name, site] : survey.sites) {
    if (site.node == nullptr || site.member == nullptr || site.member->failed) continue;
    ++nodes;
    silent += site.node->ready ? 0 : 1;
  }
  return silent > 2 && silent * 100 >= nodes * 55;
}

bool holds_our_pods(const Survey& survey, const Site& site) {
  return std::ranges::any_of(site.pods, [&](const Pod* pod) {
    return pod->marked() || survey.slot_of(*pod) != nullptr || is_entitled(site, *pod);
  });
}

void plan_health(const Survey& survey, Plan& plan) {
  const Situation& situation = survey.situation;
  const bool cut_off = mostly_silent(survey);
  if (cut_off) plan.warnings.emplace_back("most fenced nodes are not Ready, so none is reported dead");
  for (const auto& [name, site] : survey.sites) {
    const auto condition = situation.conditions.find(name);
    if (site.member == nullptr || condition == situation.conditions.end() ||
        situation.now - condition->second.since < situation.node_grace) {
      continue;
    }
    const Member& member = *site.member;
    if (site.fault.empty()) {
      if (member.failed_by_cluster && !holds_our_pods(survey, site)) {
        plan.reports.push_back(report_back(name));
      }
    } else if (!member.failed && !cut_off) {
      plan.reports.push_back(report_dead(name, site.fault));
    }
  }
}

void plan_handovers(const Survey& survey, Plan& plan) {
  for (const auto& [name, site] : survey.sites) {
    if (site.member == nullptr || !site.member->drain_order || holds_our_pods(survey, site)) continue;
    if (site.node != nullptr && site.node->fence() != site.fence) continue;
    plan.drained.push_back({name, report_drained(name, *site.member->drain_order)});
  }
}

}  // namespace

Conditions track_conditions(const Conditions& before, const Snapshot& cluster, const Books& books, Time now) {
  std::map<std::string_view, const Node*> nodes;
  for (const auto& node : cluster.nodes) nodes[node->name] = node.get();
  Conditions after;
  for (const auto& [name, member] : books.members) {
    const FleetIsland* island = books.island_of(name);
    // Such a node is away on purpose.
    if (island == nullptr || member.arriving || member.maintenance || member.use == Use::machine) continue;
    Condition condition{fault_of(nodes[name], *island), now};
    const auto known = before.find(name);
    if (known != before.end() && known->second.fault.empty() == condition.fault.empty()) {
      condition.since = known->second.since;
    }
    after.emplace(name, std::move(condition));
  }
  return after;
}

void plan_nodes(const Survey& survey, Plan& plan) {
  plan_fences(survey, plan);
  plan_health(survey, plan);
  plan_membership(survey, plan);
  plan_handovers(survey, plan);
}

}  // namespace berth::kube
