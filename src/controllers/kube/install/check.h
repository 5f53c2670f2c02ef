#pragma once

#include <vector>

#include "controllers/common/finding.h"
#include "controllers/kube/cluster/api.h"
#include "controllers/kube/decide/plan.h"

namespace berth::kube {

using controllers::Finding;

// What fencing the islands in scope would break, worst first. Changes nothing.
Result<std::vector<Finding>> check_cluster(Api& api, const LedgerSnapshot& ledger, const Scope& scope);

}  // namespace berth::kube
