// What a cluster's controller asks and reports.

#include "server/rest/cluster_state.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

ApiResult<ledger::Node> reported_node(const Input& in, const ledger::State& state) {
  if (state.find<ledger::Cluster>(in.path("cluster")) == nullptr)
    return not_found("cluster", in.path("cluster"));
  if (state.island_of_node(in.path("node")) == nullptr) return not_found("node", in.path("node"));
  return state.node(in.path("node"));
}

ApiResult<Encoded<api::ClusterState>> get_state(const Exchange& exchange, api::Empty, Reader& reader) {
  return read_cluster_state(reader, exchange.in.path("cluster"));
}

ApiResult<api::NodeReportResult> report_nodes(const Exchange& exchange, const api::NodeReport& report,
                                              Work& work) {
  ledger::ReportClusterNodes command{exchange.in.path("cluster")};
  for (const api::ReportedNode& node : report.nodes)
    command.nodes.push_back({node.name, node.pod_millicpus, node.pod_memory_mib});
  BERTH_TRY(granted(work.execute(command)));
  const std::set<std::string>& members = work.state().cluster_state(command.cluster).nodes;
  api::NodeReportResult result;
  for (const api::ReportedNode& node : report.nodes) {
    if (!members.contains(node.name)) result.ignored.push_back(node.name);
  }
  result.accepted = static_cast<int>(report.nodes.size() - result.ignored.size());
  return result;
}

ApiResult<api::Empty> report_drained(const Exchange& exchange, const api::DrainReport& report, Work& work) {
  const ledger::Node node = BERTH_TRY(reported_node(exchange.in, work.state()));
  const ledger::NodeOrder* order = service::drain_order(node, exchange.in.path("cluster"));
  if (order != nullptr && std::cmp_equal(order->id, report.order)) {
    BERTH_TRY(granted(work.execute(ledger::ReportOrder{node.id, order->id})));
  }
  return api::Empty();
}

ApiResult<api::Empty> report_dead(const Exchange& exchange, const api::Reason& report, Work& work) {
  const ledger::Node node = BERTH_TRY(reported_node(exchange.in, work.state()));
  BERTH_TRY(granted(service::fail_for_cluster(work, exchange.in.path("cluster"), node, report.reason)));
  return api::Empty();
}

ApiResult<api::Empty> report_recovered(const Exchange& exchange, api::Empty, Work& work) {
  const ledger::Node node = BERTH_TRY(reported_node(exchange.in, work.state()));
  BERTH_TRY(granted(service::restore_for_cluster(work, exchange.in.path("cluster"), node)));
  return api::Empty();
}

ApiResult<api::Slot> claim_slot(const Exchange& exchange, const api::Claim& claim, Work& work) {
  ledger::ClaimSlot command{.cluster = exchange.in.path("cluster"),
                            .pod = {claim.pod.uid, claim.pod.namespace_, claim.pod.name},
                            .shape = to_ledger(claim.shape),
                            .running_on = claim.running_on.value_or(""),
                            .selling = work.clock().selling};
  if (claim.nodes) command.nodes.emplace(claim.nodes->begin(), claim.nodes->end());
  const std::string id = BERTH_TRY(granted(work.execute(command)));
  return view_slot(work.state(), work.state().get<ledger::PodSlot>(id));
}

ApiResult<api::Empty> release_slot(const Exchange& exchange, api::Empty, Work& work) {
  BERTH_TRY(
      granted(work.execute(ledger::ReleaseSlot{exchange.in.path("cluster"), exchange.in.path("pod_uid")})));
  return api::Empty();
}

}  // namespace

Routes controller_routes() {
  return {
      route<api::kGetClusterState, get_state>(Permission::cluster),
      route<api::kReportClusterNodes, report_nodes>(Permission::cluster),
      route<api::kReportDrained, report_drained>(Permission::cluster),
      route<api::kReportDeadNode, report_dead>(Permission::cluster),
      route<api::kReportRecoveredNode, report_recovered>(Permission::cluster),
      route<api::kClaimSlot, claim_slot>(Permission::cluster),
      route<api::kReleaseSlot, release_slot>(Permission::cluster),
  };
}

}  // namespace berth::server::rest
