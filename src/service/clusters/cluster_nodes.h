#pragma once

// Which nodes are a cluster's, and which of them it may take out of service and bring back.

#include <set>

#include "service/writer/work.h"

namespace berth::service {

// The order that the cluster's controller should be carrying out on the node, if any.
const ledger::NodeOrder* drain_order(const ledger::Node& node, const std::string& cluster);

// Those that concern the cluster without being its members.
std::set<std::string> nodes_joining_or_leaving(const ledger::State& state, const std::string& cluster);

// A cluster may fail only its own nodes, and none that is in use outside it. It may restore only those that
// it failed: a healthy kubelet says nothing about why the operator took a node out. Both are safe to repeat.
ledger::Decision<> fail_for_cluster(Work& work, const std::string& cluster, const ledger::Node& node,
                                    const std::string& reason);
ledger::Decision<> restore_for_cluster(Work& work, const std::string& cluster, const ledger::Node& node);

bool failed_by(Work& work, const ledger::Node& node, const std::string& cluster);

// For when the operator fails or restores the node, and so takes the matter over.
void forget_who_failed(Work& work, const std::string& node);

}  // namespace berth::service
