#include <algorithm>

#include "controllers/kube/decide/cluster_view.h"
#include "controllers/kube/decide/steps.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// Fenced nodes that the ledger does not list, though pods that Berth admitted run on them. Its reply is then
// wrong, or it has been restored from a backup.
Names forgotten_nodes(const ClusterView& view) {
  std::set<std::string_view> unlisted;
  for (const auto& node : view.input.cluster.nodes) {
    if (!node->fence().empty() && !view.ledger.members.contains(node->name)) unlisted.insert(node->name);
  }
  Names forgotten;
  for (const auto& pod : view.input.cluster.pods) {
    if (pod->marked() && !pod->finished && !pod->terminating && unlisted.contains(pod->node)) {
      forgotten.insert(pod->node);
    }
  }
  return forgotten;
}

// Our clock may be behind the API server's, and no pod that is there already may seem to have come later.
Time fencing_time(const FencedNode& fenced, Time now) {
  for (const Pod* pod : fenced.pods) now = std::max(now, pod->bound_at);
  return now;
}

void plan_fences(const ClusterView& view, const Names& forgotten, RoundPlan& plan) {
  const PlanInput& input = view.input;
  std::vector<std::string> guarded;
  for (const auto& [name, fenced] : view.fenced_nodes) {
    guarded.push_back(name);
    if (fenced.node == nullptr) continue;
    ++plan.fenced_nodes;
    if (fenced.node->fence() != fenced.fence || fenced.node->labels != fenced.labels ||
        !fenced.node->fenced_at) {
      plan.writes.push_back(
          fence_node(*fenced.node, fenced.fence, fenced.labels, fencing_time(fenced, input.now)));
    }
  }
  for (const Node* node : view.outside) {
    if (forgotten.contains(node->name)) {
      guarded.push_back(node->name);
    } else if (!node->fence().empty() || node->fenced_at) {
      plan.writes.push_back(unfence_node(*node));
    }
    const FleetIsland* island = view.ledger.island_of(node->name);
    if (island != nullptr && input.scope.fences(island->name)) {
      plan.warnings.push_back(fmt::format("{} is not fenced: {}", node->name, diagnose(node, *island).fault));
    }
  }
  for (KubeStep& list : list_fenced_nodes(input.scope, view.ledger, guarded)) {
    plan.writes.push_back(std::move(list));
  }
  for (const std::string& name : input.scope.islands) {
    if (name != kEveryIsland && std::ranges::count(view.ledger.islands, name, &FleetIsland::name) == 0) {
      plan.warnings.push_back(fmt::format("--fence names {}, which is not an island of the fleet", name));
    }
  }
}

// The ledger takes a member with no slots for empty, so a node joins only once its pods have slots.
bool may_join(const ClusterView& view, const FencedNode& fenced) {
  return fenced.health == Health::well && !fenced.node->fence().empty() &&
         std::ranges::all_of(fenced.pods, [&](const Pod* pod) {
           return pod->requests.gpus == 0 || view.is_system(*pod) || view.slot_of(*pod) != nullptr;
         });
}

PodRoom larger_of(const PodRoom& a, const PodRoom& b) {
  return {std::max(a.millicpus, b.millicpus), std::max(a.memory_mib, b.memory_mib)};
}

// Zero would mean that we do not know.
constexpr PodRoom kNoRoom{1, 1};

PodRoom measure(const ClusterView& view, const FencedNode& fenced) {
  Resources taken;
  for (const Pod* pod : fenced.pods) {
    if (view.is_system(*pod) || (pod->requests.gpus == 0 && !pod->marked())) taken += pod->requests;
  }
  const Resources& all = fenced.node->allocatable;
  return larger_of(kNoRoom, {all.millicpus - taken.millicpus, (all.memory_bytes - taken.memory_bytes) >> 20});
}

// Told that a node has room for its pods and no more, the ledger moves the idle slots to other nodes. But it
// would first give them the room of interruptible pods, to no purpose.
PodRoom room_in_use(const FencedNode& fenced) {
  PodRoom room;
  for (const PodSlot* slot : fenced.slots) {
    if (slot->interruptible) return fenced.member->room;
    if (slot->pod_uid.empty()) continue;
    room.millicpus += slot->size.millicpus;
    room.memory_mib += slot->size.memory_mib;
  }
  return larger_of(kNoRoom, room);
}

// The ledger keeps a node's last size after it has left the cluster, and never has one that is too small join
// again. So a size that was cut down is put right as soon as no pod runs in a slot. That report goes before
// the release or the drain that lets the node leave.
PodRoom room_with_a_fault(const ClusterView& view, const FencedNode& fenced) {
  const auto runs_in_slot = [&](const Pod* pod) {
    return !pod->node.empty() && view.slot_of(*pod) != nullptr;
  };
  if (std::ranges::any_of(fenced.pods, runs_in_slot)) {
    return fenced.winding_down() ? room_in_use(fenced) : fenced.member->room;
  }
  const bool has_figures = fenced.node != nullptr && fenced.node->allocatable.millicpus > 0;
  return has_figures ? measure(view, fenced) : PodRoom{};
}

// When a node shrinks, the ledger evicts interruptible pods to keep its reserved slots. So it is told only of
// a loss of room that lasts, on a node whose figures can be believed.
PodRoom room_to_report(const ClusterView& view, const FencedNode& fenced, NodeTimers& timers) {
  if (fenced.health != Health::well) return room_with_a_fault(view, fenced);
  const PodRoom measured = measure(view, fenced);
  const auto timer = timers.find(fenced.name);
  if (timer == timers.end()) return measured;
  std::optional<Duration>& smaller_since = timer->second.smaller_since;
  const PodRoom generous = larger_of(measured, fenced.member->room);
  if (fenced.slots.empty() || generous == measured) {
    smaller_since.reset();
    return measured;
  }
  const PlanInput& input = view.input;
  smaller_since = smaller_since.value_or(input.uptime);
  return input.uptime - *smaller_since >= input.node_grace ? measured : generous;
}

// The ledger ends the work of a node that is left out of the report, so none is sent that would leave one
// out.
void plan_membership(const ClusterView& view, Names forgotten, RoundPlan& plan) {
  api::NodeReport members;
  for (const auto& [name, fenced] : view.fenced_nodes) {
    if (fenced.member == nullptr && !may_join(view, fenced)) continue;
    const PodRoom room = room_to_report(view, fenced, plan.timers);
    members.nodes.push_back({name, room.millicpus, room.memory_mib});
    forgotten.erase(name);
  }
  if (forgotten.empty()) {
    plan.members = std::move(members);
  } else {
    plan.warnings.push_back(
        fmt::format("the ledger does not list {}, which runs pods that Berth admitted; until it does or they "
                    "are gone, it is not told which nodes the cluster has",
                    *forgotten.begin()));
  }
}

void plan_handovers(const ClusterView& view, RoundPlan& plan) {
  for (const auto& [name, fenced] : view.fenced_nodes) {
    if (fenced.member == nullptr || !fenced.member->drain_order || view.holds_our_pods(fenced)) continue;
    if (fenced.node != nullptr && fenced.node->fence() != fenced.fence) continue;
    plan.drained_nodes.push_back({name, *fenced.member->drain_order});
  }
}

}  // namespace

void plan_nodes(const ClusterView& view, RoundPlan& plan) {
  const Names forgotten = forgotten_nodes(view);
  plan_fences(view, forgotten, plan);
  plan_membership(view, forgotten, plan);
  plan_handovers(view, plan);
}

}  // namespace berth::kube
