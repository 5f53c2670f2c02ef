#pragma once

// Clusters, and what their controllers read and report.

#include "api/common.h"

namespace berth::api {

using Grants = std::map<std::string, std::string>;  // Namespace to account id.

struct Cluster {
  std::string name;
  // Pays for namespaces granted to nobody. Shown to that account and the operator.
  std::optional<std::string> account_id;
  bool connected = false;
  int nodes = 0;
  Grants grants;
  static constexpr std::string_view kListKey = "clusters";
};
BERTH_REPLY(Cluster, name, account_id, connected, nodes, grants)

struct NewCluster {
  std::string name;
  Omittable<std::string> account;  // Pays for namespaces granted to nobody. By default the operator.
  static constexpr std::array kRules{required("name")};
};
BERTH_REQUEST(NewCluster, name, account)

struct NewGrant {
  std::string account;
  static constexpr std::array kRules{required("account")};
};
BERTH_REQUEST(NewGrant, account)

struct ClusterIsland {
  std::string name;
  std::string instance_type;
  std::string region;
  std::string zone;
  std::string accelerator;
  int gpus = 0;
  Names nodes;
};
BERTH_REPLY(ClusterIsland, name, instance_type, region, zone, accelerator, gpus, nodes)

BERTH_ENUM(HolderRole, machine, cluster_node, pod_host)

struct Holder {
  std::string instance_id;
  HolderRole role{};  // A machine is an EC2 instance and takes no pods.
  InstanceState state{};
  std::optional<std::string> reservation_id;  // Set for a cluster-node.
  std::optional<std::string> account_id;
  std::optional<Form> form;
  Names namespaces;  // Those entitled to a cluster-node.
  std::optional<Time> warn_at;
  std::optional<Time> terminate_at;
};
BERTH_REPLY(Holder, instance_id, role, state, reservation_id, account_id, form, namespaces, warn_at,
            terminate_at)

struct ClusterNode {
  std::string name;
  std::string island;
  std::string instance_type;
  std::string accelerator;
  int gpus = 0;
  Health health{};
  bool failed_by_cluster = false;  // Only then can the controller restore it.
  bool maintenance = false;
  std::optional<std::int64_t> drain_order;  // Empty the node, then post this to `drained`.
  std::optional<Holder> holder;
  // As the cluster last reported, or 0. Servers of version 0.1 leave out this and the next.
  Omittable<std::int64_t> pod_millicpus;
  Omittable<std::int64_t> pod_memory_mib;
};
BERTH_REPLY(ClusterNode, name, island, instance_type, accelerator, gpus, health, failed_by_cluster,
            maintenance, drain_order, holder, pod_millicpus, pod_memory_mib)

struct Pod {
  std::string uid;
  std::string namespace_;
  std::string name;
  static constexpr std::array kRules{required("uid"), required("namespace"), required("name")};
};
BERTH_REQUEST(Pod, uid, namespace_, name)

struct Slot {
  std::string id;
  std::string account_id;
  std::optional<std::string> reservation_id;  // Null for an unreserved pod.
  std::optional<std::string> node;            // Null while it has none.
  bool ready = false;                         // Its node is in the cluster and running.
  PodShape shape;
  bool interruptible = false;
  std::optional<Pod> pod;
  std::optional<Time> warn_at;
  std::optional<Time> evict_at;
};
BERTH_REPLY(Slot, id, account_id, reservation_id, node, ready, shape, interruptible, pod, warn_at, evict_at)

struct ClusterReservation {
  std::string id;
  std::string account_id;
  std::string instance_type;
  Form form{};
  State state{};
  int count = 0;  // Its slots, or its nodes for this cluster.
  int delivered = 0;
  std::optional<std::string> waiting_for;
  Names namespaces;
  std::optional<PodShape> shape;
  Time start;
  std::optional<Time> end;
  std::optional<Time> warn_at;
  std::optional<Time> terminate_at;
};
BERTH_REPLY(ClusterReservation, id, account_id, instance_type, form, state, count, delivered, waiting_for,
            namespaces, shape, start, end, warn_at, terminate_at)

struct ClusterState {
  std::string cluster;
  Time time;
  std::string account_id;  // Pays for namespaces granted to nobody.
  Grants grants;
  std::vector<ClusterIsland> islands;  // The whole fleet, so that the controller knows which nodes to report.
  std::vector<ClusterNode> nodes;      // Those in the cluster, or joining or leaving it.
  std::vector<Slot> slots;
  std::vector<ClusterReservation>
      reservations;  // Its pod reservations and associations, scheduled or active.
};
BERTH_REPLY(ClusterState, cluster, time, account_id, grants, islands, nodes, slots, reservations)

// With what is allocatable, less DaemonSets.
struct ReportedNode {
  std::string name;
  std::int64_t pod_millicpus = 0;
  std::int64_t pod_memory_mib = 0;
  static constexpr std::array kRules{required("name"), between("pod_millicpus", 0, kLargestResource),
                                     between("pod_memory_mib", 0, kLargestResource)};
};
BERTH_REQUEST(ReportedNode, name, pod_millicpus, pod_memory_mib)

struct NodeReport {
  std::vector<ReportedNode> nodes;
  static constexpr std::array kRules{required("nodes")};
};
BERTH_REQUEST(NodeReport, nodes)

struct NodeReportResult {
  int accepted = 0;
  Names ignored;  // Not in the fleet, or in another cluster.
};
BERTH_REPLY(NodeReportResult, accepted, ignored)

struct DrainReport {
  std::int64_t order = 0;
  static constexpr std::array kRules{required("order", 0, std::int64_t{1} << 53)};
};
BERTH_REQUEST(DrainReport, order)

struct Claim {
  Pod pod;
  PodShape shape;
  Omittable<Names> nodes;             // Those that the pod's own selectors allow. By default any.
  Omittable<std::string> running_on;  // Adopts a pod that is already on this node.
  static constexpr std::array kRules{required("pod"), required("shape")};
};
BERTH_REQUEST(Claim, pod, shape, nodes, running_on)

inline constexpr Operation<Empty, List<Cluster>> kListClusters{"GET", "/v1/clusters", "listClusters"};
inline constexpr Operation<NewCluster, Cluster> kRegisterCluster{"POST", "/v1/admin/clusters",
                                                                 "registerCluster"};
inline constexpr Operation<NewGrant, Cluster> kGrantNamespace{
    "PUT", "/v1/admin/clusters/{cluster}/grants/{namespace}", "grantNamespace"};
inline constexpr Operation<Empty, Cluster> kRevokeGrant{
    "DELETE", "/v1/admin/clusters/{cluster}/grants/{namespace}", "revokeGrant"};
inline constexpr Operation<Empty, ClusterState> kGetClusterState{"GET", "/v1/clusters/{cluster}/state",
                                                                 "getClusterState"};
inline constexpr Operation<NodeReport, NodeReportResult> kReportClusterNodes{
    "PUT", "/v1/clusters/{cluster}/nodes", "reportClusterNodes"};
inline constexpr Operation<DrainReport, Empty> kReportDrained{
    "POST", "/v1/clusters/{cluster}/nodes/{node}/drained", "reportDrained"};
inline constexpr Operation<Reason, Empty> kReportDeadNode{"POST", "/v1/clusters/{cluster}/nodes/{node}/fail",
                                                          "reportDeadNode"};
inline constexpr Operation<Empty, Empty> kReportRecoveredNode{
    "POST", "/v1/clusters/{cluster}/nodes/{node}/restore", "reportRecoveredNode"};
inline constexpr Operation<Claim, Slot> kClaimSlot{"POST", "/v1/clusters/{cluster}/slots", "claimSlot"};
inline constexpr Operation<Empty, Empty> kReleaseSlot{"DELETE", "/v1/clusters/{cluster}/slots/{pod_uid}",
                                                      "releaseSlot"};

}  // namespace berth::api
