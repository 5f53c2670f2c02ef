#pragma once

// The steps that plans are made of. Every patch names the version that it was decided on.

#include "controllers/kube/decide/plan.h"

namespace berth::kube {

// Gives the node this fence and, of Berth's labels, those in `labels`.
KubeStep fence_node(const Node& node, const std::string& fence, const Labels& labels, Time now);
KubeStep unfence_node(const Node& node);

// For the admission policies, which guard exactly these nodes.
std::vector<KubeStep> list_fenced_nodes(const Scope& scope, const LedgerSnapshot& ledger,
                                        const std::vector<std::string>& nodes);

// Lets the pod past the gate and these fences, to the nodes that `affinity` allows.
KubeStep admit(const Pod& pod, const Labels& marks, const std::vector<std::string>& fences,
               const json::Value& affinity);

// Lets the pod past the gate, to nodes that are not fenced.
KubeStep pass_outside(const Pod& pod);

// Takes the gate and every mark off the pod.
KubeStep forget(const Pod& pod);

KubeStep set_marks(const Pod& pod, const Labels& marks);
Labels marks_of(const PodSlot& slot);

// Honours disruption budgets and the pod's grace period.
KubeStep evict(const Pod& pod);

// Ignores budgets, and waits at most kLongestGrace.
inline constexpr Duration kLongestGrace{30};
KubeStep remove(const Pod& pod);

enum class EventType : std::uint8_t { normal, warning };
KubeStep event(const Pod& pod, EventType type, std::string_view reason, const std::string& message, Time now);

// For the ledger. The caller says where: its `nodes`, or its `running_on`.
api::Claim claim_for(const Pod& pod, const std::string& model);

}  // namespace berth::kube
