#pragma once

#include "server/rest/route.h"

namespace berth::server::rest {

// A document of this kind, named after a node, holds the cluster that reported it dead. Only that cluster may
// bring it back: a healthy kubelet says nothing about why the operator took a node out.
inline constexpr std::string_view kFailedByCluster = "node-failed-by";

bool failed_by(Work& work, const ledger::Node& node, const std::string& cluster);
void forget_who_failed(Work& work, const std::string& node);

// The order that the cluster's controller should be carrying out on the node, if any.
const ledger::Order* drain_order(const ledger::Node& node, const std::string& cluster);

// In the cluster, joining it or leaving it.
std::set<std::string> nodes_of(const ledger::State& state, const std::string& cluster);

Json view_slot(const ledger::State& state, const ledger::Slot& slot);

// Everything that the controller must enforce, as it was at one instant.
ApiResult<service::Reply> read_cluster_state(Reader& reader, const std::string& name);

}  // namespace berth::server::rest
