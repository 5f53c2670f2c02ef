#pragma once

// The scheduler's rules for selectors and tolerations, and ways to narrow a pod's choice of nodes.

#include "controllers/kube/decide/objects.h"

namespace berth::kube {

// Whether the pod's node selector and required node affinity allow the node.
bool selects(const Placement& placement, const std::string& node, const Labels& labels);

// A null selector matches nothing, and an empty one everything.
bool matches_selector(const Json& selector, const Labels& labels);

bool tolerates(const Placement& placement, const Taint& taint);

// Whether it tolerates the fence of any node.
bool tolerates_a_fence(const Placement& placement);

// Whether its affinity keeps it off every fenced node.
bool is_confined(const Placement& placement);

// Each gives the pod's affinity, ready for a merge patch, with one more requirement in every term. The API
// server lets a gated pod's terms be narrowed, but not added to.
Json pinned_to(const Placement& placement, const std::string& node);
Json limited_to(const Placement& placement, const std::vector<std::string>& reservations);
Json confined(const Placement& placement);

// The pod's tolerations, and one for each of these fences.
Json::Array tolerating(const Placement& placement, const std::vector<std::string>& fences);

}  // namespace berth::kube
