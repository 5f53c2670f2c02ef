#pragma once

#include "base/json/json.h"

namespace berth::kube {

// Answers an AdmissionReview of a new pod. It refuses nothing and looks nothing up, so any replica can
// answer. A pod that needs admission gets the gate; any other that tolerates a fence is confined to unfenced
// nodes.
Result<json::Value> review_admission(json::View review);

}  // namespace berth::kube
