#pragma once

#include <functional>
#include <string>

#include "controllers/kube/cluster/api.h"
#include "controllers/kube/cluster_ledger.h"

namespace berth::kube {

using Narrator = std::function<void(const std::string& what_was_done)>;

// Removes what the manifests made, but for the namespace, and every fence, label, gate and mark. Deletes no
// tenant's pod, and is safe to repeat.
Result<> uninstall(Api& api, const std::string& name_space, const Narrator& say);

// Tells the ledger that the cluster has no pods and no nodes, so that it bills and sells nothing more there.
Result<> close_books(const ClusterLedger& ledger, const Narrator& say);

}  // namespace berth::kube
