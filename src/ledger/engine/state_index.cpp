// Keeps State's indexes in step with its records. A record's entries depend on that record alone, so
// records can be loaded, and undone, in any order.

#include "base/core/invariant.h"
#include "ledger/budgets/draws.h"
#include "ledger/engine/state.h"
#include "ledger/placement/footprint.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {
namespace {

template <typename Map, typename Key, typename R>
void enter(Map& map, const Key& key, const R& record, int sign) {
  if (sign > 0) {
    map.emplace(key, &record);
  } else {
    map.erase(key);
  }
}

template <typename R>
void enter(BySerial<R>& map, const R& record, int sign) {
  enter(map, record.serial, record, sign);
}

// Empty groups go, or they would outlive their records.
template <typename R>
void enter_in_group(Table<BySerial<R>>& groups, const std::string& group, const R& record, int sign) {
  if (group.empty()) return;
  BySerial<R>& members = groups[group];
  enter(members, record, sign);
  if (members.empty()) groups.erase(group);
}

void enter_name(std::set<std::string>& names, const std::string& name, int sign) {
  if (sign > 0) {
    names.insert(name);
  } else {
    names.erase(name);
  }
}

Timer::Subject subject_of(const Instance& /*instance*/) {
  return Timer::Subject::instance;
}
Timer::Subject subject_of(const Maintenance& /*maintenance*/) {
  return Timer::Subject::maintenance;
}
Timer::Subject subject_of(const Budget& /*budget*/) {
  return Timer::Subject::budget;
}
Timer::Subject subject_of(const WaitingRequest& /*request*/) {
  return Timer::Subject::request;
}
Timer::Subject subject_of(const Reservation& reservation) {
  return reservation.state == ReservationState::scheduled ? Timer::Subject::starting_reservation
                                                          : Timer::Subject::ending_reservation;
}

template <typename R>
void enter_timer(std::set<Timer>& timers, const R& record, const State& state, int sign) {
  const Time due =
      std::min(next_milestone(record, state.policy(), state.now()), next_try(record.set_aside, state.now()));
  Timer timer{due, subject_of(record), 0, &record.id};
  if constexpr (!std::same_as<R, Budget>) timer.serial = record.serial;
  if (timer.due >= kForever) return;
  if (sign > 0) {
    timers.insert(timer);
  } else {
    invariant(timers.erase(timer) == 1, "a record's timer is missing");
  }
}

}  // namespace

template <typename R>
const R& State::get(const Id<R>& id) const {
  const R* record = find<R>(id);
  invariant(record != nullptr, "a record refers to one that does not exist");
  return *record;
}

template <typename R>
void State::put(R record) {
  const auto [place, fresh] = std::get<Table<R>>(tables_).try_emplace(record.id);
  for (const Slices& slices : changed_slices(*this, fresh ? nullptr : &place->second, &record))
    hold_slices(slices, std::same_as<R, PodSlot>);
  if (!fresh) index_all(place->second, -1);
  place->second = std::move(record);
  index_all(place->second, 1);
}

template <typename R>
void State::erase(const Id<R>& id) {
  Table<R>& table = std::get<Table<R>>(tables_);
  const auto found = table.find(id);
  if (found == table.end()) return;
  for (const Slices& slices : changed_slices<R>(*this, &found->second, nullptr))
    hold_slices(slices, std::same_as<R, PodSlot>);
  index_all(found->second, -1);
  table.erase(found);
}

template <typename R>
void State::index_all(const R& record, int sign) {
  index(record, sign);
  if constexpr (HasTimer<R>) {
    enter_timer(timers_, record, *this, sign);
    if (record.set_aside.marked()) enter_name(set_aside_, record.id, sign);
  }
  if constexpr (TakesNodes<R>) {
    for_each_hold(record, [&](const std::string& name, Span span, int count) {
      IslandState& island = mutable_island(name);
      hold_nodes(island, span, sign * count);
      if (!island.spec->sizes.empty()) island.gpus.add(span, sign * count * island.node_gpus());
    });
  }
  if constexpr (Billable<R>) {
    if (!spending_.empty() && spending_.contains({record.account}))
      enter_spending(*this, record, sign, spending_);
    for (const Payee& payee : record.meter.payees) {
      Holdings& holdings = holdings_[payee.account];
      if constexpr (std::same_as<R, Instance>) enter(holdings.paying_instances, record, sign);
      if constexpr (std::same_as<R, PodSlot>) enter(holdings.paying_slots, record, sign);
      if (const auto found = spending_.find({payee.account}); found != spending_.end())
        enter_income(record.meter, payee, sign, found->second);
    }
    for_each_quota_use(*this, record, [&](const QuotaUse& use) {
      holdings_[record.account].usage.at(static_cast<std::size_t>(use.quota)).add(use.span, sign * use.count);
    });
  }
}

template <typename R>
void State::enter_on_host(const Site& site, const R& record, int sign) {
  if (site.host == 0) return;
  IslandState& island = mutable_island(site.island);
  HostState& host = mutable_host(island, site.host);
  if constexpr (std::same_as<R, Reservation>) {
    enter(host.reservations, record, sign);
  } else if constexpr (std::same_as<R, PodSlot>) {
    enter(host.slots, record, sign);
  } else if (record.is_slice()) {
    enter(host.machines, record, sign);
  } else {
    host.instance = sign > 0 ? &record : nullptr;
  }
  if (!host.empty()) return;
  island.pool->host_loads.drop_column(host.column);
  island.hosts.erase(site.host);
}

void State::index(const Account& account, int sign) {
  enter(accounts_by_name_, account.name, account, sign);
}

void State::index(const Reservation& reservation, int sign) {
  enter(holdings_[reservation.account].reservations, reservation, sign);
  for (const Period& period : reservation.periods()) {
    holdings_[reservation.account].fees += period.fee.scaled(sign, 1);
  }
  for (const AccountId& account : reservation.shared_with()) {
    enter(holdings_[account].reservations, reservation, sign);
  }
  for (const Placement& placement : reservation.placements) {
    IslandState& island = mutable_island(placement.island);
    enter(island.reservations, std::pair{reservation.timetable.held_until, reservation.serial}, reservation,
          sign);
    if (placement.short_by > 0 || placement.at_risk > 0) count_troubles(island, sign);
    enter_on_host(placement.site(), reservation, sign);
    if (reservation.lapsed() && placement.host == 0) count_losses(island, 0, sign * placement.used);
  }
  if (reservation.form() == Form::blocks) {
    const BlockShape sold = reservation.sold_as();
    auto& bought = holdings_[reservation.account].blocks_bought;
    const auto terms =
        bought.try_emplace({sold.span.start, sold.span.end, sold.count, reservation.zone, sold.instance_type})
            .first;
    terms->second += sign;
    if (terms->second == 0) bought.erase(terms);
  }
  if (reservation.state == ReservationState::cancelled &&
      (!reservation.prepaid() || reservation.changeable())) {
    enter(holdings_[reservation.account].cancelled, std::pair{reservation.finished_at, reservation.serial},
          reservation, sign);
  }
  if (reservation.finished()) return;

  if (reservation.form() == Form::pods)
    enter(clusters_[reservation.pods().cluster].reservations, reservation, sign);
  for (const Association& association : reservation.associations) {
    enter(clusters_[association.cluster].reservations, reservation, sign);
    for (const NodeName& node : association.named) {
      std::multiset<Time>& starts = named_starts_[node];
      if (sign > 0) starts.insert(reservation.span.start);
      if (sign < 0) starts.extract(reservation.span.start);
    }
  }
  if (reservation.state != ReservationState::active || reservation.placements.empty()) return;
  Pool& pool = pools_.at({reservation.zone, reservation.instance_type});
  if (reservation.owed_to_clusters() > 0) enter(pool.owing_clusters, reservation, sign);
  for (const Placement& placement : reservation.placements) {
    if (reservation.lending.count > 0) enter(mutable_island(placement.island).lenders, reservation, sign);
  }
  if (!reservation.open() || reservation.lapsed()) return;
  enter_in_group(pool.open_reservations, reservation.account, reservation, sign);
  for (const AccountId& account : reservation.shared_with()) {
    enter_in_group(pool.open_reservations, account, reservation, sign);
  }
}

void State::index(const Instance& instance, int sign) {
  if (!instance.account.empty()) {
    Holdings& holdings = holdings_[instance.account];
    enter(holdings.instances, instance, sign);
    if (instance.state == InstanceState::stopping || instance.state == InstanceState::stopped)
      holdings.stopped += sign;
    if (instance.state == InstanceState::terminated)
      enter(holdings.terminated, std::pair{instance.changed_at, instance.serial}, instance, sign);
  }
  // Slots count as homeless while their host is out of the indexes, so either may be entered first.
  if (instance.role() == Role::host) {
    for (const auto& [serial, slot] : slots_on(instance.id)) {
      count_slot(*slot, nullptr, -sign);
      count_slot(*slot, &instance, sign);
    }
  }
  if (instance.tenure != Tenure::none) index_on_island(instance, sign);
}

void State::index_on_island(const Instance& instance, int sign) {
  IslandState& island = mutable_island(instance.island);
  enter_on_host(instance.site(), instance, sign);
  if (instance.state != InstanceState::running) enter(island.in_transition, instance, sign);
  if (!instance.lenders.empty()) enter(island.borrowers, instance, sign);
  if (instance.is_slice()) {
    if (instance.tenure == Tenure::interruptible) enter(island.interruptible_slices, instance, sign);
    if (is_overdue(instance)) count_troubles(island, sign);
  } else {
    enter(island.instances, instance, sign);
    if (instance.tenure == Tenure::interruptible) enter(island.interruptible, instance, sign);
    if (instance.live() && instance.node.empty()) enter(island.unbound, instance, sign);
    if (is_overdue(instance)) count_losses(island, 0, sign);
  }
  if (instance.hosts_pods()) {
    enter(island.pod_hosts, instance, sign);
    if (instance.host().forced_out_at != kForever) count_troubles(island, sign);
  }

  const Time notice_at = notice_time(instance.timetable);
  if (notice_at != kForever && instance.live() && !instance.noticed() && !instance.holds_for_ever()) {
    enter(island.dated, std::pair{notice_at, instance.serial}, instance, sign);
  }
  if (is_absorbable(instance)) {
    Pool& pool = pools_.at({instance.zone, instance.instance_type});
    enter_in_group(pool.absorbable, instance.account, instance, sign);
  }
  if (!instance.cluster().empty()) enter(clusters_[instance.cluster()].instances, instance, sign);
  enter_in_group(instances_by_reservation_, instance.reservation_id, instance, sign);
}

void State::index(const Node& node, int sign) {
  index_free_node(node, sign);
  if (node.health != Health::healthy) count_losses(*node_places_.at(node.id).first, sign, 0);
  if (!node.cluster.empty()) enter_name(clusters_[node.cluster].nodes, node.id, sign);
  if (!node.orders.empty() && node.health != Health::failed) enter_name(nodes_with_orders_, node.id, sign);
}

// A node without a record is free and in no cluster.
void State::index_free_node(const Node& node, int sign) {
  const auto [island, position] = node_places_.at(node.id);
  const bool free = node.health == Health::healthy && !node.occupied() && node.earmark.empty();
  if (sign > 0) {
    island->free_nodes[""].erase(position);
    if (free) island->free_nodes[node.cluster].insert(position);
  } else {
    if (free) island->free_nodes[node.cluster].erase(position);
    island->free_nodes[""].insert(position);
  }
}

void State::index(const Maintenance& maintenance, int sign) {
  IslandState& island = mutable_island(maintenance.island);
  enter(island.maintenance, maintenance, sign);
  if (maintenance.forced) count_troubles(island, sign);
}

void State::index(const PodSlot& slot, int sign) {
  enter(holdings_[slot.account].slots, slot, sign);
  enter_in_group(slots_by_reservation_, slot.reservation_id, slot, sign);
  enter_in_group(slots_by_host_, slot.host, slot, sign);
  enter_on_host(slot.site, slot, sign);
  if (slot.is_future()) enter(future_slots_, slot, sign);
  if (slot.at_risk) {
    enter(slots_at_risk_, slot, sign);
    count_troubles(mutable_island(slot.site.island), sign);
  }
  if (slot.is_homeless()) enter(homeless_slots_, slot, sign);
  if (slot.claimed()) enter(clusters_[slot.cluster].claims, slot.pod.uid, slot, sign);
  if (!slot.claimed() && !slot.host.empty()) enter_in_group(idle_slots_, slot.reservation_id, slot, sign);
  count_slot(slot, find<Instance>(slot.host), sign);
}

void State::index(const WaitingRequest& request, int sign) {
  enter(waiting_, request, sign);
  enter(holdings_[request.account].requests, request, sign);
  for (const RequestChoice& choice : request.choices) {
    // A new fleet may lack it, until the request has chosen again.
    if (const Pool* pool = find_pool(choice.zone, choice.instance_type))
      enter(pools_.at({pool->zone, pool->nodes().type->name}).waiting, request, sign);
  }
}

void State::count_slot(const PodSlot& slot, const Instance* host, int sign) {
  if (slot.reservation_id.empty()) return;
  SlotKind kind{slot.lot, slot.claimed()};
  if (slot.is_future()) {
    const Island& place = *island(slot.site.island).spec;
    kind = {slot.lot, false, true, place.zone, place.instance_type, slot.at_risk ? Time{} : kForever};
  }
  if (host != nullptr)
    kind = {slot.lot,   slot.claimed(),      !host->gave_up(),
            host->zone, host->instance_type, host->host().forced_out_at};
  std::map<SlotKind, int>& counts = slot_counts_[slot.reservation_id];
  counts[kind] += sign;
  if (counts[kind] == 0) counts.erase(kind);
  if (counts.empty()) slot_counts_.erase(slot.reservation_id);
}

void State::count_losses(IslandState& island, int down, int overdue) {
  const int before = island.sellable();
  island.down += down;
  island.overdue += overdue;
  island.pool->sellable += island.sellable() - before;
  if (island.sells(Form::blocks)) island.pool->block_sellable += island.sellable() - before;
  count_troubles(island, down + overdue);
}

void State::count_troubles(IslandState& island, int troubles) {
  island.troubles += troubles;
  enter(island.pool->troubled, island.position, island, island.troubles > 0 ? 1 : -1);
}

IslandState& State::mutable_island(const std::string& name) {
  return islands_[island(name).position];
}

int State::blocks_bought(const AccountId& account, const Pool& pool, int count, Span span) const {
  const auto& bought = holdings(account).blocks_bought;
  const auto found = bought.find(std::tie(span.start, span.end, count, pool.zone, pool.type->name));
  return found == bought.end() ? 0 : found->second;
}

std::vector<Alarm> State::move_clock(Time time) {
  invariant(now() <= time && time <= next_due(), "the clock may neither go back nor pass a timer");
  counters_.now = time;
  if (time >= next_look_) {
    openings_.everything = !waiting_.empty();
    next_look_ = next_look_at_wait_list(*this);
  }
  std::vector<Timer> due;
  while (next_due() == time) {
    due.push_back(*timers_.begin());
    timers_.erase(timers_.begin());
  }
  std::vector<Alarm> alarms;
  for (const Timer& timer : due) {
    alarms.push_back({timer.subject, *timer.id});
    if (timer.subject == Timer::Subject::instance) {
      enter_timer(timers_, get<Instance>(*timer.id), *this, 1);
    } else if (timer.subject == Timer::Subject::maintenance) {
      enter_timer(timers_, get<Maintenance>(*timer.id), *this, 1);
    } else if (timer.subject == Timer::Subject::budget) {
      enter_timer(timers_, get<Budget>(*timer.id), *this, 1);
    } else if (timer.subject == Timer::Subject::request) {
      enter_timer(timers_, get<WaitingRequest>(*timer.id), *this, 1);
    } else {
      enter_timer(timers_, get<Reservation>(*timer.id), *this, 1);
    }
  }
  return alarms;
}

// NOLINTBEGIN(bugprone-macro-parentheses): R is a type.
#define BERTH_STATE_HOLDS(R)                           \
  template const R& State::get<R>(const Id<R>&) const; \
  template void State::put<R>(R);                      \
  template void State::erase<R>(const Id<R>&);
// NOLINTEND(bugprone-macro-parentheses)

BERTH_STATE_HOLDS(Account)
BERTH_STATE_HOLDS(Reservation)
BERTH_STATE_HOLDS(Instance)
BERTH_STATE_HOLDS(Node)
BERTH_STATE_HOLDS(Maintenance)
BERTH_STATE_HOLDS(Cluster)
BERTH_STATE_HOLDS(PodSlot)
BERTH_STATE_HOLDS(Budget)
BERTH_STATE_HOLDS(WaitingRequest)

}  // namespace berth::ledger
