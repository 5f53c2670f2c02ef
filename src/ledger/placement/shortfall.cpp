#include "ledger/placement/shortfall.h"

#include <algorithm>
#include <functional>
#include <map>

#include "ledger/compute/tenure.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/host_shortfall.h"
#include "ledger/placement/packer.h"
#include "ledger/products/pod/future_slots.h"

namespace berth::ledger {
namespace {

// A reservation's placement on the island, with the marks that it should have.
struct Stake {
  const Reservation* reservation = nullptr;
  Serial serial = 0;
  HostNumber host = 0;
  const Placement* placement = nullptr;  // until the reservation is next edited
  int short_by = 0;
  int at_risk = 0;
};

bool is_overloaded(const IslandState& island, Span span) {
  return island.calendar.peak(span) > island.deliverable();
}

Span owed_span(const Stake& stake) {
  return {stake.reservation->span.start, wind_down_time(*stake.reservation)};
}

Span wind_down_span(const Stake& stake) {
  return hold_span(*stake.reservation).intersect({wind_down_time(*stake.reservation), kForever});
}

std::vector<Stake> stakes_newest_first(const IslandState& island, Time now) {
  std::vector<Stake> stakes;
  stakes.reserve(island.reservations.size());
  for (const auto& [key, reservation] : island.reservations) {
    // What was lacking when the wind-down began was not delivered, and is credited to the end.
    const bool stays_short = now >= wind_down_time(*reservation) && !reservation->finished();
    for (const Placement& placement : reservation->placements) {
      if (placement.island != island.name()) continue;
      stakes.push_back(
          {reservation, key.second, placement.host, &placement, stays_short ? placement.short_by : 0});
    }
  }
  std::ranges::sort(stakes, std::greater(), [](const Stake& it) { return std::pair{it.serial, it.host}; });
  return stakes;
}

// When each host goes without a node.
struct LostHosts {
  using When = std::map<HostNumber, Calendar>;
  When surely;
  When perhaps;  // unless its machines keep the node that it has
};

bool is_lost(const LostHosts::When& lost, HostNumber host, Span span) {
  const auto found = lost.find(host);
  return found != lost.end() && found->second.first_above(0, span).has_value();
}

// Calls one of the two for each stake in whole nodes and each of a host, newest first.
template <typename OnNodes, typename OnHost>
void newest_first(std::vector<Stake>& stakes, const std::vector<HostStake>& hosts, OnNodes on_nodes,
                  OnHost on_host) {
  auto host = hosts.begin();
  for (Stake& stake : stakes) {
    if (stake.host != 0) continue;
    for (; host != hosts.end() && host->serial > stake.serial; ++host) on_host(*host);
    on_nodes(stake);
  }
  std::for_each(host, hosts.end(), on_host);
}

// Returns what the idle slots could not cover.
int mark_short(const State& state, const IslandState& island, std::vector<Stake>& stakes,
               const std::vector<HostStake>& hosts, LostHosts& lost) {
  const Time now = state.now();
  int excess = island.calendar.load_at(now) - island.deliverable();
  if (excess <= 0) return 0;
  excess -= failed_under_maintenance(state, island, now);
  for (const Stake& stake : stakes) {
    if (stake.host == 0 && wind_down_span(stake).contains(now)) excess -= stake.placement->idle();
  }
  const auto on_nodes = [&](Stake& stake) {
    if (excess <= 0 || !owed_span(stake).contains(now)) return;
    stake.short_by = std::min(excess, stake.placement->idle());
    excess -= stake.short_by;
  };
  newest_first(stakes, hosts, on_nodes, [&](const HostStake& stake) {
    if (excess <= 0 || !stake.span.contains(now)) return;
    lost.surely[stake.host].add({now, now + kSecond}, 1);
    --excess;
  });
  // A launch may wait for a node that is on its way, but the host's other slices are not promised it.
  for (const auto& [serial, instance] : island.unbound) {
    if (excess > 0 && instance->hosts_machines())
      lost.surely[instance->host_number].add({now, now + kSecond}, 1);
  }
  return excess;
}

// How many nodes the island will lack at each instant to come, unless some come back. The lack is shared out
// a holder at a time, each for its whole span, so that the cost is not the holders times the instants.
class FutureLack {
 public:
  FutureLack(const State& state, const IslandState& island, const std::vector<Stake>& stakes)
      : future_{state.now() + kSecond, kForever} {
    Span rest = future_;
    while (const std::optional<Time> time = island.calendar.first_above(island.healthy(), rest)) {
      rest.start = island.calendar.next_change(*time);
      lack_.add({*time, rest.start}, island.calendar.load_at(*time) - island.healthy());
    }
    if (!remains()) return;
    for (const auto& [serial, maintenance] : island.maintenance)
      take({maintenance->held_from, maintenance->window.end}, failed_under(state, island, *maintenance));
    for (const Stake& stake : stakes) {
      if (stake.host == 0) take(wind_down_span(stake), stake.placement->idle());
    }
  }

  bool remains() const { return remains_in(future_); }
  bool remains_in(Span span) const { return lack_.first_above(0, span.intersect(future_)).has_value(); }

  // Lays the lack on `count` nodes that are held for the span. Returns the most that are lost at one time.
  int take(Span span, int count) {
    span = span.intersect(future_);
    const int lost = span.empty() || count == 0 ? 0 : std::clamp(lack_.peak(span), 0, count);
    if (lost > 0) lack_.add(span, -count);
    return lost;
  }

  void take(const HostStake& stake, LostHosts& lost) {
    for (const Piece& piece : lack_.pieces(stake.span.intersect(future_))) {
      if (piece.load <= 0) continue;
      (stake.may_be_busy ? lost.perhaps : lost.surely)[stake.host].add(piece.span, 1);
      if (!stake.may_be_busy) lack_.add(piece.span, -1);
    }
  }

 private:
  Span future_;
  Calendar lack_;
};

// Idle slots go first. What is left of the lack falls on work.
void mark_at_risk(std::vector<Stake>& stakes, const std::vector<HostStake>& hosts, FutureLack& lack,
                  LostHosts& lost) {
  if (!lack.remains()) return;
  const auto on_nodes = [&](Stake& stake) {
    const int count = lack.take(owed_span(stake), stake.placement->idle());
    if (count > stake.short_by) stake.at_risk = count;
  };
  newest_first(stakes, hosts, on_nodes, [&](const HostStake& stake) { lack.take(stake, lost); });
}

// Gives the slices that are sure to go without, the first to start first.
std::vector<Packer::SliceAt> mark_slices(const State& state, const IslandState& island,
                                         std::vector<Stake>& stakes, const LostHosts& lost) {
  const Span now{state.now(), state.now() + kSecond};
  std::map<HostNumber, int> lacking;  // GPUs
  std::vector<Packer::SliceAt> marked;
  for (Stake& stake : stakes) {
    const Span owed = owed_span(stake).intersect({now.start, kForever});
    if (stake.host == 0 || owed.empty()) continue;
    const int idle = stake.placement->idle();
    if (owed.contains(now.start)) {
      int& gpus =
          lacking.try_emplace(stake.host, gpus_lacking(state, island, island.host(stake.host))).first->second;
      const int each = state.gpus_of(stake.reservation->instance_type);
      stake.short_by =
          is_lost(lost.surely, stake.host, now) ? idle : std::clamp((gpus + each - 1) / each, 0, idle);
      gpus -= stake.short_by * each;
    }
    const bool will_lose = is_lost(lost.surely, stake.host, owed);
    if (idle > stake.short_by && (will_lose || is_lost(lost.perhaps, stake.host, owed))) stake.at_risk = idle;
    if (stake.short_by > 0 || will_lose) marked.emplace_back(stake.reservation, stake.host);
  }
  std::ranges::stable_sort(marked, {}, [&](const Packer::SliceAt& it) {
    return std::pair{std::max(now.start, it.first->span.start), it.first->serial};
  });
  return marked;
}

using Evictions = std::map<const Instance*, Time>;

// As opposed to spot work and the overdue, which the calendar does not count.
bool is_promised_a_node(const Instance* instance) {
  return instance != nullptr && (instance->tenure == Tenure::slot || instance->tenure == Tenure::hold);
}

Span rest_of_hold(const State& state, const Instance& instance) {
  return {state.now(), instance.holds_for_ever() ? kForever : instance.timetable.held_until};
}

// A window that puts no promised work off its node may yet take the node that a launch is waiting for.
void foresee_failed_launches(const State& state, const IslandState& island, Span window,
                             const FutureLack& lack, Evictions& evictions) {
  for (const auto& [serial, instance] : island.unbound) {
    if (!is_promised_a_node(instance)) continue;
    if (lack.remains_in(rest_of_hold(state, *instance).intersect(window)))
      evictions.emplace(instance, window.start);
  }
}

// When forced maintenance will take each instance's node: a named one at the window's start, and others as
// shed_work() will choose them.
Evictions foresee_evictions(const State& state, const IslandState& island, FutureLack lack) {
  Evictions evictions;
  std::vector<Span> windows;
  for (const auto& [serial, maintenance] : island.maintenance) {
    if (!maintenance->forced) continue;
    if (maintenance->node.empty()) {
      windows.push_back(maintenance->window);
      continue;
    }
    const auto* occupant = state.find<Instance>(state.get<Node>(maintenance->node).instance());
    const Instance* heir = heir_to(island, maintenance->node);
    for (const Instance* user : {occupant, heir}) {
      if (user != nullptr) evictions.emplace(user, maintenance->window.start);
    }
    if (!is_promised_a_node(occupant) && !is_promised_a_node(heir))
      foresee_failed_launches(state, island, maintenance->window, lack, evictions);
  }
  const auto held = [&](const Instance* it) { return rest_of_hold(state, *it); };
  std::vector<const Instance*> newest_first;
  for (const auto& [serial, instance] : island.instances) {
    if (!is_promised_a_node(instance)) continue;
    // Notice stands, whatever has become of its cause.
    const bool told = instance->terminate_at < instance->timetable.terminate_at;
    if (told) evictions.insert_or_assign(instance, instance->terminate_at);
    if (is_earmarked(state, instance->node)) continue;
    if (told) {
      lack.take(held(instance), 1);
    } else if (!windows.empty()) {
      newest_first.push_back(instance);
    }
  }
  std::ranges::reverse(newest_first);
  std::ranges::stable_partition(newest_first, &Instance::is_lease);
  std::ranges::sort(windows, {}, &Span::start);
  for (const Instance* instance : newest_first) {
    if (!lack.remains()) break;
    for (const Span window : windows) {
      if (lack.remains_in(held(instance).intersect(window))) evictions.emplace(instance, window.start);
    }
    lack.take(held(instance), 1);
  }
  return evictions;
}

// A pod reservation holds no nodes of its own, so its risk is read from its hosts.
void mark_pod_hosts(Transaction& tx, const IslandState& island, const Evictions& evictions) {
  for (const Instance* host : snapshot(island.pod_hosts)) {
    const auto found = evictions.find(host);
    const Time time = found != evictions.end() ? found->second : kForever;
    if (time != host->host().forced_out_at)
      tx.edit(*host, [&](Instance& draft) { draft.host().forced_out_at = time; });
  }
}

// Work is put off a named node though another may be free, and off others only once no slot is idle.
void mark_forced_out(const State& state, const Evictions& evictions, std::vector<Stake>& stakes) {
  struct Losses {
    int named = 0;
    int others = 0;
  };
  std::map<std::pair<std::string, HostNumber>, Losses> by_reservation;
  const auto lose = [&](const Instance& instance, Time time) {
    if (instance.tenure != Tenure::slot || time >= instance.timetable.terminate_at) return;
    Losses& losses = by_reservation[{instance.reservation_id, instance.host_number}];
    ++(is_earmarked(state, instance.node) ? losses.named : losses.others);
  };
  for (const auto& [instance, time] : evictions) {
    lose(*instance, time);
    for (const auto& [serial, machine] :
         state.island(instance->island).host(instance->host_number).machines) {
      if (machine->live()) lose(*machine, time);
    }
  }
  for (Stake& stake : stakes) {
    const auto found = by_reservation.find({stake.reservation->id, stake.host});
    if (found == by_reservation.end() || state.now() >= wind_down_time(*stake.reservation)) continue;
    const auto [named, others] = found->second;
    if (others > 0) stake.at_risk = std::max(stake.at_risk, stake.short_by) + others;
    stake.at_risk = std::max(stake.at_risk, named + others);
  }
}

// With no idle slot left, launches that still wait for a node fail. Beyond those, the excess is forced
// maintenance, and a queue's work makes way for it, or else the newest.
void shed_work(Transaction& tx, const IslandState& island, int excess) {
  std::vector<const Instance*> instances = snapshot(island.instances);
  std::reverse(instances.begin(), instances.end());
  std::ranges::stable_partition(instances, &Instance::is_lease);
  std::erase_if(instances, std::not_fn(is_promised_a_node));
  const auto is_going = [](const Instance* it) { return it->leaving() || it->noticed(); };
  excess -= static_cast<int>(std::erase_if(instances, is_going));
  for (const Instance* instance : instances) {
    if (excess <= 0 || !instance->node.empty()) continue;
    terminate(tx, *instance, kNoCapacity);
    --excess;
  }
  int unmet = 0;
  for (const auto& [serial, maintenance] : island.maintenance) {
    if (maintenance->forced && maintenance->node.empty() && maintenance->state == MaintenanceState::active) {
      unmet += maintenance->count - static_cast<int>(maintenance->nodes.size());
    }
  }
  excess = std::min(excess, unmet);
  for (const Instance* instance : instances) {
    if (excess <= 0 || !instance->live() || is_earmarked(tx.state(), instance->node)) continue;
    give_notice(tx, *instance, tx.now() + kInterruptionNotice);
    --excess;
  }
}

}  // namespace

void relieve(Transaction& tx, const IslandState& island) {
  const State& state = tx.state();
  const bool may_move = island.pool->islands.size() > 1 || !island.hosts.empty();
  if (!may_move || !is_overloaded(island, {tx.now(), kForever})) return;
  const int twice_counted = failed_under_maintenance(state, island, tx.now());
  const Span now{tx.now(), tx.now() + kSecond};
  carry_out(tx, Packer(state).relieve(island, now, island.deliverable() + twice_counted).moves);
  carry_out(tx, Packer(state).relieve(island, {now.end, kForever}, island.healthy() + twice_counted).moves);
}

bool shifts_shortfall(const Reservation& reservation, const IslandState& island, Time now) {
  const bool turning_point = now == reservation.span.start || now == wind_down_time(reservation) ||
                             now == reservation.timetable.held_until;
  // A host whose machines have kept their GPUs too long is short of them, though its island is not.
  const bool on_troubled_host = !island.hosts.empty() && island.troubles > island.down + island.overdue;
  return turning_point && (reservation.at_risk() > 0 || on_troubled_host ||
                           is_overloaded(island, {now - kSecond, now + 2 * kSecond}));
}

void mark_shortfall(Transaction& tx, const IslandState& island) {
  const State& state = tx.state();
  const bool has_marks = island.troubles > island.down + island.overdue;
  if (!has_marks && !is_overloaded(island, {tx.now(), kForever})) return;
  std::vector<Stake> stakes = stakes_newest_first(island, tx.now());
  const std::vector<HostStake> hosts = host_stakes(state, island);
  LostHosts lost;
  const int uncovered = mark_short(state, island, stakes, hosts, lost);
  FutureLack lack(state, island, stakes);
  mark_at_risk(stakes, hosts, lack, lost);
  const auto is_spared = [&](const IslandState& other, HostNumber host, Span span) {
    return &other == &island && !is_lost(lost.surely, host, span);
  };
  const std::vector<Move> moves =
      Packer(state).rescue(island, mark_slices(state, island, stakes, lost), is_spared);
  // The next round of settling marks what is left.
  if (!moves.empty()) return carry_out(tx, moves);

  // Only forced maintenance reaches work, and a mark is all that may be left of a window that was cancelled.
  if (has_marks) {
    const Evictions evictions = foresee_evictions(state, island, std::move(lack));
    mark_forced_out(state, evictions, stakes);
    mark_pod_hosts(tx, island, evictions);
  }
  mark_future_slots(tx, island,
                    [&](const PodSlot& it) { return is_lost(lost.surely, it.site.host, it.held()); });

  std::erase_if(stakes, [](const Stake& stake) {
    return stake.placement->short_by == stake.short_by && stake.placement->at_risk == stake.at_risk;
  });
  for (const Stake& stake : stakes) {
    tx.edit(*stake.reservation, [&](Reservation& edited) {
      Placement& marked =
          *std::ranges::find(edited.placements, Site{island.name(), stake.host}, &Placement::site);
      marked.short_by = stake.short_by;
      marked.at_risk = stake.at_risk;
      if (stake.short_by > 0) edited.no_show_after.reset();
    });
  }
  if (uncovered > 0) shed_work(tx, island, uncovered);
}

}  // namespace berth::ledger
