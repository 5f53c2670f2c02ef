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
bool may_yet_take(const Site& site, const Pod& pod) {
  if (site.health != Health::well) return !site.winding_down();
  return selects(pod.placement, site.name, site.labels) &&
         tolerates(pod.placement, {kFence, site.fence, "NoSchedule"});
}

// What is the same for all the pods of one workload, and costly to work out.
struct Choices {
  bool suits_fenced = false;
  bool suits_outside = false;
  std::vector<const Site*> for_slots;
  Names open_reservations;
};

std::string kind_of(const Pod& pod) {
  const Placement& placement = pod.placement;
  return Json(Json::Array{pod.name_space, pod.model, pod.gpu_resource, pod.requests.gpus,
                          pod.requests.millicpus, pod.requests.memory_bytes, placement.node_selector,
                          placement.node_terms, placement.tolerations, pod.uncounted_devices,
                          Json::Array(pod.extended_resources.begin(), pod.extended_resources.end())})
      .compact();
}

class Admissions {
 public:
  Admissions(const Survey& survey, Plan& plan) : survey_(survey), plan_(plan) {}

  void review(const Pod& pod) {
    const Slot* slot = survey_.slot_of(pod);
    if (!pod.gated() && pod.marked()) {
      review_admitted(pod, slot);
    } else if (slot != nullptr) {
      seat(pod, *slot);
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
    for (const Reservation& reservation : survey_.books.reservations) {
      if (reservation.of_pods && is_for(reservation, pod)) return &reservation;
    }
    return nullptr;
  }

 private:
  void wait(const Pod& pod, const std::string& why) {
    ++plan_.waiting_pods;
    plan_.events.push_back(event(pod, Tone::warning, "WaitingForCapacity", why, survey_.situation.now));
  }

  const Choices& choices_for(const Pod& pod, const std::string& kind) {
    const auto [entry, is_new] = choices_.try_emplace(kind);
    Choices& choices = entry->second;
    if (!is_new) return choices;
    for (const auto& [name, site] : survey_.sites) {
      if (!suits(pod, site)) continue;
      choices.suits_fenced = true;
      if (repels(*site.node, pod)) continue;
      if (site.takes_slots() && stays_in_slot(pod, *site.node)) choices.for_slots.push_back(&site);
      if (site.member != nullptr && site.open_as(site.member->reservation)) {
        choices.open_reservations.insert(site.member->reservation);
      }
    }
    choices.suits_outside = std::ranges::any_of(survey_.outside, [&](const Node* node) {
      const FleetIsland* island = survey_.books.island_of(node->name);
      return (pod.model.empty() || island == nullptr || same_model(pod.model, island->model)) &&
             pod.requests.fits_in(node->allocatable) && suits(pod, *node, node->labels);
    });
    return choices;
  }

  // Its affinity can no longer change, so a pod whose place has gone is deleted for its owner to make anew.
  void review_admitted(const Pod& pod, const Slot* slot) {
    bool has_place = false;
    if (pod.marks.contains(kSlotMark)) {
      const Site* site = slot != nullptr ? survey_.site(slot->node) : nullptr;
      has_place =
          site != nullptr && may_yet_take(*site, pod) && survey_.books.time < slot->deadline.terminate_at;
    } else {
      const std::vector<std::string_view> ids = split(value_of(pod.marks, kReservationsMark), ',');
      has_place = std::ranges::any_of(survey_.books.reservations, [&](const Reservation& reservation) {
        return std::ranges::count(ids, reservation.id) > 0 && reservation.namespaces.contains(pod.name_space);
      });
    }
    if (has_place) return;
    plan_.writes.push_back(remove(pod));
    plan_.writes.push_back(event(pod, Tone::warning, "Removed",
                                 "The capacity that it was admitted to is gone", survey_.situation.now));
  }

  void seat(const Pod& pod, const Slot& slot) {
    const Site* site = survey_.site(slot.node);
    const bool is_wrong_node =
        site != nullptr && site->node != nullptr &&
        (site->winding_down() || !suits(pod, *site) || !stays_in_slot(pod, *site->node));
    if (survey_.books.time >= slot.deadline.terminate_at || is_wrong_node) {
      plan_.releases.push_back(release(slot));
    } else if (site == nullptr || !slot.ready || !site->takes_slots()) {
      wait(pod, fmt::format("It holds slot {}, whose node is not ready yet", slot.id));
    } else if (!has_room(*site, pod)) {
      wait(pod, fmt::format("It holds slot {}, and other pods have yet to leave {}", slot.id, slot.node));
    } else {
      plan_.writes.push_back(admit(pod, marks_of(slot), {site->fence}, pinned_to(pod.placement, slot.node)));
      const std::string what =
          slot.reservation.empty() ? "unreserved capacity" : "a slot of " + slot.reservation;
      plan_.events.push_back(event(pod, Tone::normal, "Admitted",
                                   fmt::format("It has {} on {}", what, slot.node), survey_.situation.now));
    }
  }

  void find_slot(const Pod& pod) {
    std::string kind = kind_of(pod);
    const Choices& choices = choices_for(pod, kind);
    const Reservation* reservation = pod_reservation_for(pod);
    if (pod.requests.gpus == 0 || (!choices.suits_fenced && reservation == nullptr)) {
      if (pod.gated()) plan_.writes.push_back(pass_outside(pod));
      return;
    }
    std::vector<const Site*> sites = choices.for_slots;
    if (minds_neighbours(pod)) {
      drop_clashes(survey_, pod, sites);
      kind = pod.uid;
    }

    std::string why =
        pod.uncounted_devices
            ? "it claims devices that a slot cannot count, so it needs whole nodes or unfenced ones"
            : "no node that suits it is open to it";
    if (survey_.situation.refusals.contains(kind)) {
      why = value_of(survey_.situation.refusals, kind);
    } else if (!sites.empty()) {
      ask_ledger(pod, sites, std::move(kind));
      return;
    }
    if (reservation != nullptr && !reservation->active) {
      why = fmt::format("{} starts at {}", reservation->id, format_time(reservation->start));
    }
    // Outside, a pod that tolerates fences would be confined for good, and so lose its reservation.
    const bool may_leave = reservation == nullptr || !tolerates_a_fence(pod.placement);
    if (pod.gated() && may_leave && (choices.suits_outside || survey_.situation.scope.overflow)) {
      plan_.writes.push_back(pass_outside(pod));
    } else {
      wait(pod, "No slot for it: " + why);
    }
  }

  void ask_ledger(const Pod& pod, const std::vector<const Site*>& sites, std::string kind) {
    // The next such pod must see where this one went.
    if (claims_ >= kClaimsPerRound || (minds_neighbours(pod) && std::exchange(placed_a_neighbour_, true)))
      return;
    ++claims_;
    std::vector<std::string> names;
    names.reserve(sites.size());
    for (const Site* site : sites) names.push_back(site->name);
    const std::string& model = pod.model.empty() ? pod.model : sites.front()->island->model;
    plan_.claims.push_back(claim(pod, model, {"nodes", names}, std::move(kind)));
  }

  // The scheduler picks among the nodes, so the pod's own affinity holds in full.
  void admit_to_nodes(const Pod& pod) {
    const Choices& choices = choices_for(pod, kind_of(pod));
    std::vector<std::string> ids;
    std::string why;
    bool open = false;
    bool has_any = false;
    for (const Reservation& reservation : survey_.books.reservations) {
      if (reservation.of_pods) continue;
      has_any = has_any || reservation.namespaces.contains(pod.name_space);
      if (!is_for(reservation, pod)) continue;
      ids.push_back(reservation.id);
      open = open || choices.open_reservations.contains(reservation.id);
      why += (why.empty() ? "" : "; ") + why_closed(reservation);
    }
    const std::string& named = value_of(pod.labels, kReservationLabel);
    if (open) {
      const std::string list = join(ids, ",");
      plan_.writes.push_back(admit(pod, {{kReservationsMark, list}}, ids, limited_to(pod.placement, ids)));
      plan_.events.push_back(
          event(pod, Tone::normal, "Admitted", "It may use the nodes of " + list, survey_.situation.now));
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

  const Survey& survey_;
  Plan& plan_;
  std::map<std::string, Choices> choices_;
  int claims_ = 0;
  bool placed_a_neighbour_ = false;
};

}  // namespace

void plan_admissions(const Survey& survey, Plan& plan) {
  Admissions admissions(survey, plan);
  // Reserved pods first, then by priority and age.
  std::vector<std::tuple<bool, std::int64_t, Time, std::string_view, const Pod*>> queue;
  for (const auto& pod : survey.situation.cluster.pods) {
    if (!pod->node.empty() || pod->finished || pod->terminating || survey.is_system(*pod)) continue;
    queue.emplace_back(admissions.pod_reservation_for(*pod) == nullptr, -pod->priority, pod->created_at,
                       pod->name, pod.get());
  }
  std::ranges::sort(queue);
  for (const auto& entry : queue) admissions.review(*std::get<const Pod*>(entry));
}

Plan plan_without_ledger(const Scope& scope, const Snapshot& cluster, Time now) {
  Plan result;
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
      result.events.push_back(
          event(*pod, Tone::warning, "WaitingForCapacity", "The Berth server cannot be asked for now", now));
    }
  }
  return result;
}

}  // namespace berth::kube
