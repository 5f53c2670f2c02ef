#pragma once

// What the server's ledger says of one cluster: api::ClusterState, checked and indexed.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/cluster.h"
#include "base/core/time.h"
#include "base/json/json.h"

namespace berth::controllers {

using Names = std::set<std::string, std::less<>>;

inline constexpr const char* kEveryIsland = "all";  // as a value of --fence

struct Deadline {
  Time warn_at = kForever;
  Time terminate_at = kForever;
};

struct FleetIsland {
  std::string name;
  std::string instance_type;
  std::string model;
  std::int64_t gpus = 0;
};

enum class NodeUse : std::uint8_t { none, machine, whole_node, slots };

// What a node has for slots, or a slot takes of it. Zero is unknown.
struct PodRoom {
  std::int64_t millicpus = 0;
  std::int64_t memory_mib = 0;

  bool operator==(const PodRoom&) const = default;
};

// A node that is in the cluster, joining it or leaving it.
struct MemberNode {
  bool failed = false;
  bool failed_by_cluster = false;
  bool maintenance = false;
  std::optional<std::int64_t> drain_order;

  NodeUse use = NodeUse::none;
  bool arriving = false;  // its driver is still making it join
  bool running = false;
  std::string reservation;
  Names namespaces;
  Deadline deadline;
  PodRoom room;  // as last reported
  std::optional<api::Lease> lease;
  Time known_since = kForever;  // to a Slurm cluster's ledger; jobs from before then were adopted

  // Whether the ledger has given it to this cluster's pods, or wants it back from them.
  bool held() const { return use == NodeUse::whole_node || use == NodeUse::slots || drain_order; }
};

struct PodSlot {
  std::string id;
  std::string account;
  std::string reservation;  // empty for an unreserved pod
  std::string node;
  bool ready = false;
  std::string pod_uid;  // empty while idle
  std::string pod_namespace;
  std::string pod_name;
  Deadline deadline;
  PodRoom size;
  bool interruptible = false;
};

struct Reservation {
  std::string id;
  bool of_pods = false;
  bool active = false;
  std::string model;
  std::int64_t pod_gpus = 0;
  Names namespaces;
  Time start{};
  std::string waiting_for;
  Time warn_at = kForever;
  Time terminate_at = kForever;
  Names nodes;  // on Slurm, those that it has or is to get
};

struct LedgerSnapshot {
  Time time{};  // the server's, which runs every timetable
  std::string account;
  std::map<std::string, std::string> grants;
  std::vector<FleetIsland> islands;
  std::map<std::string, std::size_t, std::less<>> island_index;  // by node, for the whole fleet
  std::map<std::string, MemberNode, std::less<>> members;
  std::map<std::string, PodSlot, std::less<>> slots;
  std::vector<Reservation> reservations;
  api::Scheduler scheduler{};
  Duration turnaround{};

  // Null for a node outside the fleet.
  const FleetIsland* island_of(std::string_view node) const;
  const std::string& account_of(const std::string& name_space) const;
};

// Both refuse a reply with a missing or mistyped field, since work would be ended on the strength of it.
Result<LedgerSnapshot> read_ledger_snapshot(const json::Value& reply);
Result<PodSlot> read_slot(const json::Value& reply);

}  // namespace berth::controllers
