#include "controllers/kube/decide/survey.h"

#include <algorithm>

#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// A free node and a host of slots have the same fence, so that admitting a pod never waits for a taint.
std::string fence_for(const Site& site, Time ledger_time) {
  const Member* member = site.member;
  // Kubernetes itself taints a node that is not Ready.
  if (site.health != Health::well && site.node != nullptr && site.node->ready) return kClosed;
  if (member == nullptr) return slot_fence(site.name);
  if (member->failed || member->maintenance || member->use == Use::machine) return kClosed;
  if (member->use != Use::whole_node) return slot_fence(site.name);
  const bool open = member->running && !member->drain_order && ledger_time < member->deadline.warn_at;
  return open && !member->reservation.empty() ? member->reservation : kClosed;
}

Labels labels_for(const Site& site) {
  Labels labels = site.node != nullptr ? site.node->labels : Labels{};
  for (const char* key : kNodeLabels) labels.erase(key);
  labels[kIslandLabel] = label_value(site.island->name);
  labels[kModelLabel] = labels[kAcsModelLabel] = label_value(site.island->model);
  const Member* member = site.member;
  if (member != nullptr && member->use == Use::whole_node && !member->failed &&
      !member->reservation.empty()) {
    labels[kReservationLabel] = member->reservation;
    labels[kAcsNodeTypeLabel] = "reserved";
    labels[kAcsZoneLabel] = label_value(site.island->name);
  }
  return labels;
}

std::optional<Site> site_for(const Situation& situation, const std::string& name, const Node* node) {
  Site site{.name = name, .island = situation.books.island_of(name), .node = node};
  if (site.island == nullptr) return std::nullopt;
  const auto member = situation.books.members.find(name);
  if (member != situation.books.members.end()) site.member = &member->second;
  Diagnosis diagnosis = diagnose(node, *site.island);
  site.health = diagnosis.health;
  site.fault = std::move(diagnosis.fault);

  // A node that is not what the fleet says (MIG, a missing driver) is not taken on.
  const bool fit = site.fault.empty() || site.member != nullptr || !node->fence().empty();
  const bool in_scope = node != nullptr && situation.scope.fences(site.island->name) && fit;
  if (!in_scope && (site.member == nullptr || !site.member->held())) return std::nullopt;
  site.fence = fence_for(site, situation.books.time);
  site.labels = labels_for(site);
  return site;
}

}  // namespace

bool Site::open_as(std::string_view value) const {
  return member != nullptr && fault.empty() && !node->cordoned && fence == value && node->fence() == value;
}

bool Site::takes_slots() const {
  return fence.starts_with("slots-") && open_as(fence) && !member->drain_order;
}

Survey::Survey(const Situation& from) : situation(from), books(from.books) {
  for (const auto& node : from.cluster.nodes) {
    if (std::optional<Site> found = site_for(from, node->name, node.get())) {
      sites.emplace(node->name, *std::move(found));
    } else {
      outside.push_back(node.get());
    }
  }
  for (const auto& [name, member] : books.members) {
    if (sites.contains(name) || !member.held()) continue;
    if (std::optional<Site> found = site_for(from, name, nullptr)) sites.emplace(name, *std::move(found));
  }
  for (const auto& [id, slot] : books.slots) {
    if (!slot.pod_uid.empty()) claimed[slot.pod_uid] = &slot;
    const auto host = sites.find(slot.node);
    if (host == sites.end()) continue;
    host->second.slots.push_back(&slot);
    if (!slot.reservation.empty()) host->second.slot_holders.insert(slot.account);
  }
  for (const auto& pod : from.cluster.pods) {
    const Slot* slot = slot_of(*pod);
    const auto host = sites.find(pod->node.empty() && slot != nullptr ? slot->node : pod->node);
    if (host != sites.end() && !pod->finished) host->second.pods.push_back(pod.get());
  }
}

const Site* Survey::site(std::string_view name) const {
  const auto found = sites.find(name);
  return found == sites.end() ? nullptr : &found->second;
}

const Slot* Survey::slot_of(const Pod& pod) const {
  const auto found = claimed.find(pod.uid);
  return found == claimed.end() ? nullptr : found->second;
}

bool Survey::is_system(const Pod& pod) const {
  if (pod.marked() || pod.gated()) return false;
  return situation.scope.exempt.contains(pod.name_space) || (pod.node_agent && pod.requests.gpus == 0);
}

bool Survey::holds_our_pods(const Site& site) const {
  return std::ranges::any_of(site.pods, [&](const Pod* pod) {
    return pod->marked() || slot_of(*pod) != nullptr || is_entitled(site, *pod);
  });
}

Plan plan(const Situation& situation) {
  Survey survey(situation);
  Plan result;
  plan_health(survey, result);
  plan_nodes(survey, result);
  plan_occupants(survey, result);
  plan_admissions(survey, result);
  return result;
}

}  // namespace berth::kube
