#pragma once

// Everything that the ledger remembers. Calendars, timers and indexes are derived from these records, so
// storing them is storing the ledger. A time that does not apply is kForever; a name, empty.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "ledger/model/instance.h"
#include "ledger/model/reservation.h"

namespace berth::ledger {

enum class Quota : std::uint8_t {
  instances,  // on-demand instances and the slots of capacity reservations
  block_instances,
  spot_instances,
  subscription_nodes,
  pod_gpus,
  gpus,  // of every form together
};

// What an account pays, where that is not the fleet's price.
struct OwnRates {
  std::map<std::string, Money> prices;  // per hour, by the type of a whole node
  int discount_permille = 0;            // on every other type

  bool operator==(const OwnRates&) const = default;
};

struct Suspension {
  Time since{};
  std::string reason;

  bool operator==(const Suspension&) const = default;
};

struct Account {
  AccountId id;
  Serial serial = 0;
  std::string name;
  Time created_at{};
  std::map<Quota, int> quotas;  // absent means none, or for blocks the policy's
  std::set<Form> forms{Form::on_demand, Form::reservations, Form::blocks, Form::pods, Form::subscriptions};
  std::optional<int> requests_per_second;  // absent means the policy's; 0 lifts it
  SpendingLimits spending;
  std::optional<OverBudget> over_budget;  // absent means the policy's
  OwnRates rates;
  std::optional<Suspension> suspension;
  bool idle_exempt = false;  // nothing of its is taken back for being measured as idle

  bool operator==(const Account&) const = default;
};

// What budgets count.
struct Spent {
  std::int64_t gpu_seconds = 0;
  MoneySum money;

  bool operator==(const Spent&) const = default;
};

// What live records do not tell of an account's spending, or of one user's. It exists once there is any.
struct Budget {
  BudgetId id;
  AccountId account;
  std::string user;     // empty for the whole account
  BudgetLimits limits;  // a user's own; the account's are in Account

  // What records had counted before they changed or ended, by the start of each stretch of time that lies in
  // one week and one month.
  std::map<Time, Spent> settled;
  MoneySum balance;  // of an account: its stored charges, less its payments

  std::map<BudgetKind, Time> nearly_spent;  // the start of the period in which that was last announced
  Time warned_at = kForever;                // when use with no end was told that it is running out
  Time review_at = kForever;
  SetAside set_aside;
  bool near_cap = false;  // the account has been told that it owes nearly all that it may

  bool operator==(const Budget&) const = default;
};

// `drain` is for the cluster's controller to carry out; the others, for the node driver.
enum class OrderAction : std::uint8_t { provision, start, stop, release, join, leave, drain, warn };

// A stored intent. It stays on its node until it is reported done, so a crash only repeats it.
struct NodeOrder {
  Serial id = 0;
  OrderAction action{};
  InstanceId instance_id;
  AccountId account;
  ClusterName cluster;
  LaunchDetails details;
  std::string instance_type;  // of a machine that has only part of the node
  std::vector<int> gpus;      // that part
  bool keeps_data = false;    // on a release: the machine is only stopping

  bool operator==(const NodeOrder&) const = default;
};

enum class Health : std::uint8_t {
  healthy,
  failed,
  restoring,  // back in service once its last holder has been cleaned off
};

// A node has a record only once something has happened to it.
struct Node {
  NodeName id;
  Health health = Health::healthy;
  std::string reason;
  std::uint64_t generation = 0;  // counts holders, so that a driver can ignore stale orders
  std::variant<std::monostate, InstanceId, MaintenanceId> occupant;
  MaintenanceId earmark;          // the maintenance window that names it
  std::vector<NodeOrder> orders;  // carried out one at a time, from the front, unless the node has failed

  ClusterName cluster;
  std::int64_t pod_millicpus = 0;  // what its cluster says that pods can have; 0 if it has not said
  std::int64_t pod_memory_mib = 0;

  bool occupied() const { return !std::holds_alternative<std::monostate>(occupant); }
  const InstanceId& instance() const;        // empty unless one occupies it
  const MaintenanceId& maintenance() const;  // the same
  bool operator==(const Node&) const = default;
};

enum class MaintenanceState : std::uint8_t { scheduled, active, expired, cancelled };

struct Maintenance {
  MaintenanceId id;
  Serial serial = 0;
  MaintenanceState state = MaintenanceState::scheduled;
  std::string island;
  int count = 0;
  NodeName node;  // if it names one
  Span window;
  Time held_from{};      // a named node is held from when its present holder ends
  ReservationId holder;  // that holder, if it is a reservation
  bool forced = false;
  std::string reason;
  std::vector<NodeName> nodes;  // taken out so far
  SetAside set_aside;

  bool operator==(const Maintenance&) const = default;
};

enum class Scheduler : std::uint8_t { kubernetes, slurm };

struct Cluster {
  ClusterName id;
  Serial serial = 0;
  AccountId account;                        // pays for pods in namespaces granted to nobody
  std::map<std::string, AccountId> grants;  // by namespace; on Slurm, user:NAME, group:NAME or account:NAME
  bool connected = false;                   // a controller has reported its nodes
  Scheduler scheduler = Scheduler::kubernetes;

  // The nodes that Slurm knows, each with when it was first reported. One stays here while it is away in
  // another cluster or with machines, so that it can be joined again.
  std::map<NodeName, Time> roster;

  bool operator==(const Cluster&) const = default;
};

struct PodName {
  std::string uid;
  std::string name_space;
  std::string name;

  bool operator==(const PodName&) const = default;
};

// A slice with room for one pod: part of a pod reservation, or made for an unreserved pod.
struct PodSlot {
  PodSlotId id;
  Serial serial = 0;
  AccountId account;
  ClusterName cluster;
  std::string region;
  ReservationId reservation_id;
  InstanceId host;  // its host's instance; empty until its start, or while it has lost its node
  PodShape shape;
  Timetable timetable;
  bool interruptible = false;
  PodName pod;               // empty while idle
  Time evict_at = kForever;  // set when an interruptible pod must make way on its host
  Money rate;
  Meter meter;
  int lot = 0;  // as for an instance
  Site site;    // where it holds room; nowhere if it is interruptible
  Time held_from{};
  bool at_risk = false;        // it has not begun, and its host may go without a node
  std::string user;            // its reservation's
  std::vector<Payee> lenders;  // as for an instance

  Span held() const { return {held_from, timetable.held_until}; }
  bool claimed() const { return !pod.uid.empty(); }
  bool is_future() const { return host.empty() && site.host != 0; }
  bool is_homeless() const { return host.empty() && site.host == 0; }
  void lose_place() {
    host.clear();
    site = {};
    at_risk = false;
  }
  bool operator==(const PodSlot&) const = default;
};

enum class RequestState : std::uint8_t { waiting, filled, expired, cancelled };

// Why a request was not filled though there was room.
enum class Obstacle : std::uint8_t { price, quota, budget, account };

// One way to fill a request.
struct RequestChoice {
  std::string zone;
  std::string instance_type;
  int count = 0;

  bool operator==(const RequestChoice&) const = default;
};

// A block that is wanted, and waits for room. It holds nothing, and leaves memory as soon as it stops
// waiting.
struct WaitingRequest {
  RequestId id;
  Serial serial = 0;  // its turn
  AccountId account;
  std::string user;
  bool personal = false;
  RequestState state = RequestState::waiting;
  Time created_at{};
  Time finished_at = kForever;

  // As it was asked for: either GPUs, or a type and a count. Names that are empty accept any.
  std::string region;
  std::string zone;
  std::optional<int> gpus;
  std::string accelerator;
  std::string instance_type;
  int count = 0;
  Duration length{};
  Time earliest_start{};
  Time latest_start{};
  std::optional<Money> max_total;
  Tags tags;

  std::vector<RequestChoice> choices;   // what would do on the present fleet; never empty
  int gpus_wanted = 0;                  // that each of those has
  std::optional<Obstacle> passed_over;  // at the last look
  std::string reason;                   // why it ended unfilled
  SetAside set_aside;
  bool ever_passed_over = false;  // its owner is told only the first time
  ClusterName cluster;            // that the block is to be handed to, if any

  Span wanted() const { return {earliest_start, latest_start + length}; }
  bool operator==(const WaitingRequest&) const = default;
};

using Record =
    std::variant<Account, Reservation, Instance, Node, Maintenance, Cluster, PodSlot, Budget, WaitingRequest>;

// A tuple of Part<R> for every kind of record. Whatever is kept by kind is one of these, so that no kind can
// be left out.
template <template <typename> typename Part, typename... R>
std::tuple<Part<R>...> parts_for(const std::variant<R...>&);
template <template <typename> typename Part>
using ByKind = decltype(parts_for<Part>(Record()));

// Calls visit(std::type_identity<R>()) for every kind of record, in order.
template <typename Visit>
void for_each_kind(Visit visit) {
  std::apply([&](auto... kind) { (visit(kind), ...); }, ByKind<std::type_identity>());
}

}  // namespace berth::ledger
