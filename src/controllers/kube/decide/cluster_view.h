#pragma once

// The cluster and the ledger, joined node by node, for the parts of a plan.

#include "controllers/kube/decide/plan.h"

namespace berth::kube {

// A node that Berth fences: one of an island in scope, or one that the ledger has handed to this cluster.
struct FencedNode {
  std::string name;
  const FleetIsland* island = nullptr;
  const Node* node = nullptr;          // null if Kubernetes does not have it
  const MemberNode* member = nullptr;  // null until the ledger counts it as this cluster's
  Health health = Health::well;
  std::string fault;
  bool settled = false;          // its health has lasted the grace period, and is not part of a wider outage
  std::string fence;             // the value that its taint should have
  Labels labels;                 // as they should be
  std::vector<const Pod*> pods;  // unfinished, and bound to it or admitted to one of its slots
  std::vector<const PodSlot*> slots;
  Names slot_holders;  // accounts with reserved slots on it

  bool open_as(std::string_view value) const;
  bool takes_slots() const;

  // Whether it goes on running its pods, while what waits for it should go elsewhere.
  bool winding_down() const { return health == Health::unwell && settled; }
};

struct ClusterView {
  explicit ClusterView(const PlanInput& from);

  const FencedNode* fenced(std::string_view name) const;
  const PodSlot* slot_of(const Pod& pod) const;

  // Whether the pod belongs to the node rather than to a tenant.
  bool is_system(const Pod& pod) const;

  // Whether the node carries a pod that Berth has let in, or adopted.
  bool holds_our_pods(const FencedNode& fenced) const;

  const PlanInput& input;
  const LedgerSnapshot& ledger;
  std::map<std::string, FencedNode, std::less<>> fenced_nodes;
  std::vector<const Node*> outside;
  std::map<std::string_view, const PodSlot*> claimed;  // by pod uid
};

// Failures and recoveries. It comes first, and sets each node's `settled`.
void plan_health(ClusterView& view, RoundPlan& plan);

// Fences, membership and handovers.
void plan_nodes(const ClusterView& view, RoundPlan& plan);

// Pods that have no node yet.
void plan_admissions(const ClusterView& view, RoundPlan& plan);

// Pods that have one: adoption, timetables, intruders, and the return of their slots.
void plan_occupants(const ClusterView& view, RoundPlan& plan);

// Whether the pod is on one of a reservation's nodes by right.
bool is_entitled(const FencedNode& fenced, const Pod& pod);

}  // namespace berth::kube
