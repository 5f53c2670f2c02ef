#pragma once

// The controller's decisions. plan() is pure: it compares the cluster with the ledger and lists the next
// steps. All that it carries from one plan to the next is how long each node has been as it is, so a crash
// only makes it wait longer.

#include <memory>

#include "controllers/common/ledger_step.h"
#include "controllers/common/node_health.h"
#include "controllers/kube/decide/objects.h"

namespace berth::kube {

using namespace controllers;

struct Scope {
  std::string name_space;  // the controller's own
  Names islands;           // to fence
  Names exempt;            // namespaces whose pods are never touched
  Labels schedulers;       // that may bind pods to fenced nodes: by schedulerName, the user that each acts as
  bool overflow = false;   // a pod with no slot goes to the unfenced nodes even if none could take it yet

  bool fences(std::string_view island) const {
    return islands.contains(kEveryIsland) || islands.contains(island);
  }
};

struct ClusterSnapshot {
  std::vector<std::shared_ptr<const Node>> nodes;
  std::vector<std::shared_ptr<const Pod>> pods;
};

struct PlanInput {
  const Scope& scope;
  const ClusterSnapshot& cluster;
  const LedgerSnapshot& ledger;
  const NodeTimers& timers;  // from the last plan
  const Labels& refusals;    // what the ledger has just said to claims, by their `group`
  Duration node_grace{};     // how long a node must stay as it is before the ledger is told
  Time now{};                // only ever written down, since this clock can be wrong, and can jump
  Duration uptime{};         // by a clock that does not jump
};

// One write to Kubernetes. Each is harmless if it is repeated or comes late.
struct KubeStep {
  enum class Kind : std::uint8_t { patch, evict, remove, list_fenced_nodes, event };

  Kind kind = Kind::patch;
  std::string key;      // steps with one key supersede each other
  std::string summary;  // for the log: "admit team/train-0 to gpu-3"
  std::string path;
  json::Value body;

  const char* method() const;
};

struct SlotClaim {
  std::string group;  // claims of one group are refused alike
  api::Claim step;
};

// A watch can lag, so what ends work or frees capacity is first checked against the API server itself.
struct DeadNode {
  FailNode step;
  Health health = Health::lost;  // it must still be so and, if unwell, hold no pod that Berth admitted
};
struct SlotRelease {
  ReleaseSlot step;
  bool pod_is_missing = false;  // then it must really be gone
};

// What one round should do, in the order of execution.
struct RoundPlan {
  std::vector<KubeStep> writes;
  std::vector<DeadNode> dead_nodes;
  std::vector<RestoreNode> recovered_nodes;
  std::optional<api::NodeReport> members;
  std::vector<SlotRelease> releases;
  std::vector<ReportDrained> drained_nodes;  // each must really hold no pod that Berth admitted
  std::vector<SlotClaim> claims;
  std::vector<KubeStep> events;
  std::vector<std::string> warnings;  // for the operator

  NodeTimers timers;  // for the next plan
  int fenced_nodes = 0;
  int waiting_pods = 0;
};

RoundPlan plan(const PlanInput& input);

// While the ledger cannot be asked: lets through only those pods that no fenced node could take.
RoundPlan plan_without_ledger(const Scope& scope, const ClusterSnapshot& cluster, Time now);

// Whether a node can serve as one of its island. Null is a node that is not in the cluster.
Diagnosis diagnose(const Node* node, const FleetIsland& island);

}  // namespace berth::kube
