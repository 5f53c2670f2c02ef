#include <algorithm>
#include <tuple>

#include "base/core/text.h"
#include "controllers/kube/decide/fit.h"
#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/decide/steps.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// Keeps a round short, so that a flood of pods never delays a reserved one for long.
constexpr int kClaimsPerRound = 16;

// Another controller's gate goes first: Kueue may hold a pod for days, and adds selectors as it lets go.
bool is_our_turn(const Pod& pod) {
  return pod.gated() && pod.gates.size() == 1;
}

// A pod from before Berth, or one that was passed to unfenced nodes and found them full.
bool is_stranded(const Pod& pod) {
  return pod.gates.empty() && pod.unschedulable && pod.needs_admission() && !pod.marked();
}

bool is_for(const Reservation& reservation, const Pod& pod) {
  const std::string& named = value_of(pod.labels, kReservationLabel);
  return reservation.namespaces.contains(pod.name_space) && (named.empty() || named == reservation.id) &&
         (pod.model.empty() || same_model(pod.model, reservation.model)) &&
         (!reservation.of_pods || reservation.pod_gpus == pod.requests.gpus);
}

// A node with a fault is closed, and may have lost its labels, but both can pass.
bool may_yet_take(const FencedNode& fenced, const Pod& pod) {
  if (fenced.health != Health::well) return !fenced.winding_down();
  return selects(pod.constraints, fenced.name, fenced.labels) &&
         tolerates(pod.constraints, {kFence, fenced.fence, "NoSchedule"});
}

// What is the same for all the pods of one workload, and costly to work out.
struct Candidates {
  bool suits_fenced = false;
  bool suits_outside = false;
  std::vector<const FencedNode*> for_slots;
  Names open_reservations;
};

std::string claim_group(const Pod& pod) {
  const Constraints& constraints = pod.constraints;
  return json::compact(json::Array{
      pod.name_space, pod.model, pod.gpu_resource, pod.requests.gpus, pod.requests.millicpus,
      pod.requests.memory_bytes, constraints.node_selector, constraints.node_terms, constraints.tolerations,
      pod.uncounted_devices, json::Array(pod.extended_resources.begin(), pod.extended_resources.end())});
}

class Admissions {
 public:
  Admissions(const ClusterView& view, RoundPlan& plan) : view_(view), plan_(plan) {}

  void review(const Pod& pod) {
    const PodSlot* slot = view_.slot_of(pod);
    if (!pod.gated() && pod.marked()) {
      review_admitted(pod, slot);
    } else if (slot != nullptr) {
      admit_to_slot(pod, *slot);
    } else if (is_our_turn(pod) || is_stranded(pod)) {
      if (pod.whole_node) {
        admit_to_nodes(pod);
      } else {
        find_slot(pod);
      }
    }
  }

  const Reservation* pod_reservation_for(const Pod& pod) const {
    if (pod.uncounted_devices) return nullptr;
    for (const Reservation& reservation : view_.ledger.reservations) {
      if (reservation.of_pods && is_for(reservation, pod)) return &reservation;
    }
    return nullptr;
  }

 private:
  void wait(const Pod& pod, const std::string& why) {
    ++plan_.waiting_pods;
    plan_.events.push_back(event(pod, EventType::warning, "WaitingForCapacity", why, view_.input.now));
  }

  const Candidates& candidates_for(const Pod& pod, const std::string& group) {
    const auto [entry, is_new] = candidates_.try_emplace(group);
    Candidates& candidates = entry->second;
    if (!is_new) return candidates;
    for (const auto& [name, fenced] : view_.fenced_nodes) {
      if (!suits(pod, fenced)) continue;
      candidates.suits_fenced = true;
      if (repels(*fenced.node, pod)) continue;
      if (fenced.takes_slots() && stays_in_slot(pod, *fenced.node)) candidates.for_slots.push_back(&fenced);
      if (fenced.member != nullptr && fenced.open_as(fenced.member->reservation)) {
        candidates.open_reservations.insert(fenced.member->reservation);
      }
    }
    candidates.suits_outside = std::ranges::any_of(view_.outside, [&](const Node* node) {
      const FleetIsland* island = view_.ledger.island_of(node->name);
      return (pod.model.empty() || island == nullptr || same_model(pod.model, island->model)) &&
             pod.requests.fits_in(node->allocatable) && suits(pod, *node, node->labels);
    });
    return candidates;
  }

  // Its affinity can no longer change, so a pod whose place has gone is deleted for its owner to make anew.
  void review_admitted(const Pod& pod, const PodSlot* slot) {
    bool has_place = false;
    if (pod.marks.contains(kSlotMark)) {
      const FencedNode* fenced = slot != nullptr ? view_.fenced(slot->node) : nullptr;
      has_place =
          fenced != nullptr && may_yet_take(*fenced, pod) && view_.ledger.time < slot->deadline.terminate_at;
    } else {
      const std::vector<std::string_view> ids = split(value_of(pod.marks, kReservationsMark), ',');
      has_place = std::ranges::any_of(view_.ledger.reservations, [&](const Reservation& reservation) {
        return std::ranges::count(ids, reservation.id) > 0 && reservation.namespaces.contains(pod.name_space);
      });
    }
    if (has_place) return;
    plan_.writes.push_back(remove(pod));
    plan_.writes.push_back(event(pod, EventType::warning, "Removed",
                                 "The capacity that it was admitted to is gone", view_.input.now));
  }

  void admit_to_slot(const Pod& pod, const PodSlot& slot) {
    const FencedNode* fenced = view_.fenced(slot.node);
    const bool is_wrong_node =
        fenced != nullptr && fenced->node != nullptr &&
        (fenced->winding_down() || !suits(pod, *fenced) || !stays_in_slot(pod, *fenced->node));
    if (view_.ledger.time >= slot.deadline.terminate_at || is_wrong_node) {
      plan_.releases.push_back({{slot}});
    } else if (fenced == nullptr || !slot.ready || !fenced->takes_slots()) {
      wait(pod, fmt::format("It holds slot {}, whose node is not ready yet", slot.id));
    } else if (!has_room(*fenced, pod)) {
      wait(pod, fmt::format("It holds slot {}, and other pods have yet to leave {}", slot.id, slot.node));
    } else {
      plan_.writes.push_back(
          admit(pod, marks_of(slot), {fenced->fence}, pinned_to(pod.constraints, slot.node)));
      const std::string what =
          slot.reservation.empty() ? "unreserved capacity" : "a slot of " + slot.reservation;
      plan_.events.push_back(event(pod, EventType::normal, "Admitted",
                                   fmt::format("It has {} on {}", what, slot.node), view_.input.now));
    }
  }

  void find_slot(const Pod& pod) {
    std::string group = claim_group(pod);
    const Candidates& candidates = candidates_for(pod, group);
    const Reservation* reservation = pod_reservation_for(pod);
    if (pod.requests.gpus == 0 || (!candidates.suits_fenced && reservation == nullptr)) {
      if (pod.gated()) plan_.writes.push_back(pass_outside(pod));
      return;
    }
    std::vector<const FencedNode*> nodes = candidates.for_slots;
    if (minds_neighbours(pod)) {
      drop_clashes(view_, pod, nodes);
      group = pod.uid;
    }

    std::string why =
        pod.uncounted_devices
            ? "it claims devices that a slot cannot count, so it needs whole nodes or unfenced ones"
            : "no node that suits it is open to it";
    if (view_.input.refusals.contains(group)) {
      why = value_of(view_.input.refusals, group);
    } else if (!nodes.empty()) {
      ask_ledger(pod, nodes, std::move(group));
      return;
    }
    if (reservation != nullptr && !reservation->active) {
      why = fmt::format("{} starts at {}", reservation->id, format_time(reservation->start));
    }
    // Outside, a pod that tolerates fences would be confined for good, and so lose its reservation.
    const bool may_leave = reservation == nullptr || !tolerates_a_fence(pod.constraints);
    if (pod.gated() && may_leave && (candidates.suits_outside || view_.input.scope.overflow)) {
      plan_.writes.push_back(pass_outside(pod));
    } else {
      wait(pod, "No slot for it: " + why);
    }
  }

  void ask_ledger(const Pod& pod, const std::vector<const FencedNode*>& nodes, std::string group) {
    // The next such pod must see where this one went.
    if (claims_ >= kClaimsPerRound || (minds_neighbours(pod) && std::exchange(placed_a_neighbour_, true)))
      return;
    ++claims_;
    api::Claim claim = claim_for(pod, pod.model.empty() ? pod.model : nodes.front()->island->model);
    claim.nodes.emplace();
    for (const FencedNode* fenced : nodes) claim.nodes->push_back(fenced->name);
    plan_.claims.push_back({std::move(group), std::move(claim)});
  }

  // The scheduler picks among the nodes, so the pod's own affinity holds in full.
  void admit_to_nodes(const Pod& pod) {
    const Candidates& candidates = candidates_for(pod, claim_group(pod));
    std::vector<std::string> ids;
    std::string why;
    bool open = false;
    bool has_any = false;
    for (const Reservation& reservation : view_.ledger.reservations) {
      if (reservation.of_pods) continue;
      has_any = has_any || reservation.namespaces.contains(pod.name_space);
      if (!is_for(reservation, pod)) continue;
      ids.push_back(reservation.id);
      open = open || candidates.open_reservations.contains(reservation.id);
      why += (why.empty() ? "" : "; ") + why_closed(reservation);
    }
    const std::string& named = value_of(pod.labels, kReservationLabel);
    if (open) {
      const std::string list = join(ids, ",");
      plan_.writes.push_back(admit(pod, {{kReservationsMark, list}}, ids, limited_to(pod.constraints, ids)));
      plan_.events.push_back(
          event(pod, EventType::normal, "Admitted", "It may use the nodes of " + list, view_.input.now));
    } else if (!ids.empty()) {
      wait(pod, why);
    } else if (named.empty() ? has_any : pod_reservation_for(pod) != nullptr) {
      find_slot(pod);  // It is for another model, or names a pod reservation.
    } else {
      wait(pod, fmt::format("Namespace {} has no reservation{} with nodes for it in this cluster",
                            pod.name_space, named.empty() ? "" : " " + named));
    }
  }

  static std::string why_closed(const Reservation& reservation) {
    if (!reservation.active)
      return fmt::format("{} starts at {}", reservation.id, format_time(reservation.start));
    if (!reservation.waiting_for.empty())
      return fmt::format("{}: {}", reservation.id, reservation.waiting_for);
    return fmt::format("{} has no open node that suits it", reservation.id);
  }

  const ClusterView& view_;
  RoundPlan& plan_;
  std::map<std::string, Candidates> candidates_;
  int claims_ = 0;
  bool placed_a_neighbour_ = false;
};

}  // namespace

void plan_admissions(const ClusterView& view, RoundPlan& plan) {
  Admissions admissions(view, plan);
  // Reserved pods first, then by priority and age.
  std::vector<std::tuple<bool, std::int64_t, Time, std::string_view, const Pod*>> queue;
  for (const auto& pod : view.input.cluster.pods) {
    if (!pod->node.empty() || pod->finished || pod->terminating || view.is_system(*pod)) continue;
    queue.emplace_back(admissions.pod_reservation_for(*pod) == nullptr, -pod->priority, pod->created_at,
                       pod->name, pod.get());
  }
  std::ranges::sort(queue);
  for (const auto& entry : queue) admissions.review(*std::get<const Pod*>(entry));
}

RoundPlan plan_without_ledger(const Scope& scope, const ClusterSnapshot& cluster, Time now) {
  RoundPlan result;
  for (const auto& node : cluster.nodes) result.fenced_nodes += node->fence().empty() ? 0 : 1;
  for (const auto& pod : cluster.pods) {
    if (!is_our_turn(*pod) || pod->terminating) continue;
    const auto could_take_it = [&](const std::shared_ptr<const Node>& node) {
      return !node->fence().empty() && suits(*pod, *node, node->labels);
    };
    if (scope.exempt.contains(pod->name_space) ||
        (!pod->whole_node && std::ranges::none_of(cluster.nodes, could_take_it))) {
      result.writes.push_back(pass_outside(*pod));
    } else {
      ++result.waiting_pods;
      result.events.push_back(event(*pod, EventType::warning, "WaitingForCapacity",
                                    "The Berth server cannot be asked for now", now));
    }
  }
  return result;
}

}  // namespace berth::kube
