#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ledger/budgets/spending.h"
#include "ledger/model/changes.h"
#include "ledger/model/records.h"
#include "ledger/placement/calendar.h"
#include "ledger/placement/host.h"
#include "ledger/placement/host_loads.h"

namespace berth::ledger {

// Oldest first.
template <typename R>
using BySerial = std::map<Serial, const R*>;

template <typename R>
using Table = std::unordered_map<std::string, R>;

struct Pool;
struct Slices;

struct IslandState {
  const Island* spec = nullptr;
  Pool* pool = nullptr;  // of its whole nodes
  int position = 0;      // in the fleet
  Calendar calendar;
  Calendar gpus;  // that sizes cannot have, if it sells any
  std::map<HostNumber, HostState> hosts;
  int down = 0;      // failed or restoring nodes
  int overdue = 0;   // nodes that their last holder has kept too long
  int troubles = 0;  // anything that is, or could cause, a shortfall

  // Healthy, empty and not earmarked: positions in spec->nodes, by the cluster that they are in.
  std::map<std::string, std::set<int>> free_nodes;

  std::map<std::pair<Time, Serial>, const Reservation*> reservations;  // by the end of the hold

  // Those that take a whole node. A machine of a size has its host's instance to stand for it.
  BySerial<Instance> instances;
  BySerial<Instance> interruptible;
  BySerial<Instance> pod_hosts;
  BySerial<Instance> unbound;  // pending, with no node yet

  BySerial<Reservation> lenders;  // active ones
  BySerial<Instance> borrowers;   // hosts and their machines too

  BySerial<Instance> interruptible_slices;
  BySerial<Instance> in_transition;
  std::map<std::pair<Time, Serial>, const Instance*> dated;  // live and without notice, by warning time
  BySerial<Maintenance> maintenance;

  const std::string& name() const { return spec->name; }
  bool sells(Form form) const { return spec->sells.contains(form); }
  int size() const { return static_cast<int>(spec->nodes.size()); }
  int node_gpus() const;
  const HostState& host(HostNumber number) const;  // empty if it is new; any write may invalidate it
  int healthy() const { return size() - down; }
  int deliverable() const { return healthy() - overdue; }
  int sellable() const { return size() - std::max(spec->spares, down + overdue); }

  // What is unsold throughout the span. Negative after failures.
  int unsold(Span span) const { return sellable() - calendar.peak(span); }
};

// The islands that sell one type in one zone. Idle holds move freely within it.
struct Pool {
  std::string region;
  std::string zone;
  const InstanceType* type = nullptr;
  Money price;
  std::vector<const IslandState*> islands;
  const Pool* whole = nullptr;  // for a size, the pool of the nodes that it is a part of

  // These are empty for a size: see nodes().
  Calendar calendar;        // the sum of theirs
  Calendar block_calendar;  // the sum of those that sell blocks
  int sellable = 0;
  int block_sellable = 0;
  std::map<int, const IslandState*> troubled;  // by position
  HostLoads host_loads;

  Table<BySerial<Reservation>> open_reservations;  // active ones, by each account that may use them
  Table<BySerial<Instance>> absorbable;            // by account
  BySerial<Reservation> owing_clusters;
  BySerial<WaitingRequest> waiting;  // for these nodes or for a size of them; empty for a size

  bool sells(Form form) const;
  const Pool& nodes() const { return whole != nullptr ? *whole : *this; }
  int gpus() const { return type->accelerator.count; }
};

inline int IslandState::node_gpus() const {
  return pool->gpus();
}

struct Holdings {
  BySerial<Reservation> reservations;  // its own, and those shared with it
  BySerial<Instance> instances;
  BySerial<PodSlot> slots;
  BySerial<WaitingRequest> requests;
  BySerial<Instance> paying_instances;  // whose meters have it as a payee
  BySerial<PodSlot> paying_slots;
  std::array<Calendar, 6> usage;  // by Quota
  MoneySum fees;                  // of its own blocks and subscriptions

  // How many of its live blocks were bought with each start, end, count, zone and type.
  std::map<std::tuple<Time, Time, int, std::string, std::string>, int, std::less<>> blocks_bought;

  // What takes memory but no node.
  int stopped = 0;                                                  // or stopping
  std::map<std::pair<Time, Serial>, const Instance*> terminated;    // by when
  std::map<std::pair<Time, Serial>, const Reservation*> cancelled;  // its own, by when

  const Calendar& usage_of(Quota quota) const { return usage.at(static_cast<std::size_t>(quota)); }
};

struct ClusterState {
  std::set<std::string> nodes;
  BySerial<Instance> instances;        // cluster nodes and pod hosts, until they have terminated
  BySerial<Reservation> reservations;  // unfinished ones: of pods, or associated with it
  Table<const PodSlot*> claims;        // by the pod's uid
};

// What a pod reservation's slots are counted by, so that no claim has to look at them all.
struct SlotKind {
  int lot = 0;
  bool claimed = false;

  // Of its host, if it has one.
  bool usable = false;
  std::string zone;
  std::string instance_type;
  Time forced_out_at = kForever;

  auto operator<=>(const SlotKind&) const = default;
};

struct Timer {
  // Endings come before simultaneous starts.
  enum class Subject : std::uint8_t {
    instance,
    ending_reservation,
    maintenance,
    starting_reservation,
    budget,
    request
  };

  Time due{};
  Subject subject{};
  Serial serial = 0;
  const std::string* id = nullptr;  // orders budgets, which have no serial

  bool operator<(const Timer& other) const {
    const auto order = std::tie(due, subject, serial) <=> std::tie(other.due, other.subject, other.serial);
    return order != 0 ? order < 0 : serial == 0 && *id < *other.id;
  }
};

// A timer that has gone off. It outlives the record, which a decision may retire or put back.
struct Alarm {
  Timer::Subject subject{};
  std::string id;
};

// What has changed in favour of the wait list since it was last looked at.
struct Openings {
  std::map<const Pool*, Span> pools;  // of whole nodes, with all the time in which any came free
  std::set<AccountId> accounts;       // whose limits or prices may have eased
  std::set<RequestId> requests;       // that are new, or may now start later
  bool everything = false;

  void add(const Pool& pool, Span span);
  void add(const Openings& other);
  bool empty() const { return pools.empty() && accounts.empty() && requests.empty() && !everything; }
};

// The live records, and every index over them. Records change only through put() and erase(), which keep
// the indexes true; a pointer to a record stays valid until it is erased.
class State {
 public:
  State(Fleet fleet, Counters counters);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  const Fleet& fleet() const { return fleet_; }
  const Policy& policy() const { return fleet_.policy; }
  const Counters& counters() const { return counters_; }
  Time now() const { return counters_.now; }

  // In no particular order. Defined for each kind of Record.
  template <typename R>
  const Table<R>& all() const {
    return std::get<Table<R>>(tables_);
  }

  template <typename R>
  const R* find(const Id<R>& id) const {
    const auto found = all<R>().find(id);
    return found == all<R>().end() ? nullptr : &found->second;
  }

  // The record must exist.
  template <typename R>
  const R& get(const Id<R>& id) const;

  const Account* account_named(const std::string& name) const;

  const std::deque<IslandState>& islands() const { return islands_; }
  const IslandState* find_island(const std::string& name) const;
  const IslandState& island(const std::string& name) const;
  const IslandState* island_of_node(const std::string& node) const;  // null if the fleet has no such node
  Node node(const NodeName& name) const;                             // its record, or a fresh one
  int node_count() const { return static_cast<int>(node_places_.size()); }

  // By zone, then type.
  const std::map<std::pair<std::string, std::string>, Pool>& pools() const { return pools_; }
  const Pool* find_pool(const std::string& zone, const std::string& instance_type) const;

  int gpus_of(const std::string& instance_type) const;  // 0 if the fleet has no such type

  // These are empty for a name that has nothing.
  const Holdings& holdings(const AccountId& account) const;
  const ClusterState& cluster_state(const ClusterName& cluster) const;
  const BySerial<Instance>& instances_in(const ReservationId& reservation_id) const;
  const BySerial<PodSlot>& slots_of(const ReservationId& reservation_id) const;
  const BySerial<PodSlot>& slots_on(const InstanceId& host) const;
  const BySerial<PodSlot>& idle_slots_of(const ReservationId& reservation_id) const;  // that have a host
  const std::map<SlotKind, int>& slot_counts(const ReservationId& reservation_id) const;

  // It is worked out at the first call, and kept true from then on, so those with no limits cost nothing.
  const Spending& spending(const Spender& spender) const;

  // The start of the first booking that the node is named for, or kForever.
  Time named_from(const NodeName& node) const;

  const BySerial<PodSlot>& future_slots() const { return future_slots_; }
  const BySerial<PodSlot>& slots_at_risk() const { return slots_at_risk_; }
  const BySerial<PodSlot>& homeless_slots() const { return homeless_slots_; }
  const std::set<std::string>& nodes_with_orders() const { return nodes_with_orders_; }  // not failed ones

  const BySerial<WaitingRequest>& waiting() const { return waiting_; }
  Openings& openings() { return openings_; }

  // The ids of the records whose timers have met a bug.
  const std::set<std::string>& set_aside() const { return set_aside_; }

  // How many live blocks of this account were bought on exactly these terms.
  int blocks_bought(const AccountId& account, const Pool& pool, int count, Span span) const;

  // When something next falls due, or kForever.
  Time next_due() const {
    return std::min(timers_.empty() ? kForever : timers_.begin()->due,
                    waiting_.empty() ? kForever : next_look_);
  }

  // Every island, node and pool that the record takes capacity on must be in the fleet.
  template <typename R>
  void put(R record);
  template <typename R>
  void erase(const Id<R>& id);

  void set_last_serial(Serial serial) { counters_.last_serial = serial; }
  void set_down_until(Time time);

  // Moves the clock, no further than next_due(), and gives the timers that this set off.
  std::vector<Alarm> move_clock(Time time);

 private:
  // `sign` is 1 to enter the record in the indexes and -1 to take it out.
  template <typename R>
  void index_all(const R& record, int sign);
  void index(const Account& account, int sign);
  void index(const Reservation& reservation, int sign);
  void index(const Instance& instance, int sign);
  void index(const Node& node, int sign);
  void index(const Maintenance& maintenance, int sign);
  void index(const Cluster& /*cluster*/, int /*sign*/) {}
  void index(const PodSlot& slot, int sign);
  void index(const Budget& /*budget*/, int /*sign*/) {}
  void index(const WaitingRequest& request, int sign);
  void index_on_island(const Instance& instance, int sign);
  template <typename R>
  void enter_on_host(const Site& site, const R& record, int sign);
  static HostState& mutable_host(IslandState& island, HostNumber number);
  static void hold_nodes(IslandState& island, Span span, int count);
  void hold_slices(const Slices& slices, bool of_pods);
  void count_slot(const PodSlot& slot, const Instance* host, int sign);
  void count_losses(IslandState& island, int down, int overdue);
  void count_troubles(IslandState& island, int troubles);
  void index_free_node(const Node& node, int sign);
  IslandState& mutable_island(const std::string& name);

  Fleet fleet_;
  Counters counters_;
  ByKind<Table> tables_;

  std::deque<IslandState> islands_;
  std::map<std::pair<std::string, std::string>, Pool> pools_;
  Table<IslandState*> islands_by_name_;
  Table<std::pair<IslandState*, int>> node_places_;
  Table<const Account*> accounts_by_name_;
  Table<Holdings> holdings_;
  mutable std::map<Spender, Spending> spending_;
  Table<ClusterState> clusters_;
  Table<BySerial<Instance>> instances_by_reservation_;
  Table<BySerial<PodSlot>> slots_by_reservation_;
  Table<BySerial<PodSlot>> slots_by_host_;
  Table<BySerial<PodSlot>> idle_slots_;
  Table<std::map<SlotKind, int>> slot_counts_;
  Table<std::multiset<Time>> named_starts_;  // by node
  BySerial<PodSlot> future_slots_;
  BySerial<PodSlot> slots_at_risk_;
  BySerial<PodSlot> homeless_slots_;
  std::set<std::string> nodes_with_orders_;
  std::set<std::string> set_aside_;
  std::set<Timer> timers_;  // each record's first milestone after now
  BySerial<WaitingRequest> waiting_;
  Openings openings_;
  Time next_look_{};  // at the whole wait list
};

}  // namespace berth::ledger
