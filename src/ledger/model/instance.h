#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ledger/model/common.h"

namespace berth::ledger {

enum class InstanceState : std::uint8_t { pending, running, stopping, stopped, shutting_down, terminated };
enum class Market : std::uint8_t { on_demand, spot, capacity_block };
enum class Preference : std::uint8_t { open, none, reservations_only };

// An instance's right to a node.
enum class Tenure : std::uint8_t {
  none,           // stopped or terminated
  slot,           // of a reservation
  hold,           // its own
  interruptible,  // until the node is sold
  overdue,        // its time is up, but its node has not been released
};

// Kept, echoed and passed to the node driver. The ledger reads none of it.
struct LaunchDetails {
  std::string image_id;
  std::string key_name;
  std::string public_key;
  std::string user_data;                        // base64
  std::map<std::string, std::string> settings;  // by EC2's request key: SubnetId, SecurityGroupId.1

  bool operator==(const LaunchDetails&) const = default;
};

// Against its owner's own mistakes. It does not keep a node beyond its time.
struct Protection {
  bool from_stop = false;
  bool from_termination = false;

  bool operator==(const Protection&) const = default;
};

// How to reach a machine, as its node's driver has said. Whatever it has not said is empty.
struct Access {
  std::string address;
  int port = 0;
  std::string login;
  std::string note;    // for its user, such as when its data will go
  bool warns = false;  // the driver wants a `warn` order when the machine is given notice

  bool operator==(const Access&) const = default;
};

// What EC2's clients launch, and the only kind of instance that they see.
struct Machine {
  std::string platform;
  std::string tenancy;
  Market market = Market::on_demand;
  Preference preference = Preference::open;
  ReservationId target;  // the reservation that it asks for
  std::string batch_id;  // r-..., shared by one launch
  int launch_index = 0;
  std::string client_token;
  LaunchDetails details;
  Protection protection;
  bool restarting = false;  // pending after a stop, so it has a disk to keep
  Access access;
  std::vector<int> gpus;    // which of its node's, from 0, if it has only a part
  bool unreleased = false;  // the driver failed to release its part, while neighbours ran

  bool operator==(const Machine&) const = default;
};

struct Membership {
  ClusterName cluster;
  bool joined = false;   // by the driver, which must also make it leave
  bool gave_up = false;  // no node could be joined, so it waits for a person

  bool operator==(const Membership&) const = default;
};

// A Slurm queue's right to an unsold node. The instance's hold lasts until `clear_at`, unless that was sold.
struct Lease {
  Time open_until{};  // the queue may start jobs that end by then
  Time clear_at{};    // when every job that Slurm has started, or still may, is gone, turnaround included

  bool operator==(const Lease&) const = default;
};

// A node that is handed to a cluster: a reservation's, or with a lease nobody's.
struct ClusterNode {
  Membership membership;
  std::optional<Lease> lease;
  bool ends_by_itself = false;  // Slurm has ended its jobs on time, so its drain needs no controller

  bool operator==(const ClusterNode&) const = default;
};

// A node that carries slices: a cluster's pods, or with no cluster machines. It belongs to no account.
struct Host {
  Membership membership;
  bool adopted = false;           // its pods ran before the ledger knew of them, so it may stay on a spare
  NodeName awaited_node;          // the node that its slots were sized on, while other work leaves it
  Time forced_out_at = kForever;  // when forced maintenance will take its node

  bool operator==(const Host&) const = default;
};

using Use = std::variant<Machine, ClusterNode, Host>;
enum class Role : std::uint8_t { machine, cluster_node, host };  // names Use's alternatives

// The exclusive use of one whole node or, for a machine of a size, of a slice of one.
struct Instance {
  InstanceId id;
  Serial serial = 0;
  AccountId account;
  Use use;
  InstanceState state = InstanceState::pending;
  std::string reason_code;  // why it last stopped or terminated, in EC2's words: Client.UserInitiatedShutdown
  std::string reason;
  Time launched_at{};
  Time changed_at{};  // when the state last did

  std::string region;
  std::string zone;
  std::string instance_type;
  Tags tags;

  Tenure tenure = Tenure::none;
  std::string island;
  NodeName node;                 // empty while a launch waits for interruptible work to leave
  ReservationId reservation_id;  // whose slot it occupies
  Span hold;                     // its own; for an absorbed instance, from the reservation's end
  Timetable timetable;           // of its slot or dated hold
  bool ends_with_slot = false;
  Time terminate_at = kForever;  // set once it has been given notice
  Time release_due = kForever;
  int nodes_tried = 0;

  Money rate;
  Meter meter;
  int lot = 0;  // of its slot: 0 for the reservation's first, and then those that were added
  SetAside set_aside;
  HostNumber host_number = 0;  // of the host that it is, or is on
  std::string user;            // who launched it, or was handed it
  bool guest = false;          // its slot, if it has one, is in another account's reservation
  Money sublet_rate;           // that it pays the holder, fixed when it took the slot
  std::vector<Payee> lenders;  // whose idle slots it runs in, if it is interruptible
  Activity activity;           // while it is in no slot

  // It must have that use.
  const Machine& machine() const { return std::get<Machine>(use); }
  Machine& machine() { return std::get<Machine>(use); }
  const Host& host() const { return std::get<Host>(use); }
  Host& host() { return std::get<Host>(use); }
  const ClusterNode& cluster_node() const { return std::get<ClusterNode>(use); }
  ClusterNode& cluster_node() { return std::get<ClusterNode>(use); }

  // Whatever its use.
  Role role() const;
  const Membership& membership() const;  // empty for a machine
  Membership& edit_membership();         // it must not be a machine
  const ClusterName& cluster() const { return membership().cluster; }
  bool gave_up() const { return membership().gave_up; }
  bool is_spot() const { return role() == Role::machine && machine().market == Market::spot; }

  bool is_slice() const { return host_number != 0 && role() == Role::machine; }
  bool is_lease() const { return role() == Role::cluster_node && cluster_node().lease.has_value(); }
  const Lease& lease() const { return cluster_node().lease.value(); }  // it must be one
  bool hosts_pods() const { return role() == Role::host && !cluster().empty(); }
  bool hosts_machines() const { return role() == Role::host && cluster().empty(); }
  Site site() const { return {island, host_number}; }

  bool live() const { return state == InstanceState::pending || state == InstanceState::running; }
  bool leaving() const { return state == InstanceState::stopping || state == InstanceState::shutting_down; }
  bool noticed() const { return terminate_at != kForever; }
  bool holds_for_ever() const { return hold.end == kForever; }
  bool operator==(const Instance&) const = default;
};

}  // namespace berth::ledger
