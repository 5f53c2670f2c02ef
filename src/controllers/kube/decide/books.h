#pragma once

// What the server's ledger says of one cluster: ClusterState in docs/openapi.yaml.

#include "controllers/kube/decide/objects.h"

namespace berth::kube {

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

enum class Use : std::uint8_t { none, machine, whole_node, slots };

// What a node has for slots, or a slot takes of it. Zero is unknown.
struct Room {
  std::int64_t millicpus = 0;
  std::int64_t memory_mib = 0;

  bool operator==(const Room&) const = default;
};

struct Member {
  bool failed = false;
  bool failed_by_cluster = false;
  bool maintenance = false;
  std::optional<std::int64_t> drain_order;

  Use use = Use::none;
  bool arriving = false;  // its driver is still making it join
  bool running = false;
  std::string reservation;
  Names namespaces;
  Deadline deadline;
  Room room;  // as last reported

  // Whether the ledger has given it to this cluster's pods, or wants it back from them.
  bool held() const { return use == Use::whole_node || use == Use::slots || drain_order; }
};

struct Slot {
  std::string id;
  std::string account;
  std::string reservation;  // empty for an unreserved pod
  std::string node;
  bool ready = false;
  std::string pod_uid;  // empty while idle
  std::string pod_namespace;
  std::string pod_name;
  Deadline deadline;
  Room size;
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
};

struct Books {
  Time time{};  // the server's, which runs every timetable
  std::string account;
  Labels grants;
  std::vector<FleetIsland> islands;
  std::map<std::string, std::size_t, std::less<>> island_index;  // by node, for the whole fleet
  std::map<std::string, Member, std::less<>> members;
  std::map<std::string, Slot, std::less<>> slots;
  std::vector<Reservation> reservations;

  // Null for a node outside the fleet.
  const FleetIsland* island_of(std::string_view node) const;
  const std::string& account_of(std::string_view name_space) const;
};

// Both refuse a reply that lacks a field. It would read as empty, and pods would be deleted on the strength
// of that.
Result<Books> read_books(const Json& state);
Result<Slot> read_slot(const Json& slot);

}  // namespace berth::kube
