#pragma once

// Clusters, and what their controllers read and report.

#include "api/common.h"

namespace berth::api {

// To account ids, from namespaces or, on Slurm, from user:NAME, group:NAME and account:NAME.
using Grants = std::map<std::string, std::string>;

struct Cluster {
  std::string name;
  // Pays for namespaces granted to nobody. Shown to that account and the operator.
  std::optional<std::string> account_id;
  bool connected = false;
  int nodes = 0;
  Grants grants;
  Scheduler scheduler{};
  // The real time of its controller's last report. Null if there has been none since the server started.
  std::optional<Time> reported_at;
  bool silent = false;  // That report, or else that start, was over two minutes ago.
  static constexpr std::string_view kListKey = "clusters";
  static constexpr std::array kAddedLater{"scheduler", "reported_at", "silent"};
};
BERTH_REPLY(Cluster, name, account_id, connected, nodes, grants, scheduler, reported_at, silent)

struct NewCluster {
  std::string name;
  Omittable<std::string> account;  // Pays for namespaces granted to nobody. By default the operator.
  Omittable<Scheduler> scheduler;  // By default kubernetes.
  static constexpr std::array kRules{required("name")};
};
BERTH_REQUEST(NewCluster, name, account, scheduler)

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

// A Slurm queue's right to a node that is not sold.
struct Lease {
  Time open_until;  // The fence starts here.
  Time held_until;  // The node is sold only from then.
  // When the jobs that were reported will be gone, turnaround included. If that is after `held_until`, the
  // node was sold before they were known, and they are in the way.
  Time clear_at;
};
BERTH_REPLY(Lease, open_until, held_until, clear_at)

struct Holder {
  std::string instance_id;
  HolderRole role{};  // A machine is an EC2 instance and takes no pods.
  InstanceState state{};
  std::optional<std::string> reservation_id;  // Set for a cluster-node that has no lease.
  std::optional<std::string> account_id;
  std::optional<Form> form;
  Names namespaces;  // Those entitled to a cluster-node.
  std::optional<Time> warn_at;
  std::optional<Time> terminate_at;
  std::optional<Lease> lease;
  static constexpr std::array kAddedLater{"lease"};
};
BERTH_REPLY(Holder, instance_id, role, state, reservation_id, account_id, form, namespaces, warn_at,
            terminate_at, lease)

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
  std::optional<Time> known_since;  // On Slurm, its first report. Jobs from before then were adopted.
  static constexpr std::array kAddedLater{"known_since"};
};
BERTH_REPLY(ClusterNode, name, island, instance_type, accelerator, gpus, health, failed_by_cluster,
            maintenance, drain_order, holder, pod_millicpus, pod_memory_mib, known_since)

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
  // On Slurm, those that it has or, before its start, is to get. Fewer than `count` if some cannot be had.
  Names nodes;
  static constexpr std::array kAddedLater{"nodes"};
};
BERTH_REPLY(ClusterReservation, id, account_id, instance_type, form, state, count, delivered, waiting_for,
            namespaces, shape, start, end, warn_at, terminate_at, nodes)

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
  Scheduler scheduler{};
  std::int64_t turnaround_seconds = 0;  // The fleet's: what a node needs between two holders.
  static constexpr std::array kAddedLater{"scheduler", "turnaround_seconds"};
};
BERTH_REPLY(ClusterState, cluster, time, account_id, grants, islands, nodes, slots, reservations, scheduler,
            turnaround_seconds)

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

// A node of a Slurm cluster, which must be fenced already.
struct QueueNode {
  std::string name;
  Time lease_until;  // How far ahead the queue would like it. A past time asks for no lease.
  Time fenced_from;  // No job that Slurm may yet start there ends later. A past time if none can start.
  Omittable<Time> busy_until;  // When the last of its jobs ends, not counting those of bookings.
  static constexpr std::array kRules{required("name"), required("lease_until"), required("fenced_from")};
};
BERTH_REQUEST(QueueNode, name, lease_until, fenced_from, busy_until)

struct QueueBooking {
  std::string id;
  Omittable<Time> ends_at;  // Of its reservation in Slurm, if it has one.
  bool used = false;        // A job has run in it or waits to, or none could. It is then no no-show.
  static constexpr std::array kRules{required("id"), required("used")};
};
BERTH_REQUEST(QueueBooking, id, ends_at, used)

struct QueueReport {
  std::vector<QueueNode> nodes;
  std::vector<QueueBooking> bookings;
  Time watched_since;  // Without a break. A booking that began earlier may have been used unseen.
  static constexpr std::array kRules{required("nodes"), required("bookings"), required("watched_since")};
};
BERTH_REQUEST(QueueReport, nodes, bookings, watched_since)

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
inline constexpr Operation<QueueReport, NodeReportResult> kReportQueue{"PUT", "/v1/clusters/{cluster}/queue",
                                                                       "reportQueue"};
inline constexpr Operation<DrainReport, Empty> kReportDrained{
    "POST", "/v1/clusters/{cluster}/nodes/{node}/drained", "reportDrained"};
inline constexpr Operation<Reason, Empty> kReportDeadNode{"POST", "/v1/clusters/{cluster}/nodes/{node}/fail",
                                                          "reportDeadNode"};
inline constexpr Operation<Empty, Empty> kReportRecoveredNode{
    "POST", "/v1/clusters/{cluster}/nodes/{node}/restore", "reportRecoveredNode"};
inline constexpr Operation<Claim, Slot> kClaimSlot{"POST", "/v1/clusters/{cluster}/slots", "claimSlot"};
inline constexpr Operation<Empty, Empty> kReleaseSlot{"DELETE", "/v1/clusters/{cluster}/slots/{pod_uid}",
                                                      "releaseSlot"};

// What a booking is called in Slurm. The cluster's fences begin in the same way.
inline std::string slurm_reservation_name(const std::string& cluster, const std::string& id) {
  return "berth-" + cluster + "-" + id;
}

}  // namespace berth::api
