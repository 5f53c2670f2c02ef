#include "service/clusters/cluster_nodes.h"

#include "base/core/text.h"

namespace berth::service {

// A document of this kind, named after a node, holds the cluster that reported it dead.
constexpr std::string_view kFailedByCluster = "node-failed-by";

const ledger::NodeOrder* drain_order(const ledger::Node& node, const std::string& cluster) {
  if (node.orders.empty() || node.health == ledger::Health::failed) return nullptr;
  const ledger::NodeOrder& order = node.orders.front();
  return order.action == ledger::OrderAction::drain && order.cluster == cluster ? &order : nullptr;
}

std::set<std::string> nodes_joining_or_leaving(const ledger::State& state, const std::string& cluster) {
  std::set<std::string> nodes;
  const auto add = [&](const std::string& name) {
    const auto* node = state.find<ledger::Node>(name);
    if (node == nullptr || node->cluster != cluster) nodes.insert(name);
  };
  for (const auto& [serial, instance] : state.cluster_state(cluster).instances) {
    if (!instance->node.empty()) add(instance->node);
  }
  for (const std::string& name : state.nodes_with_orders()) {
    if (drain_order(state.get<ledger::Node>(name), cluster) != nullptr) add(name);
  }
  return nodes;
}

ledger::Decision<> fail_for_cluster(Work& work, const std::string& cluster, const ledger::Node& node,
                                    const std::string& reason) {
  const ledger::State& state = work.state();
  if (failed_by(work, node, cluster)) return {};
  if (!state.cluster_state(cluster).nodes.contains(node.id) &&
      !nodes_joining_or_leaving(state, cluster).contains(node.id)) {
    return ledger::refuse(ledger::Code::not_found, "There is no node in this cluster named {}.",
                          quote(node.id));
  }
  if (node.health == ledger::Health::failed) return {};
  const auto* holder = state.find<ledger::Instance>(node.instance());
  if (holder != nullptr && holder->cluster() != cluster) {
    return ledger::refuse(ledger::Code::incorrect_state,
                          "{} is in use outside this cluster, so only the operator can fail it.", node.id);
  }
  BERTH_TRY(work.execute(
      ledger::FailNode{node.id, reason.empty() ? "reported dead by the cluster " + cluster : reason}));
  work.put_document(kFailedByCluster, node.id, cluster);
  work.audit(node.id, reason);
  return {};
}

ledger::Decision<> restore_for_cluster(Work& work, const std::string& cluster, const ledger::Node& node) {
  if (!failed_by(work, node, cluster)) return {};
  BERTH_TRY(work.execute(ledger::RestoreNode{node.id}));
  forget_who_failed(work, node.id);
  return {};
}

bool failed_by(Work& work, const ledger::Node& node, const std::string& cluster) {
  return node.health == ledger::Health::failed && work.document(kFailedByCluster, node.id) == cluster;
}

void forget_who_failed(Work& work, const std::string& node) {
  if (work.document(kFailedByCluster, node)) work.erase_document(kFailedByCluster, node);
}

}  // namespace berth::service
