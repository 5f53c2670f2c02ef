#pragma once

// The scheduler's rules for selectors and tolerations, and ways to narrow a pod's choice of nodes.

#include "controllers/kube/decide/objects.h"

namespace berth::kube {

// Whether the pod's node selector and required node affinity allow the node.
bool selects(const Constraints& constraints, const std::string& node, const Labels& labels);

// A null selector matches nothing, and an empty one everything.
bool matches_selector(json::View selector, const Labels& labels);

bool tolerates(const Constraints& constraints, const Taint& taint);

// Whether it tolerates the fence of any node.
bool tolerates_a_fence(const Constraints& constraints);

// Whether its affinity keeps it off every fenced node.
bool is_confined(const Constraints& constraints);

// Each gives the pod's affinity, ready for a merge patch, with one more requirement in every term. The API
// server lets a gated pod's terms be narrowed, but not added to.
json::Value pinned_to(const Constraints& constraints, const std::string& node);
json::Value limited_to(const Constraints& constraints, const std::vector<std::string>& reservations);
json::Value confined(const Constraints& constraints);

// The pod's tolerations, and one for each of these fences.
json::Array tolerating(const Constraints& constraints, const std::vector<std::string>& fences);

}  // namespace berth::kube
