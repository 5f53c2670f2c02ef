#include "controllers/kube/decide/cluster_view.h"

#include <algorithm>

#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// A free node and a host of slots have the same fence, so that admitting a pod never waits for a taint.
std::string fence_for(const FencedNode& fenced, Time ledger_time) {
  const MemberNode* member = fenced.member;
  // Kubernetes itself taints a node that is not Ready.
  if (fenced.health != Health::well && fenced.node != nullptr && fenced.node->ready) return kClosed;
  if (member == nullptr) return slot_fence(fenced.name);
  if (member->failed || member->maintenance || member->use == NodeUse::machine) return kClosed;
  if (member->use != NodeUse::whole_node) return slot_fence(fenced.name);
  const bool open = member->running && !member->drain_order && ledger_time < member->deadline.warn_at;
  return open && !member->reservation.empty() ? member->reservation : kClosed;
}

Labels labels_for(const FencedNode& fenced) {
  Labels labels = fenced.node != nullptr ? fenced.node->labels : Labels{};
  for (const char* key : kNodeLabels) labels.erase(key);
  labels[kIslandLabel] = label_value(fenced.island->name);
  labels[kModelLabel] = labels[kAcsModelLabel] = label_value(fenced.island->model);
  const MemberNode* member = fenced.member;
  if (member != nullptr && member->use == NodeUse::whole_node && !member->failed &&
      !member->reservation.empty()) {
    labels[kReservationLabel] = member->reservation;
    labels[kAcsNodeTypeLabel] = "reserved";
    labels[kAcsZoneLabel] = label_value(fenced.island->name);
  }
  return labels;
}

std::optional<FencedNode> as_fenced(const PlanInput& input, const std::string& name, const Node* node) {
  FencedNode fenced{.name = name, .island = input.ledger.island_of(name), .node = node};
  if (fenced.island == nullptr) return std::nullopt;
  const auto member = input.ledger.members.find(name);
  if (member != input.ledger.members.end()) fenced.member = &member->second;
  Diagnosis diagnosis = diagnose(node, *fenced.island);
  fenced.health = diagnosis.health;
  fenced.fault = std::move(diagnosis.fault);

  // A node that is not what the fleet says (MIG, a missing driver) is not taken on.
  const bool fit = fenced.fault.empty() || fenced.member != nullptr || !node->fence().empty();
  const bool in_scope = node != nullptr && input.scope.fences(fenced.island->name) && fit;
  if (!in_scope && (fenced.member == nullptr || !fenced.member->held())) return std::nullopt;
  fenced.fence = fence_for(fenced, input.ledger.time);
  fenced.labels = labels_for(fenced);
  return fenced;
}

}  // namespace

bool FencedNode::open_as(std::string_view value) const {
  return member != nullptr && fault.empty() && !node->cordoned && fence == value && node->fence() == value;
}

bool FencedNode::takes_slots() const {
  return fence.starts_with("slots-") && open_as(fence) && !member->drain_order;
}

ClusterView::ClusterView(const PlanInput& from) : input(from), ledger(from.ledger) {
  for (const auto& node : from.cluster.nodes) {
    if (std::optional<FencedNode> found = as_fenced(from, node->name, node.get())) {
      fenced_nodes.emplace(node->name, *std::move(found));
    } else {
      outside.push_back(node.get());
    }
  }
  for (const auto& [name, member] : ledger.members) {
    if (fenced_nodes.contains(name) || !member.held()) continue;
    if (std::optional<FencedNode> found = as_fenced(from, name, nullptr))
      fenced_nodes.emplace(name, *std::move(found));
  }
  for (const auto& [id, slot] : ledger.slots) {
    if (!slot.pod_uid.empty()) claimed[slot.pod_uid] = &slot;
    const auto host = fenced_nodes.find(slot.node);
    if (host == fenced_nodes.end()) continue;
    host->second.slots.push_back(&slot);
    if (!slot.reservation.empty()) host->second.slot_holders.insert(slot.account);
  }
  for (const auto& pod : from.cluster.pods) {
    const PodSlot* slot = slot_of(*pod);
    const auto host = fenced_nodes.find(pod->node.empty() && slot != nullptr ? slot->node : pod->node);
    if (host != fenced_nodes.end() && !pod->finished) host->second.pods.push_back(pod.get());
  }
}

const FencedNode* ClusterView::fenced(std::string_view name) const {
  const auto found = fenced_nodes.find(name);
  return found == fenced_nodes.end() ? nullptr : &found->second;
}

const PodSlot* ClusterView::slot_of(const Pod& pod) const {
  const auto found = claimed.find(pod.uid);
  return found == claimed.end() ? nullptr : found->second;
}

bool ClusterView::is_system(const Pod& pod) const {
  if (pod.marked() || pod.gated()) return false;
  return input.scope.exempt.contains(pod.name_space) || (pod.node_agent && pod.requests.gpus == 0);
}

bool ClusterView::holds_our_pods(const FencedNode& fenced) const {
  return std::ranges::any_of(fenced.pods, [&](const Pod* pod) {
    return pod->marked() || slot_of(*pod) != nullptr || is_entitled(fenced, *pod);
  });
}

RoundPlan plan(const PlanInput& input) {
  ClusterView view(input);
  RoundPlan result;
  plan_health(view, result);
  plan_nodes(view, result);
  plan_occupants(view, result);
  plan_admissions(view, result);
  return result;
}

}  // namespace berth::kube
