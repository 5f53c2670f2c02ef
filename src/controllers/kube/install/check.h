#pragma once

#include <string>
#include <vector>

#include "controllers/kube/cluster/api.h"
#include "controllers/kube/decide/plan.h"

namespace berth::kube {

struct Finding {
  enum class Level : std::uint8_t { blocker, warning, note };

  Level level = Level::note;
  std::string subject;
  std::string message;
};

// What fencing the islands in scope would break, worst first. Changes nothing.
Result<std::vector<Finding>> check_cluster(Api& api, const LedgerSnapshot& ledger, const Scope& scope);

}  // namespace berth::kube
