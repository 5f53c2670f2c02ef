// What a cluster's controller asks and reports.

#include "server/rest/cluster_state.h"
#include "server/rest/lookup.h"

namespace berth::server::rest {
namespace {

ApiResult<const ledger::Cluster*> find_cluster(const Exchange& exchange, const Work& work) {
  const auto* cluster = work.state().find<ledger::Cluster>(exchange.in.text("cluster"));
  if (cluster == nullptr) return not_found("cluster", exchange.in.text("cluster"));
  return cluster;
}

ApiResult<ledger::Node> find_node(const Exchange& exchange, const Work& work) {
  BERTH_TRY(find_cluster(exchange, work));
  const std::string& name = exchange.in.text("node");
  if (work.state().island_of_node(name) == nullptr) return not_found("node", name);
  return work.state().node(name);
}

void get_state(const ExchangePtr& exchange) {
  exchange->read(
      [exchange](Reader& reader) { return read_cluster_state(reader, exchange->in.text("cluster")); });
}

Answer report_nodes(const Exchange& exchange, Work& work) {
  ledger::ReportClusterNodes report{exchange.in.text("cluster")};
  for (const Json& node : exchange.in["nodes"].items()) {
    report.nodes.push_back(
        {node["name"].text(), node["pod_millicpus"].integer(), node["pod_memory_mib"].integer()});
  }
  BERTH_TRY(granted(work.execute(report)));
  const std::set<std::string>& members = work.state().cluster_state(report.cluster).nodes;
  Json::Array ignored;
  for (const auto& node : report.nodes) {
    if (!members.contains(node.name)) ignored.emplace_back(node.name);
  }
  const std::size_t accepted = report.nodes.size() - ignored.size();
  return Json::object({{"accepted", accepted}, {"ignored", std::move(ignored)}});
}

Answer report_drained(const Exchange& exchange, Work& work) {
  const ledger::Node node = BERTH_TRY(find_node(exchange, work));
  const ledger::Order* order = drain_order(node, exchange.in.text("cluster"));
  if (order != nullptr && std::cmp_equal(order->id, exchange.in["order"].integer())) {
    BERTH_TRY(granted(work.execute(ledger::ReportOrder{node.id, order->id})));
  }
  return Json::object();
}

Answer report_dead(const Exchange& exchange, Work& work) {
  const std::string& cluster = exchange.in.text("cluster");
  const ledger::Node node = BERTH_TRY(find_node(exchange, work));
  if (failed_by(work, node, cluster)) return Json::object();
  if (!nodes_of(work.state(), cluster).contains(node.id))
    return not_found("node in this cluster named", node.id);
  if (node.health == ledger::Health::failed) return Json::object();
  const auto* holder = work.state().find<ledger::Instance>(node.occupant);
  if (holder != nullptr && holder->cluster != cluster) {
    return refuse(409, "IncorrectState",
                  "{} is in use outside this cluster, so only the operator can fail it.", node.id);
  }
  const std::string& reason = exchange.in.text("reason");
  BERTH_TRY(granted(work.execute(ledger::FailNode{
      node.id, reason.empty() ? fmt::format("reported dead by the cluster {}", cluster) : reason})));
  work.put_document(kFailedByCluster, node.id, cluster);
  work.audit(node.id, reason);
  return Json::object();
}

Answer report_recovered(const Exchange& exchange, Work& work) {
  const ledger::Node node = BERTH_TRY(find_node(exchange, work));
  if (failed_by(work, node, exchange.in.text("cluster"))) {
    BERTH_TRY(granted(work.execute(ledger::RestoreNode{node.id})));
    forget_who_failed(work, node.id);
  }
  return Json::object();
}

Answer claim_slot(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  const Json& pod = in["pod"];
  ledger::ClaimSlot claim{.cluster = in.text("cluster"),
                          .pod = {pod["uid"].text(), pod["namespace"].text(), pod["name"].text()},
                          .shape = read_shape(in["shape"]),
                          .running_on = in.text("running_on"),
                          .selling = work.clock().selling};
  if (in.has("nodes")) claim.nodes = in.set("nodes");
  const std::string id = BERTH_TRY(granted(work.execute(claim)));
  return view_slot(work.state(), work.state().get<ledger::Slot>(id));
}

Answer release_slot(const Exchange& exchange, Work& work) {
  BERTH_TRY(
      granted(work.execute(ledger::ReleaseSlot{exchange.in.text("cluster"), exchange.in.text("pod_uid")})));
  return Json::object();
}

}  // namespace

Routes controller_routes() {
  using namespace field;
  constexpr std::int64_t kMost = std::int64_t{1} << 53;
  constexpr std::int64_t kLargestNode = 1'000'000'000;
  const Field member = object("", {required(text("name")), integer("pod_millicpus", 0, kLargestNode),
                                   integer("pod_memory_mib", 0, kLargestNode)});
  const Field pod =
      object("pod", {required(text("uid")), required(text("namespace")), required(text("name"))});
  return {
      {"GET", "/v1/clusters/{cluster}/state", "getClusterState", Access::cluster, nullptr, {}, get_state},
      {"PUT",
       "/v1/clusters/{cluster}/nodes",
       "reportClusterNodes",
       Access::cluster,
       report_nodes,
       {required(list("nodes", member))}},
      {"POST",
       "/v1/clusters/{cluster}/nodes/{node}/drained",
       "reportDrained",
       Access::cluster,
       report_drained,
       {required(integer("order", 0, kMost))}},
      {"POST",
       "/v1/clusters/{cluster}/nodes/{node}/fail",
       "reportDeadNode",
       Access::cluster,
       report_dead,
       {text("reason")}},
      {"POST", "/v1/clusters/{cluster}/nodes/{node}/restore", "reportRecoveredNode", Access::cluster,
       report_recovered},
      {"POST",
       "/v1/clusters/{cluster}/slots",
       "claimSlot",
       Access::cluster,
       claim_slot,
       {required(pod), shape_field(), list("nodes"), text("running_on")}},
      {"DELETE", "/v1/clusters/{cluster}/slots/{pod_uid}", "releaseSlot", Access::cluster, release_slot},
  };
}

}  // namespace berth::server::rest
