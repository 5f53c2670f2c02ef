#include "ledger/placement/shortfall.h"

#include <algorithm>
#include <functional>
#include <map>

#include "ledger/compute/tenure.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {
namespace {

// A reservation's placement on the island, with the marks that it should have.
struct Stake {
  const Reservation* reservation = nullptr;
  Serial serial = 0;
  const Placement* placement = nullptr;  // until the reservation is next edited
  int short_by = 0;
  int at_risk = 0;
};

bool is_overloaded(const IslandState& island, Span span) {
  return island.calendar.peak(span) > island.deliverable();
}

// From then on nothing can be launched into its slots, so nobody misses them.
Time wind_down_time(const Reservation& reservation) {
  return reservation.prepaid() ? reservation.timetable.terminate_at : reservation.span.end;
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
    const Placement& placement =
        *std::ranges::find(reservation->placements, island.name(), &Placement::island);
    // What was lacking when the wind-down began was not delivered, and is credited to the end.
    const bool stays_short = now >= wind_down_time(*reservation) && !reservation->finished();
    stakes.push_back({reservation, key.second, &placement, stays_short ? placement.short_by : 0});
  }
  std::ranges::sort(stakes, std::greater(), &Stake::serial);
  return stakes;
}

// Returns what the idle slots could not cover.
int mark_short(const State& state, const IslandState& island, std::vector<Stake>& stakes) {
  const Time now = state.now();
  int excess = island.calendar.load_at(now) - island.deliverable();
  if (excess <= 0) return 0;
  excess -= failed_under_maintenance(state, island, now);
  for (const Stake& stake : stakes) {
    if (wind_down_span(stake).contains(now)) excess -= stake.placement->idle();
  }
  for (Stake& stake : stakes) {
    if (excess <= 0) break;
    if (!owed_span(stake).contains(now)) continue;
    stake.short_by = std::min(excess, stake.placement->idle());
    excess -= stake.short_by;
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
    for (const Stake& stake : stakes) take(wind_down_span(stake), stake.placement->idle());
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

 private:
  Span future_;
  Calendar lack_;
};

// Idle slots go first. What is left of the lack falls on work.
void mark_at_risk(std::vector<Stake>& stakes, FutureLack& lack) {
  for (Stake& stake : stakes) {
    if (!lack.remains()) return;
    const int lost = lack.take(owed_span(stake), stake.placement->idle());
    if (lost > stake.short_by) stake.at_risk = lost;
  }
}

using Evictions = std::map<const Instance*, Time>;

// When forced maintenance will take each instance's node: a named one at the window's start, and others as
// shed_work() will choose them.
Evictions foresee_evictions(const State& state, const IslandState& island, FutureLack lack) {
  Evictions evictions;
  std::vector<Span> windows;
  for (const auto& [serial, maintenance] : island.maintenance) {
    if (!maintenance->forced) continue;
    if (maintenance->node.empty()) {
      windows.push_back(maintenance->window);
    } else if (const auto* occupant = state.find<Instance>(state.get<Node>(maintenance->node).instance())) {
      evictions.emplace(occupant, maintenance->window.start);
    }
  }
  const auto held = [&](const Instance* it) {
    return Span{state.now(), it->holds_for_ever() ? kForever : it->timetable.held_until};
  };
  std::vector<const Instance*> newest_first;
  for (const auto& [serial, instance] : island.instances) {
    if (instance->tenure != Tenure::slot && instance->tenure != Tenure::hold) continue;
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
  for (const Instance* host : snapshot(island.hosts)) {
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
  std::map<std::string, Losses> by_reservation;
  for (const auto& [instance, time] : evictions) {
    if (instance->tenure != Tenure::slot || time >= instance->timetable.terminate_at) continue;
    Losses& losses = by_reservation[instance->reservation_id];
    ++(is_earmarked(state, instance->node) ? losses.named : losses.others);
  }
  for (Stake& stake : stakes) {
    const auto found = by_reservation.find(stake.reservation->id);
    if (found == by_reservation.end() || state.now() >= wind_down_time(*stake.reservation)) continue;
    const auto [named, others] = found->second;
    if (others > 0) stake.at_risk = std::max(stake.at_risk, stake.short_by) + others;
    stake.at_risk = std::max(stake.at_risk, named + others);
  }
}

// With no idle slot left, launches that still wait for a node fail. Beyond those, the excess is forced
// maintenance, and the newest work makes way for it.
void shed_work(Transaction& tx, const IslandState& island, int excess) {
  std::vector<const Instance*> instances = snapshot(island.instances);
  std::reverse(instances.begin(), instances.end());
  std::erase_if(instances,
                [](const Instance* it) { return it->tenure != Tenure::slot && it->tenure != Tenure::hold; });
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
  if (island.pool->islands.size() < 2 || !is_overloaded(island, {tx.now(), kForever})) return;
  const int twice_counted = failed_under_maintenance(state, island, tx.now());
  const Span now{tx.now(), tx.now() + kSecond};
  carry_out(tx, Packer(state).relieve(island, now, island.deliverable() + twice_counted).moves);
  carry_out(tx, Packer(state).relieve(island, {now.end, kForever}, island.healthy() + twice_counted).moves);
}

bool shifts_shortfall(const Reservation& reservation, const IslandState& island, Time now) {
  const bool turning_point = now == reservation.span.start || now == wind_down_time(reservation) ||
                             now == reservation.timetable.held_until;
  return turning_point &&
         (reservation.at_risk() > 0 || is_overloaded(island, {now - kSecond, now + 2 * kSecond}));
}

void mark_shortfall(Transaction& tx, const IslandState& island) {
  const State& state = tx.state();
  const bool has_marks = island.troubles > island.down + island.overdue;
  if (!has_marks && !is_overloaded(island, {tx.now(), kForever})) return;
  std::vector<Stake> stakes = stakes_newest_first(island, tx.now());
  const int uncovered = mark_short(state, island, stakes);
  FutureLack lack(state, island, stakes);
  mark_at_risk(stakes, lack);
  // Only forced maintenance reaches work, and a mark is all that may be left of a window that was cancelled.
  if (has_marks) {
    const Evictions evictions = foresee_evictions(state, island, std::move(lack));
    mark_forced_out(state, evictions, stakes);
    mark_pod_hosts(tx, island, evictions);
  }

  for (const Stake& stake : stakes) {
    if (stake.placement->short_by == stake.short_by && stake.placement->at_risk == stake.at_risk) continue;
    tx.edit(*stake.reservation, [&](Reservation& edited) {
      Placement& marked = *std::ranges::find(edited.placements, island.name(), &Placement::island);
      marked.short_by = stake.short_by;
      marked.at_risk = stake.at_risk;
    });
  }
  if (uncovered > 0) shed_work(tx, island, uncovered);
}

}  // namespace berth::ledger
