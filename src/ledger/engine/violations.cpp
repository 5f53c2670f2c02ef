// Checks the records against the guarantee. It uses none of the calendars or indexes that the rules rely on.

#include <algorithm>

#include "ledger/placement/footprint.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

class Audit {
 public:
  explicit Audit(const State& state) : state_(state), behind_(!state.set_aside().empty()) {
    visit_all<Node>();
    visit_all<Instance>();
    visit_all<PodSlot>();
    visit_all<Maintenance>();
    visit_all<Reservation>();
    for (const Island& island : state.fleet().islands) check(island);
    std::sort(faults_.begin(), faults_.end());
  }

  std::vector<std::string> faults() && { return std::move(faults_); }

 private:
  struct Load {
    std::map<Time, int> steps;  // of what was admitted
    int promised_now = 0;       // and not marked as short
    int lost = 0;
    std::map<HostNumber, std::map<Time, int>> hosts;  // the steps of each one's GPUs
    std::set<HostNumber> hosts_promised_now;
  };

  template <typename R>
  void visit_all() {
    for (const auto& [id, record] : state_.all<R>()) {
      subject_ = id;
      if constexpr (!std::same_as<R, Node>) {
        expect(record.serial <= state_.counters().last_serial, "is newer than the ledger");
      }
      if constexpr (TakesNodes<R>) count_holds(record);
      count_slices(record);
      check(record);
    }
  }

  bool expect(bool holds, std::string_view fault) {
    if (!holds) faults_.push_back(fmt::format("{} {}", subject_, fault));
    return holds;
  }

  // For what holds only if every timer has run. One that was set aside leaves its neighbours behind too.
  void expect_timely(bool holds, std::string_view fault) { expect(holds || behind_, fault); }

  template <typename R>
  void count_holds(const R& record) {
    if constexpr (std::same_as<R, Maintenance>) {
      if (record.forced) return;
    }
    for_each_hold(record, [&](const std::string& island, Span span, int count) {
      span = span.intersect({state_.now(), kForever});
      if (span.empty()) return;
      loads_[island].steps[span.start] += count;
      loads_[island].steps[span.end] -= count;
    });
  }

  template <typename R>
  void count_slices(const R& record) {
    for_each_slice(state_, record, [&](const Site& site, Span span, const Resources& each, int count) {
      span = span.intersect({state_.now(), kForever});
      if (span.empty()) return;
      std::map<Time, int>& steps = loads_[site.island].hosts[site.host];
      steps[span.start] += static_cast<int>(each.gpus) * count;
      steps[span.end] -= static_cast<int>(each.gpus) * count;
    });
  }

  void promise_now(const Site& site, int count) {
    Load& load = loads_[site.island];
    if (site.host == 0) {
      load.promised_now += count;
    } else if (count > 0) {
      load.hosts_promised_now.insert(site.host);
    }
  }

  static std::string key_of(const Site& site) { return fmt::format("{}/{}", site.island, site.host); }

  void check_slice(const Instance& machine) {
    const auto* host = state_.find<Instance>(state_.node(machine.node).instance());
    expect(host != nullptr && host->hosts_machines() && host->site() == machine.site(),
           "is on a node that is not its host's");
    expect(std::ssize(machine.machine().gpus) == state_.gpus_of(machine.instance_type),
           "lacks some of its GPUs");
    for (const int gpu : machine.machine().gpus)
      expect(gpus_given_.emplace(machine.node, gpu).second, "has a GPU that another has");
  }

  void check(const Node& node) {
    if (node.health != Health::healthy) ++loads_[state_.island_of_node(node.id)->name()].lost;
    const auto* window = state_.find<Maintenance>(node.earmark);
    expect(node.earmark.empty() || (window != nullptr && window->node == node.id),
           "is earmarked for nothing");
    if (!node.occupied() || state_.find<Maintenance>(node.maintenance()) != nullptr) return;
    const auto* instance = state_.find<Instance>(node.instance());
    expect(instance != nullptr && instance->node == node.id, "has an occupant that is not on it");
    expect(node.health == Health::healthy, "is out of service, yet in use");
  }

  void check_occupies(const NodeName& name, const decltype(Node::occupant)& occupant) {
    const auto* node = state_.find<Node>(name);
    expect(node != nullptr && node->occupant == occupant, "is on a node that is not its own");
  }

  void check(const Instance& instance) {
    expect(instance.role() == Role::host || instance.is_lease() || state_.find<Account>(instance.account),
           "has no account");
    const bool present = instance.live() || instance.leaving();
    expect(present == (instance.tenure != Tenure::none), "has a tenure that its state does not allow");
    if (!instance.node.empty())
      instance.is_slice() ? check_slice(instance) : check_occupies(instance.node, instance.id);
    expect(instance.state != InstanceState::running || !instance.node.empty(), "runs on no node");
    expect(instance.role() == Role::machine || instance.hosts_machines() ||
               state_.find<Cluster>(instance.cluster()),
           "has no cluster");
    if (instance.is_lease() && instance.live())
      expect(instance.lease().open_until <= instance.hold.end, "lets jobs run beyond its hold");
    if (instance.tenure == Tenure::hold)
      expect_timely(instance.hold.contains(state_.now()), "has outlived its hold");
    if (instance.tenure != Tenure::interruptible && !instance.node.empty() && !instance.is_slice())
      promise_now(instance.site(), 1);
    if (instance.tenure != Tenure::slot) return;
    const auto* reservation = state_.find<Reservation>(instance.reservation_id);
    expect(reservation != nullptr && reservation->state == ReservationState::active,
           "is in no active reservation");
    ++used_[instance.reservation_id][key_of(instance.site())];
    if (instance.role() == Role::cluster_node && instance.live())
      ++delivered_[instance.reservation_id][instance.cluster()];
  }

  void check(const PodSlot& slot) {
    expect(!slot.claimed() || pods_.emplace(slot.cluster, slot.pod.uid).second,
           "has a pod that has another slot");
    expect(slot.claimed() || !slot.reservation_id.empty(), "has neither a pod nor a reservation");
    if (!slot.reservation_id.empty()) {
      const auto* reservation = state_.find<Reservation>(slot.reservation_id);
      expect(reservation != nullptr && !reservation->finished(), "is in no live reservation");
      ++used_[slot.reservation_id][slot.claimed() ? "claimed" : "idle"];
    }
    if (slot.host.empty()) return (void)expect(!slot.claimed(), "has a pod, but no host");
    const auto* host = state_.find<Instance>(slot.host);
    if (!expect(host != nullptr && host->tenure != Tenure::none, "is on a host that has gone")) return;
    if (slot.interruptible || !host->live()) return;
    expect(host->hold.end >= slot.timetable.held_until, "outlasts its host's hold");
    expect((gpus_[slot.host] += slot.shape.gpus) <= state_.island(host->island).pool->type->accelerator.count,
           "is on a host with too few GPUs");
  }

  void check(const Maintenance& maintenance) {
    for (const NodeName& node : maintenance.nodes) check_occupies(node, maintenance.id);
    const auto* named = state_.find<Node>(maintenance.node);
    expect(maintenance.node.empty() || (named != nullptr && named->earmark == maintenance.id),
           "has lost its node");
    expect(std::ssize(maintenance.nodes) <= maintenance.count, "has taken too many nodes");
    expect_timely(maintenance.window.end > state_.now(), "should have ended");
  }

  void check_money(const Reservation& reservation) {
    Money owed;
    Time paid_until = reservation.span.start;
    for (const Period& period : reservation.periods()) {
      expect(std::exchange(paid_until, period.span.end) == period.span.start,
             "has a gap between its periods");
      owed += period.fee;
    }
    expect(!reservation.prepaid() || paid_until == reservation.span.end,
           "lasts for a time that was not sold");
    for (const Instalment& due : reservation.instalments()) {
      expect_timely(due.charged == (due.month.start <= state_.now()),
                    "has an instalment that was not charged when due");
      owed = owed - due.amount;
    }
    expect(reservation.form() != Form::subscriptions || owed == Money{},
           "has instalments that do not add up");
  }

  void check(const Reservation& reservation) {
    expect(state_.find<Account>(reservation.account) != nullptr, "has no account");
    if (reservation.finished()) return;
    const Time now = state_.now();
    const bool active = reservation.state == ReservationState::active;
    expect_timely(now < reservation.span.end && active == (now >= reservation.span.start),
                  "is in the wrong state");
    check_money(reservation);
    const auto found = used_.find(reservation.id);
    std::map<std::string, int> used = found != used_.end() ? found->second : std::map<std::string, int>{};
    if (reservation.form() == Form::pods) {
      expect(state_.find<Cluster>(reservation.pods().cluster) != nullptr, "has no cluster");
      expect(
          used["claimed"] == reservation.pods().used && used["claimed"] + used["idle"] == reservation.count,
          "has miscounted its slots");
      return;
    }
    int total = 0;
    for (const Placement& placement : reservation.placements) {
      total += placement.count;
      expect(placement.used == std::exchange(used[key_of(placement.site())], 0),
             "has miscounted its instances");
      expect(placement.short_by >= 0 && placement.short_by <= placement.idle(),
             "uses or lacks more slots than it has");
      const bool usable = active && (!reservation.prepaid() || now < reservation.timetable.terminate_at);
      if (usable) promise_now(placement.site(), placement.idle() - placement.short_by);
    }
    expect(std::all_of(used.begin(), used.end(), [](const auto& entry) { return entry.second == 0; }),
           "has instances on an island where it holds nothing");
    expect(total == reservation.count, "does not hold what was sold");
    const auto is_elsewhere = [&](const Placement& it) {
      return it.island != reservation.placements.front().island;
    };
    expect(!reservation.prepaid() || std::ranges::none_of(reservation.placements, is_elsewhere),
           "is not on one island");
    expect(reservation.associated() <= reservation.count, "has given clusters more than it has");
    for (const Association& association : reservation.associations) {
      expect(state_.find<Cluster>(association.cluster) != nullptr, "is associated with no cluster");
      expect(association.delivered == delivered_[reservation.id][association.cluster] &&
                 association.delivered <= association.count,
             "has miscounted a cluster's nodes");
    }
  }

  void check(const Island& island) {
    subject_ = island.name;
    Load& counted = loads_[island.name];
    for (const auto& [number, steps] : counted.hosts) {
      int gpus = 0;
      for (const auto& [time, step] : steps) {
        counted.steps[time] += (gpus + step > 0 ? 1 : 0) - (gpus > 0 ? 1 : 0);
        gpus += step;
        expect(gpus <= state_.gpus_of(island.instance_type), "has a host that is oversold");
      }
    }
    const int size = static_cast<int>(island.nodes.size());
    int load = 0;
    for (const auto& [time, step] : counted.steps) {
      load += step;
      if (load > size - island.spares) return (void)expect(false, "is oversold at " + format_time(time));
    }
    expect_timely(counted.promised_now + std::ssize(counted.hosts_promised_now) <= size - counted.lost,
                  "cannot deliver slots that are not marked as short");
  }

  const State& state_;
  bool behind_;
  std::string_view subject_;
  std::vector<std::string> faults_;
  Table<Load> loads_;                            // by island
  Table<std::map<std::string, int>> used_;       // by reservation, then site; for pods, claimed or idle
  Table<std::map<std::string, int>> delivered_;  // by reservation, then cluster
  Table<int> gpus_;                              // by host
  std::set<std::pair<std::string, std::string>> pods_;
  std::set<std::pair<std::string, int>> gpus_given_;  // by node
};

}  // namespace

std::vector<std::string> find_violations(const State& state) {
  return Audit(state).faults();
}

}  // namespace berth::ledger
