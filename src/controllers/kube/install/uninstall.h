#pragma once

#include <functional>
#include <string>

#include "controllers/common/ledger_client.h"
#include "controllers/kube/cluster/api.h"

namespace berth::kube {

using Progress = std::function<void(const std::string& what_was_done)>;

// Removes what the manifests made, but for the namespace, and every fence, label, gate and mark. Deletes no
// tenant's pod, and is safe to repeat.
Result<> uninstall(Api& api, const std::string& name_space, const Progress& say);

// Tells the ledger that the cluster has no pods and no nodes, so that it bills and sells nothing more there.
Result<> vacate_cluster(const controllers::LedgerClient& ledger, const Progress& say);

}  // namespace berth::kube
