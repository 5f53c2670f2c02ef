#pragma once

// Everything that the ledger remembers. Calendars, timers and indexes are derived from these records, so
// storing them is storing the ledger. A time that does not apply is kForever; a name, empty.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/core/fleet.h"
#include "base/core/money.h"
#include "base/core/time.h"

namespace berth::ledger {

// Counts up across everything that the ledger creates, so it orders records by age.
using Serial = std::uint64_t;
using Tags = std::map<std::string, std::string>;

enum class Quota : std::uint8_t {
  instances,  // on-demand instances and the slots of capacity reservations
  block_instances,
  spot_instances,
  subscription_nodes,
  pod_gpus,
};

struct Account {
  std::string id;  // twelve digits
  Serial serial = 0;
  std::string name;
  Time created_at{};
  std::map<Quota, int> quotas;  // absent means none, or for blocks the policy's
  std::set<Form> forms{Form::on_demand, Form::reservations, Form::blocks, Form::pods, Form::subscriptions};
  std::optional<int> requests_per_second;  // absent means the policy's; 0 lifts it

  bool operator==(const Account&) const = default;
};

enum class ChargeKind : std::uint8_t {
  block_fee,
  extension_fee,
  instalment,
  reserved_use,
  reserved_idle,
  on_demand,
  spot,
  pod_use,
  pod_idle,
  credit,  // for slots that could not be delivered
  refund,  // for what the operator cancelled
};

// Where a pod runs, and how much of its node it takes. Empty for anything that takes whole nodes.
struct NodePart {
  std::string zone;
  std::string instance_type;
  int gpus = 0;
  int node_gpus = 0;

  bool operator==(const NodePart&) const = default;
};

struct MeterLine {
  ChargeKind kind{};
  Money rate;            // for one unit, for the time `per`
  bool prepaid = false;  // uses up a fee instead of adding to the bill
  int quantity = 0;
  std::int64_t unit_seconds = 0;  // up to the meter's `since`; kept so that rounding never drifts
  Duration per = kHour;           // for prepaid time, all that its payment bought
  NodePart part;

  bool operator==(const MeterLine&) const = default;
};

// The open interval of a record's usage. It is closed into charges whenever a quantity or a rate changes.
struct Meter {
  Time since{};
  std::vector<MeterLine> lines;
  Tags tags;  // of a pod: its reservation's, during this interval

  bool operator==(const Meter&) const = default;
};

// How something dated ends. Fixed at the sale: a later policy does not change what was promised.
struct Timetable {
  Time warn_at = kForever;
  Time terminate_at = kForever;
  Time held_until = kForever;  // termination plus turnaround, and never before the end

  bool operator==(const Timetable&) const = default;
};

// Marks a record whose timer met a bug in the ledger. What fell due is tried again until it works.
struct SetAside {
  Time since = kForever;
  Time tried_at{};
  std::string reason;

  bool marked() const { return since != kForever; }
  bool operator==(const SetAside&) const = default;
};

enum class ReservationState : std::uint8_t { scheduled, active, expired, cancelled };

// A reservation's hold on one island.
struct Share {
  std::string island;
  int count = 0;
  int used = 0;
  int short_by = 0;  // idle slots that the island cannot deliver now
  int at_risk = 0;   // slots that it could not deliver later, unless nodes come back

  int idle() const { return count - used; }
  bool operator==(const Share&) const = default;
};

// One purchase of time: a block or its extension, a subscription's term or its renewal.
struct Period {
  Span span;
  Money rate;  // per node-hour
  Money fee;
  Time bought_at{};
  int months = 0;           // of a subscription
  std::string offering_id;  // of a block or extension

  bool operator==(const Period&) const = default;
};

// Slots of a capacity or pod reservation that were sold at one price.
struct Lot {
  int count = 0;
  int used = 0;     // by instances
  Money rate;       // per slot-hour
  Money idle_rate;  // the same, but for pods

  bool operator==(const Lot&) const = default;
};

struct Instalment {
  Span month;  // due at its start
  Money amount;
  bool charged = false;

  bool operator==(const Instalment&) const = default;
};

// Part of a reservation, handed to a cluster.
struct Association {
  std::string cluster;
  int count = 0;
  int delivered = 0;  // nodes that are in the cluster or joining it

  bool operator==(const Association&) const = default;
};

struct PodShape {
  std::string accelerator;  // the model
  int gpus = 0;
  std::int64_t millicpus = 0;
  std::int64_t memory_mib = 0;

  bool operator==(const PodShape&) const = default;
};

// What a pod reservation has in place of shares.
struct PodTerms {
  std::string cluster;
  std::set<std::string> namespaces;
  PodShape shape;
  Money idle_rate;  // per slot-hour
  int used = 0;
  int short_by = 0;
  int at_risk = 0;

  bool operator==(const PodTerms&) const = default;
};

// When a capacity reservation's use is next judged, and the meter's readings when it last was.
struct Review {
  Span period{kForever, kForever};
  std::int64_t used_seconds = 0;
  std::int64_t idle_seconds = 0;

  bool operator==(const Review&) const = default;
};

// A promise in any of the four forms. Ids begin cr- (capacity reservations and blocks), sub- or pr-.
struct Reservation {
  std::string id;
  Serial serial = 0;
  std::string account;
  Form form = Form::reservations;
  ReservationState state = ReservationState::scheduled;

  std::string region;
  std::string zone;
  std::string instance_type;
  std::string platform;
  std::string tenancy;
  bool open = false;  // matches instances that do not name it
  bool ebs_optimized = false;
  bool ephemeral_storage = false;

  int count = 0;
  Span span;
  Timetable timetable;
  bool warned = false;
  Time created_at{};
  Time finished_at = kForever;

  std::vector<Share> shares;
  bool tied_to_island = false;
  std::vector<Association> associations;
  std::set<std::string> shared_with;
  PodTerms pods;
  Tags tags;

  Money rate;  // per slot-hour, now; not for the slots in `added`
  std::vector<Period> periods;
  std::vector<Instalment> instalments;
  Meter meter;
  Review review;
  std::vector<Lot> added;  // what it has grown by at other prices, oldest first
  int taken_back = 0;      // slots whose instances were told to leave before the end
  SetAside set_aside;

  // Over, though it was set aside before it could be ended.
  bool lapsed() const { return set_aside.marked() && set_aside.tried_at >= span.end; }
  bool finished() const { return state == ReservationState::expired || state == ReservationState::cancelled; }
  bool prepaid() const { return form == Form::blocks || form == Form::subscriptions; }
  int used() const;
  int short_by() const;
  int at_risk() const;
  int associated() const;
  int owed_to_clusters() const;  // associated, but not delivered yet
  int available() const;         // how many could be launched now; 0 unless active
  bool operator==(const Reservation&) const = default;
};

enum class InstanceState : std::uint8_t { pending, running, stopping, stopped, shutting_down, terminated };
enum class Market : std::uint8_t { on_demand, spot, capacity_block };
enum class Preference : std::uint8_t { open, none, reservations_only };

// What an instance's node is used for. Only machines are instances to EC2's clients.
enum class Role : std::uint8_t {
  machine,
  cluster_node,  // a reservation's node, handed to a cluster
  pod_host,      // belongs to no account; carries pods' slots
};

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

// The exclusive use of one whole node.
struct Instance {
  std::string id;
  Serial serial = 0;
  std::string account;
  Role role = Role::machine;
  InstanceState state = InstanceState::pending;
  std::string reason_code;  // why it stopped or terminated, in EC2's words: Client.UserInitiatedShutdown
  std::string reason;
  Time launched_at{};
  Time changed_at{};  // when the state last did

  std::string region;
  std::string zone;
  std::string instance_type;
  std::string platform;
  std::string tenancy;
  Market market = Market::on_demand;
  Preference preference = Preference::open;
  std::string target;    // the reservation that it asks for
  std::string batch_id;  // r-..., shared by one launch
  int launch_index = 0;
  std::string client_token;
  LaunchDetails details;
  Tags tags;

  Tenure tenure = Tenure::none;
  std::string island;
  std::string node;            // empty while a launch waits for interruptible work to leave
  std::string reservation_id;  // whose slot it occupies
  Span hold;                   // its own; for an absorbed instance, from the reservation's end
  Timetable timetable;         // of its slot or dated hold
  bool ends_with_slot = false;
  Time terminate_at = kForever;  // set once it has been given notice
  Time release_due = kForever;
  int nodes_tried = 0;

  std::string cluster;
  bool joined = false;   // by the driver, which must also make it leave
  bool adopted = false;  // its pods ran before the ledger knew of them, so it may stay on a spare

  Money rate;
  Meter meter;
  int lot = 0;  // of its slot: 0 for the reservation's first, and then those that were added

  std::string
      awaited_node;  // of a pod host: the node that its slots were sized on, while other work leaves it
  Time forced_out_at = kForever;  // of a pod host: when forced maintenance will take its node
  SetAside set_aside;

  bool live() const { return state == InstanceState::pending || state == InstanceState::running; }
  bool leaving() const { return state == InstanceState::stopping || state == InstanceState::shutting_down; }
  bool noticed() const { return terminate_at != kForever; }
  bool holds_for_ever() const { return hold.end == kForever; }
  bool operator==(const Instance&) const = default;
};

// `drain` is for the cluster's controller to carry out; the others, for the node driver.
enum class OrderAction : std::uint8_t { provision, start, stop, release, join, leave, drain };

// A stored intent. It stays on its node until it is reported done, so a crash only repeats it.
struct Order {
  Serial id = 0;
  OrderAction action{};
  std::string instance_id;
  std::string account;
  std::string cluster;
  LaunchDetails details;

  bool operator==(const Order&) const = default;
};

enum class Health : std::uint8_t {
  healthy,
  failed,
  restoring,  // back in service once its last holder has been cleaned off
};

// A node has a record only once something has happened to it.
struct Node {
  std::string id;  // its name
  Health health = Health::healthy;
  std::string reason;
  std::uint64_t generation = 0;  // counts holders, so that a driver can ignore stale orders
  std::string occupant;          // an instance or a maintenance window
  std::string earmark;           // the maintenance window that names it
  std::vector<Order> orders;     // carried out one at a time, from the front, unless the node has failed

  std::string cluster;
  std::int64_t pod_millicpus = 0;  // what its cluster says that pods can have; 0 if it has not said
  std::int64_t pod_memory_mib = 0;

  bool operator==(const Node&) const = default;
};

struct Maintenance {
  std::string id;
  Serial serial = 0;
  ReservationState state = ReservationState::scheduled;
  std::string island;
  int count = 0;
  std::string node;  // if it names one
  Span window;
  Time held_from{};    // a named node is held from when its present holder ends
  std::string holder;  // that reservation
  bool forced = false;
  std::string reason;
  std::vector<std::string> nodes;  // taken out so far
  SetAside set_aside;

  bool operator==(const Maintenance&) const = default;
};

struct Cluster {
  std::string id;  // its name
  Serial serial = 0;
  std::string account;                        // pays for pods in namespaces granted to nobody
  std::map<std::string, std::string> grants;  // namespace to account
  bool connected = false;                     // a controller has reported its nodes

  bool operator==(const Cluster&) const = default;
};

struct PodName {
  std::string uid;
  std::string name_space;
  std::string name;

  bool operator==(const PodName&) const = default;
};

// Room for one pod on one host: part of a pod reservation, or made for an unreserved pod.
struct Slot {
  std::string id;
  Serial serial = 0;
  std::string account;
  std::string cluster;
  std::string region;
  std::string reservation_id;
  std::string host;  // an instance; empty while a reserved slot has lost its node
  PodShape shape;
  Timetable timetable;
  bool interruptible = false;
  PodName pod;               // empty while idle
  Time evict_at = kForever;  // set when an interruptible pod must make way on its host
  Money rate;
  Meter meter;
  int lot = 0;  // as for an instance

  bool claimed() const { return !pod.uid.empty(); }
  bool operator==(const Slot&) const = default;
};

using Record = std::variant<Account, Reservation, Instance, Node, Maintenance, Cluster, Slot>;

}  // namespace berth::ledger
