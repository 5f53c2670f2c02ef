#include <algorithm>

#include "base/core/text.h"
#include "controllers/kube/decide/steps.h"
#include "controllers/kube/decide/survey.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// Covers a binding in flight as the fence went up, and clocks that differ.
constexpr Duration kFenceMargin{30};

bool predates_fence(const Site& site, const Pod& pod) {
  return site.node == nullptr || !site.node->fenced_at ||
         pod.bound_at <= *site.node->fenced_at + kFenceMargin;
}

// That the ledger has no record of a pod is no reason to delete it. That it has promised the node away is.
bool is_promised(const Site& site) {
  const Member* member = site.member;
  return member != nullptr && (member->use == Use::whole_node || member->use == Use::machine ||
                               member->maintenance || !site.slot_holders.empty());
}

class Occupants {
 public:
  Occupants(const Survey& survey, Plan& plan) : survey_(survey), plan_(plan) {}

  void review(const Site& site, const Pod& pod) {
    const Slot* slot = survey_.slot_of(pod);
    const bool has_slot = slot != nullptr && slot->node == site.name;
    const bool entitled = is_entitled(site, pod);
    if (!has_slot && !entitled && !pod.marked() && pod.requests.gpus == 0 && predates_fence(site, pod))
      return;

    if (const std::string why = why_node_is_lost(site); !why.empty()) {
      if (has_slot || entitled || pod.marked() || !predates_fence(site, pod)) expel(pod, why);
    } else if (has_slot) {
      follow(pod, slot->deadline, marks_of(*slot));
      if (pod.uncounted_devices) tolerate(pod, "it claims devices that its slot does not count");
    } else if (entitled) {
      const std::string& admitted = value_of(pod.marks, kReservationsMark);
      follow(pod, site.member->deadline,
             {{kReservationsMark, admitted.empty() ? site.member->reservation : admitted}});
      if (!site.member->namespaces.contains(pod.name_space)) {
        tolerate(pod, "its namespace is no longer granted to the holder of " + site.member->reservation);
      }
    } else if (pod.requests.gpus == 0 && is_promised(site)) {
      expel(pod, fmt::format("Its namespace has no reservation on {}", site.name));
    } else if (pod.requests.gpus == 0) {
      tolerate(pod, "only until the node is reserved");
    } else if (slot == nullptr && !pod.terminating) {
      adopt(site, pod);
    }
  }

  void return_slots() {
    std::map<std::string_view, const Pod*> pods;
    for (const auto& pod : survey_.situation.cluster.pods) {
      if (survey_.slot_of(*pod) != nullptr) pods[pod->uid] = pod.get();
    }
    for (const auto& [uid, slot] : survey_.claimed) {
      const Pod* pod = pods[uid];
      if (pod == nullptr) {
        plan_.releases.push_back(release(*slot));
        plan_.releases.back().pod_path =
            Pod{.name_space = slot->pod_namespace, .name = slot->pod_name}.path();
      } else if (pod->finished || (!pod->node.empty() && pod->node != slot->node)) {
        plan_.releases.push_back(release(*slot));
      }
    }
  }

 private:
  static std::string why_node_is_lost(const Site& site) {
    if (site.member == nullptr) return "";
    if (site.member->failed) return fmt::format("Node {} has been taken out of service", site.name);
    if (site.member->drain_order) return fmt::format("Its time on {} is over", site.name);
    return "";
  }

  void tell(const Pod& pod, Tone tone, std::string_view reason, const std::string& message) {
    plan_.events.push_back(event(pod, tone, reason, message, survey_.situation.now));
  }

  void tolerate(const Pod& pod, const std::string& but) {
    plan_.warnings.push_back(
        fmt::format("{}/{} keeps running on {}, but {}", pod.name_space, pod.name, pod.node, but));
  }

  void expel(const Pod& pod, const std::string& why) {
    if (!pod.terminating || pod.grace > kLongestGrace) plan_.writes.push_back(remove(pod));
    if (!pod.terminating)
      plan_.writes.push_back(event(pod, Tone::warning, "Removed", why, survey_.situation.now));
  }

  // From the warning on, a pod is evicted as late as still leaves it its whole grace period.
  void follow(const Pod& pod, const Deadline& deadline, Labels marks) {
    const Time time = survey_.books.time;
    if (time >= deadline.terminate_at) {
      expel(pod, fmt::format("Its time on {} ended at {}", pod.node, format_time(deadline.terminate_at)));
      return;
    }
    if (time >= deadline.warn_at) {
      marks[kDeadlineMark] = format_time(deadline.terminate_at);
      tell(pod, Tone::warning, "Ending",
           fmt::format("Its time on {} ends at {}: save its work", pod.node, marks[kDeadlineMark]));
      if (!pod.terminating && time + pod.grace >= deadline.terminate_at) plan_.writes.push_back(evict(pod));
    }
    if (pod.marks != marks) plan_.writes.push_back(set_marks(pod, marks));
  }

  void adopt(const Site& site, const Pod& pod) {
    const auto refusal = survey_.situation.refusals.find(pod.uid);
    if (refusal == survey_.situation.refusals.end()) {
      plan_.claims.push_back(claim(pod, site.island->model, {"running_on", site.name}, pod.uid));
    } else if (is_promised(site) && (pod.marked() || !predates_fence(site, pod))) {
      expel(pod, fmt::format("It has no slot on {}: {}", site.name, refusal->second));
    } else {
      tolerate(pod, "the ledger did not adopt it: " + refusal->second);
    }
  }

  const Survey& survey_;
  Plan& plan_;
};

}  // namespace

bool is_entitled(const Site& site, const Pod& pod) {
  const Member* member = site.member;
  if (member == nullptr || member->use != Use::whole_node) return false;
  if (member->namespaces.contains(pod.name_space)) {
    return pod.marked() || (pod.requests.gpus > 0 && predates_fence(site, pod));
  }
  // Taking a namespace from an account does not end what it started.
  return pod.marked() &&
         std::ranges::count(split(value_of(pod.marks, kReservationsMark), ','), member->reservation) > 0;
}

void plan_occupants(const Survey& survey, Plan& plan) {
  Occupants occupants(survey, plan);
  occupants.return_slots();
  for (const auto& [name, site] : survey.sites) {
    for (const Pod* pod : site.pods) {
      if (!pod->node.empty() && !survey.is_system(*pod)) occupants.review(site, *pod);
    }
  }
}

}  // namespace berth::kube
