#pragma once

#include "api/cluster.h"
#include "server/rest/route.h"
#include "service/clusters/cluster_nodes.h"

namespace berth::server::rest {

api::Slot view_slot(const ledger::State& state, const ledger::PodSlot& slot);

// Everything that the controller must enforce, as it was at one instant.
ApiResult<Encoded<api::ClusterState>> read_cluster_state(Reader& reader, const std::string& name);

}  // namespace berth::server::rest
