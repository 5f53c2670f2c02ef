#pragma once

// The requests that plans are made of. Every patch names the version that it was decided on.

#include "controllers/kube/decide/plan.h"

namespace berth::kube {

// Gives the node this fence and, of Berth's labels, those in `labels`.
Step fence_node(const Node& node, const std::string& fence, const Labels& labels, Time now);
Step unfence_node(const Node& node);

// For the admission policies, which guard exactly these nodes.
std::vector<Step> list_fenced_nodes(const Scope& scope, const Books& books,
                                    const std::vector<std::string>& nodes);

// Lets the pod past the gate and these fences, to the nodes that `affinity` allows.
Step admit(const Pod& pod, const Labels& marks, const std::vector<std::string>& fences, const Json& affinity);

// Lets the pod past the gate, to nodes that are not fenced.
Step pass_outside(const Pod& pod);

// Takes the gate and every mark off the pod.
Step forget(const Pod& pod);

Step set_marks(const Pod& pod, const Labels& marks);
Labels marks_of(const Slot& slot);

// Honours disruption budgets and the pod's grace period.
Step evict(const Pod& pod);

// Ignores budgets, and waits at most kLongestGrace.
inline constexpr Duration kLongestGrace{30};
Step remove(const Pod& pod);

enum class Tone : std::uint8_t { normal, warning };
Step event(const Pod& pod, Tone tone, std::string_view reason, const std::string& message, Time now);

// The rest go to the ledger.

Step report_members(Json::Array members);
Step report_dead(const std::string& node, const std::string& fault);
Step report_back(const std::string& node);
Step report_drained(const std::string& node, std::int64_t order);

// `where` is the claim's `nodes` or its `running_on`.
Claim claim(const Pod& pod, const std::string& model, const Json::Member& where, std::string kind);
Release release(const Slot& slot);

}  // namespace berth::kube
