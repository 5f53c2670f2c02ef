// When a node is reported dead. The ledger then ends its work, so doubt counts in the node's favour.

#include "controllers/kube/decide/cluster_view.h"
#include "controllers/kube/decide/steps.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// Kubernetes holds back its own evictions at the same share of nodes.
constexpr int kOutagePercent = 55;

// A node that we reported dead counts towards an outage for this long, so that one which spreads is seen.
constexpr Duration kRecent = kHour;

// When most nodes fail together, the fault more likely lies in what they share: the network to the control
// plane, a device plugin, a health check. Their work is then still running, and has nowhere better to go.
struct FaultCount {
  int nodes = 0;
  int faulty = 0;
  int silent = 0;

  void add(const FencedNode& fenced) {
    ++nodes;
    faulty += fenced.health != Health::well ? 1 : 0;
    silent += fenced.node == nullptr || !fenced.node->ready ? 1 : 0;
  }
  bool is_outage() const { return faulty > 1 && faulty * 100 >= nodes * kOutagePercent; }
};

class OutageCheck {
 public:
  OutageCheck(const ClusterView& view, const NodeTimers& timers) {
    for (const auto& [name, fenced] : view.fenced_nodes) {
      if (fenced.health != Health::well && !is_recent_fault(fenced, timers, view.input.uptime)) continue;
      cluster_.add(fenced);
      islands_[fenced.island].add(fenced);
    }
  }

  // Why the node's fault is not held against it; empty if it is.
  std::string excuse(const FencedNode& fenced) const {
    const auto said = [](const FaultCount& count, const std::string& where) {
      return fmt::format(
          "{} of {} fenced nodes{} are lost or unwell, so none is reported dead; use `berth admin node fail` "
          "on any that is",
          count.faulty, count.nodes, where);
    };
    // If no node answers, not even a lone one can be told from a fault in the network.
    if (cluster_.is_outage() || cluster_.silent == cluster_.nodes) return said(cluster_, "");
    const FaultCount& island = islands_.at(fenced.island);
    return island.is_outage() ? said(island, " in " + fenced.island->name) : "";
  }

 private:
  static bool is_recent_fault(const FencedNode& fenced, const NodeTimers& timers, Duration uptime) {
    const auto timer = timers.find(fenced.name);
    if (timer == timers.end()) return false;
    return !fenced.member->failed ||
           (fenced.member->failed_by_cluster && uptime - timer->second.since < kRecent);
  }

  FaultCount cluster_;
  std::map<const FleetIsland*, FaultCount> islands_;
};

NodeTimers update_timers(const ClusterView& view) {
  const PlanInput& input = view.input;
  NodeTimers timers;
  for (const auto& [name, fenced] : view.fenced_nodes) {
    const MemberNode* member = fenced.member;
    // Such a node is away on purpose.
    if (member == nullptr || member->arriving || member->maintenance || member->use == NodeUse::machine)
      continue;
    const auto known = input.timers.find(name);
    const bool same = known != input.timers.end() && known->second.health == fenced.health;
    timers.emplace_hint(timers.end(), name, same ? known->second : NodeTimer{fenced.health, input.uptime});
  }
  return timers;
}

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
  plan.timers = update_timers(view);
  const OutageCheck outages(view, plan.timers);
  Names excuses;
  for (auto& [name, timer] : plan.timers) {
    FencedNode& fenced = view.fenced_nodes.at(name);
    const bool suspect = fenced.health != Health::well && !fenced.member->failed;
    if (std::string excuse = suspect ? outages.excuse(fenced) : ""; !excuse.empty()) {
      excuses.insert(std::move(excuse));
      // Nodes come back from an outage one by one, and the last deserve as long as any.
      timer.since = input.uptime;
      continue;
    }
    fenced.settled = input.uptime - timer.since >= input.node_grace;
    if (!fenced.settled) continue;

    if (!suspect) {
      if (fenced.health == Health::well && fenced.member->failed_by_cluster && !view.holds_our_pods(fenced)) {
        plan.recovered_nodes.push_back({name});
      }
    } else if (fenced.health == Health::unwell && view.holds_our_pods(fenced)) {
      wind_down(view, fenced, plan);
    } else {
      plan.dead_nodes.push_back({{name, fenced.fault}, fenced.health});
    }
  }
  plan.warnings.insert(plan.warnings.end(), excuses.begin(), excuses.end());
}

}  // namespace berth::kube
