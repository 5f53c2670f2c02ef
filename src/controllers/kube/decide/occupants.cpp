#include <algorithm>

#include "base/core/text.h"
#include "controllers/kube/decide/cluster_view.h"
#include "controllers/kube/decide/steps.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// Covers a binding in flight as the fence went up, and clocks that differ.
constexpr Duration kFenceMargin{30};

bool predates_fence(const FencedNode& fenced, const Pod& pod) {
  return fenced.node == nullptr || !fenced.node->fenced_at ||
         pod.bound_at <= *fenced.node->fenced_at + kFenceMargin;
}

// That the ledger has no record of a pod is no reason to delete it. That it has promised the node away is.
bool is_promised(const FencedNode& fenced) {
  const MemberNode* member = fenced.member;
  return member != nullptr && (member->use == NodeUse::whole_node || member->use == NodeUse::machine ||
                               member->maintenance || !fenced.slot_holders.empty());
}

class Occupants {
 public:
  Occupants(const ClusterView& view, RoundPlan& plan) : view_(view), plan_(plan) {}

  void review(const FencedNode& fenced, const Pod& pod) {
    const PodSlot* slot = view_.slot_of(pod);
    const bool has_slot = slot != nullptr && slot->node == fenced.name;
    const bool entitled = is_entitled(fenced, pod);
    if (!has_slot && !entitled && !pod.marked() && pod.requests.gpus == 0 && predates_fence(fenced, pod))
      return;

    if (const std::string why = why_node_is_lost(fenced); !why.empty()) {
      if (has_slot || entitled || pod.marked() || !predates_fence(fenced, pod)) expel(pod, why);
    } else if (has_slot) {
      follow(pod, slot->deadline, marks_of(*slot));
      if (pod.uncounted_devices) tolerate(pod, "it claims devices that its slot does not count");
    } else if (entitled) {
      const std::string& admitted = value_of(pod.marks, kReservationsMark);
      follow(pod, fenced.member->deadline,
             {{kReservationsMark, admitted.empty() ? fenced.member->reservation : admitted}});
      if (!fenced.member->namespaces.contains(pod.name_space)) {
        tolerate(pod, "its namespace is no longer granted to the holder of " + fenced.member->reservation);
      }
    } else if (pod.requests.gpus == 0 && is_promised(fenced)) {
      expel(pod, fmt::format("Its namespace has no reservation on {}", fenced.name));
    } else if (pod.requests.gpus == 0) {
      tolerate(pod, "only until the node is reserved");
    } else if (slot == nullptr && !pod.terminating) {
      adopt(fenced, pod);
    }
  }

  void return_slots() {
    std::map<std::string_view, const Pod*> pods;
    for (const auto& pod : view_.input.cluster.pods) {
      if (view_.slot_of(*pod) != nullptr) pods[pod->uid] = pod.get();
    }
    for (const auto& [uid, slot] : view_.claimed) {
      const Pod* pod = pods[uid];
      if (pod == nullptr || pod->finished || (!pod->node.empty() && pod->node != slot->node)) {
        plan_.releases.push_back({.step = {*slot}, .pod_is_missing = pod == nullptr});
      }
    }
  }

 private:
  static std::string why_node_is_lost(const FencedNode& fenced) {
    if (fenced.member == nullptr) return "";
    if (fenced.member->failed) return fmt::format("Node {} has been taken out of service", fenced.name);
    if (fenced.member->drain_order) return fmt::format("Its time on {} is over", fenced.name);
    return "";
  }

  void tolerate(const Pod& pod, const std::string& but) {
    plan_.warnings.push_back(
        fmt::format("{}/{} keeps running on {}, but {}", pod.name_space, pod.name, pod.node, but));
  }

  void expel(const Pod& pod, const std::string& why) {
    if (!pod.terminating || pod.grace > kLongestGrace) plan_.writes.push_back(remove(pod));
    if (!pod.terminating)
      plan_.writes.push_back(event(pod, EventType::warning, "Removed", why, view_.input.now));
  }

  // From the warning on, a pod is evicted as late as still leaves it its whole grace period.
  void follow(const Pod& pod, const Deadline& deadline, Labels marks) {
    const Time time = view_.ledger.time;
    if (time >= deadline.terminate_at) {
      expel(pod, fmt::format("Its time on {} ended at {}", pod.node, format_time(deadline.terminate_at)));
      return;
    }
    if (time >= deadline.warn_at) {
      marks[kDeadlineMark] = format_time(deadline.terminate_at);
      const std::string notice =
          fmt::format("Its time on {} ends at {}: save its work", pod.node, marks[kDeadlineMark]);
      plan_.events.push_back(event(pod, EventType::warning, "Ending", notice, view_.input.now));
      if (!pod.terminating && time + pod.grace >= deadline.terminate_at) plan_.writes.push_back(evict(pod));
    }
    if (pod.marks != marks) plan_.writes.push_back(set_marks(pod, marks));
  }

  void adopt(const FencedNode& fenced, const Pod& pod) {
    const auto refusal = view_.input.refusals.find(pod.uid);
    if (refusal == view_.input.refusals.end()) {
      plan_.claims.push_back({pod.uid, claim_for(pod, fenced.island->model)});
      plan_.claims.back().step.running_on = fenced.name;
    } else if (is_promised(fenced) && (pod.marked() || !predates_fence(fenced, pod))) {
      expel(pod, fmt::format("It has no slot on {}: {}", fenced.name, refusal->second));
    } else {
      tolerate(pod, "the ledger did not adopt it: " + refusal->second);
    }
  }

  const ClusterView& view_;
  RoundPlan& plan_;
};

}  // namespace

bool is_entitled(const FencedNode& fenced, const Pod& pod) {
  const MemberNode* member = fenced.member;
  if (member == nullptr || member->use != NodeUse::whole_node) return false;
  if (member->namespaces.contains(pod.name_space)) {
    return pod.marked() || (pod.requests.gpus > 0 && predates_fence(fenced, pod));
  }
  // Taking a namespace from an account does not end what it started.
  return pod.marked() &&
         std::ranges::count(split(value_of(pod.marks, kReservationsMark), ','), member->reservation) > 0;
}

void plan_occupants(const ClusterView& view, RoundPlan& plan) {
  Occupants occupants(view, plan);
  occupants.return_slots();
  for (const auto& [name, fenced] : view.fenced_nodes) {
    for (const Pod* pod : fenced.pods) {
      if (!pod->node.empty() && !view.is_system(*pod)) occupants.review(fenced, *pod);
    }
  }
}

}  // namespace berth::kube
