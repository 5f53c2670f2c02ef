#pragma once

// The operator's islands, nodes, maintenance windows and fleet file.

#include "api/common.h"

namespace berth::api {

// The hold's count and used are nodes, and a shared node counts for whoever holds it longest. Its short_by
// and at_risk are pods, and are given on only one of a reservation's islands.
struct HeldPods {
  int count = 0;  // Pods that have room on this island.
  int used = 0;
  Time held_from;  // When its nodes are first held, which may be before the start.
};
BERTH_REPLY(HeldPods, count, used, held_from)

BERTH_ENUM(HoldKind, reservations, blocks, subscriptions, pods, on_demand, interruptible, maintenance, leases)

struct Hold {
  // Null for an account's unreserved instances or pods, and for a queue's leases, which are counted together.
  std::optional<std::string> id;
  HoldKind kind{};
  std::optional<std::string> account;  // Its name.
  int count = 0;
  int used = 0;
  int short_by = 0;
  int at_risk = 0;
  Time start;
  std::optional<Time> end;
  std::optional<HeldPods> pods;
  int gpus = 0;  // Of all its slots if they are of a size, and its counts are then of slots. Otherwise 0.
  std::optional<std::string> cluster;  // The Slurm cluster whose queue has the leases.
  static constexpr std::array kAddedLater{"gpus", "cluster"};
};
BERTH_REPLY(Hold, id, kind, account, count, used, short_by, at_risk, start, end, pods, gpus, cluster)

struct Island {
  std::string name;
  std::string instance_type;
  std::string region;
  std::string zone;
  int nodes = 0;
  int spares = 0;
  int down = 0;
  int sellable = 0;
  int sold = 0;         // Nodes held now, for customers or for maintenance.
  int maintenance = 0;  // The part of sold that is held for maintenance.
  std::vector<Hold> holds;
  int node_gpus = 0;  // Of each node.
  int leased = 0;     // Nodes held now for a Slurm queue. They are no part of sold.
  static constexpr std::string_view kListKey = "islands";
  static constexpr std::array kAddedLater{"node_gpus", "leased"};
};
BERTH_REPLY(Island, name, instance_type, region, zone, nodes, spares, down, sellable, sold, maintenance,
            holds, node_gpus, leased)

struct IslandQuery {
  std::string island;
};
BERTH_REQUEST(IslandQuery, island)

// An instance that has part of a node.
struct NodeMachine {
  std::string id;
  std::optional<std::string> account;
  std::optional<std::string> reservation_id;
  std::vector<int> gpus;  // Which of the node's, counted from 0.
};
BERTH_REPLY(NodeMachine, id, account, reservation_id, gpus)

struct Node {
  std::string name;
  std::string island;
  std::string instance_type;
  Health health{};
  std::optional<std::string> reason;  // Why it failed or, if it is healthy, which machine was not released.
  std::optional<std::string> cluster;
  std::optional<std::string> occupant;  // An instance, the first of `machines`, or a maintenance window.
  std::optional<std::string> account;
  std::optional<std::string> reservation_id;
  Names orders;                       // What the driver or the cluster has still to do.
  std::vector<NodeMachine> machines;  // Those that share it, oldest first. Empty unless it is shared.
  std::optional<Time> leased_until;   // Set while a Slurm queue has it: when it will be gone.
  static constexpr std::string_view kListKey = "nodes";
  static constexpr std::array kAddedLater{"machines", "leased_until"};
};
BERTH_REPLY(Node, name, island, instance_type, health, reason, cluster, occupant, account, reservation_id,
            orders, machines, leased_until)

struct NodeQuery {
  std::string island;
  Omittable<Health> health;
  int limit = kDefaultPageSize;
  std::string after;
  static constexpr std::array kRules{kPageSizeRule};
};
BERTH_REQUEST(NodeQuery, island, health, limit, after)

struct Maintenance {
  std::string id;
  std::string island;
  State state{};
  int count = 0;
  std::optional<std::string> node;
  std::optional<std::string> reason;
  Time start;
  Time end;
  bool forced = false;
  Names nodes;  // Taken out so far.
  static constexpr std::string_view kListKey = "maintenance";
};
BERTH_REPLY(Maintenance, id, island, state, count, node, reason, start, end, forced, nodes)

using MaintenanceOrDryRun = OrDryRun<Maintenance>;

struct NewMaintenance {
  std::string island;  // Name an island and a count, or a node.
  std::string node;
  std::string reason;
  int count = 0;
  std::optional<Time> start;
  Time end;
  bool force = false;  // Go ahead, and credit the reservations that fall short.
  bool dry_run = false;
  static constexpr std::array kRules{required("end")};
};
BERTH_REQUEST(NewMaintenance, island, node, reason, count, start, end, force, dry_run)

struct FleetFile {
  std::string fleet;
};
BERTH_REPLY(FleetFile, fleet)

struct NewFleet {
  std::string fleet;  // A fleet file's text. Its driver must be the one in force.
  bool dry_run = false;
  static constexpr std::array kRules{required_document("fleet")};
};
BERTH_REQUEST(NewFleet, fleet, dry_run)

struct FleetChange {
  Names changes;  // In words.
  bool dry_run = false;
};
BERTH_REPLY(FleetChange, changes, dry_run)

inline constexpr Operation<IslandQuery, List<Island>> kListIslands{"GET", "/v1/admin/islands", "listIslands"};
inline constexpr Operation<NodeQuery, Page<Node>> kListNodes{"GET", "/v1/admin/nodes", "listNodes"};
inline constexpr Operation<Reason, Node> kFailNode{"POST", "/v1/admin/nodes/{node}/fail", "failNode"};
inline constexpr Operation<Empty, Node> kRestoreNode{"POST", "/v1/admin/nodes/{node}/restore", "restoreNode"};
inline constexpr Operation<Empty, List<Maintenance>> kListMaintenance{"GET", "/v1/admin/maintenance",
                                                                      "listMaintenance"};
inline constexpr Operation<NewMaintenance, MaintenanceOrDryRun> kScheduleMaintenance{
    "POST", "/v1/admin/maintenance", "scheduleMaintenance"};
inline constexpr Operation<Empty, Empty> kCancelMaintenance{"DELETE", "/v1/admin/maintenance/{id}",
                                                            "cancelMaintenance"};
inline constexpr Operation<Empty, FleetFile> kGetFleet{"GET", "/v1/admin/fleet", "getFleet"};
inline constexpr Operation<NewFleet, FleetChange> kApplyFleet{"PUT", "/v1/admin/fleet", "applyFleet"};

}  // namespace berth::api
