// Which nodes are reported dead, or well again.

#include "controllers/kube/decide/cluster_view.h"
#include "controllers/kube/decide/steps.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

void wind_down(const ClusterView& view, const FencedNode& fenced, RoundPlan& plan) {
  plan.warnings.push_back(fmt::format("{} takes no new pods, and is replaced when its last has gone: {}",
                                      fenced.name, fenced.fault));
  for (const Pod* pod : fenced.pods) {
    if (pod->node.empty() || !pod->marked()) continue;
    plan.events.push_back(event(
        *pod, EventType::warning, "NodeUnwell",
        fmt::format("Node {} is unwell: {}. Its pods may stay, and it is replaced when the last has gone",
                    fenced.name, fenced.fault),
        view.input.now));
  }
}

}  // namespace

Diagnosis diagnose(const Node* node, const FleetIsland& island) {
  if (node == nullptr) return {Health::lost, "it is not in the cluster"};
  if (!node->ready) return {Health::lost, "it is not Ready"};
  for (const char* label : {kAnomalyLabel, kAcsAnomalyLabel}) {
    if (node->labels.contains(label)) return {Health::lost, fmt::format("it is labelled {}", label)};
  }
  // The count says what the device plugin would hand out next. Pods keep the GPUs that they have.
  if (node->allocatable.gpus != island.gpus) {
    return {Health::unwell,
            fmt::format("it offers {} GPUs where the fleet has {}", node->allocatable.gpus, island.gpus)};
  }
  return {};
}

void plan_health(ClusterView& view, RoundPlan& plan) {
  const PlanInput& input = view.input;
  std::vector<WatchedNode> nodes;
  nodes.reserve(view.fenced_nodes.size());
  for (const auto& [name, fenced] : view.fenced_nodes) {
    nodes.push_back(
        {name, fenced.island, fenced.member, fenced.health, fenced.node == nullptr || !fenced.node->ready});
  }
  HealthWatch watch = watch_health(nodes, input.timers, input.uptime, input.node_grace);
  plan.timers = std::move(watch.timers);
  for (const std::string& name : watch.settled) {
    FencedNode& fenced = view.fenced_nodes.at(name);
    fenced.settled = true;
    if (fenced.health == Health::well || fenced.member->failed) {
      if (fenced.health == Health::well && fenced.member->failed_by_cluster && !view.holds_our_pods(fenced)) {
        plan.recovered_nodes.push_back({name});
      }
    } else if (fenced.health == Health::unwell && view.holds_our_pods(fenced)) {
      wind_down(view, fenced, plan);
    } else {
      plan.dead_nodes.push_back({{name, fenced.fault}, fenced.health});
    }
  }
  plan.warnings.insert(plan.warnings.end(), watch.warnings.begin(), watch.warnings.end());
}

}  // namespace berth::kube
