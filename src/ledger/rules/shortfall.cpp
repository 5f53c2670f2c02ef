#include "ledger/rules/shortfall.h"

#include <algorithm>
#include <functional>
#include <map>

#include "ledger/footprint.h"
#include "ledger/rules/handover.h"
#include "ledger/rules/maintenance.h"
#include "ledger/rules/packer.h"
#include "ledger/rules/tenure.h"

namespace berth::ledger {
namespace {

// A reservation's share of the island, with the marks that it should have.
struct Stake {
  const Reservation* reservation = nullptr;
  Serial serial = 0;
  const Share* share = nullptr;  // until the reservation is next edited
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
    const Share& share = *std::ranges::find(reservation->shares, island.name(), &Share::island);
    // What was lacking when the wind-down began was not delivered, and is credited to the end.
    const bool stays_short = now >= wind_down_time(*reservation) && !reservation->finished();
    stakes.push_back({reservation, key.second, &share, stays_short ? share.short_by : 0});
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
    if (wind_down_span(stake).contains(now)) excess -= stake.share->idle();
  }
  for (Stake& stake : stakes) {
    if (excess <= 0) break;
    if (!owed_span(stake).contains(now)) continue;
    stake.short_by = std::min(excess, stake.share->idle());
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
    for (const Stake& stake : stakes) take(wind_down_span(stake), stake.share->idle());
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

// Idle slots go first. Only forced maintenance reaches those in use.
void mark_at_risk(std::vector<Stake>& stakes, FutureLack lack) {
  for (const bool in_use : {false, true}) {
    for (Stake& stake : stakes) {
      if (!lack.remains()) return;
      const int idle = stake.share->idle();
      const int lost = lack.take(owed_span(stake), in_use ? stake.share->used : idle);
      const int total = lost + (in_use ? idle : 0);
      if (lost > 0 && total > stake.short_by) stake.at_risk = total;
    }
  }
}

// When forced maintenance will take each instance's node: a named one at the window's start, and others as
// shed_work() will choose them.
std::map<const Instance*, Time> foresee_evictions(const State& state, const IslandState& island,
                                                  const std::vector<Stake>& stakes) {
  std::map<const Instance*, Time> evictions;
  std::vector<Span> windows;
  for (const auto& [serial, maintenance] : island.maintenance) {
    if (!maintenance->forced) continue;
    if (maintenance->node.empty()) {
      windows.push_back(maintenance->window);
    } else if (const auto* occupant = state.find<Instance>(state.get<Node>(maintenance->node).occupant)) {
      evictions.emplace(occupant, maintenance->window.start);
    }
  }
  if (windows.empty()) return evictions;
  std::ranges::sort(windows, {}, &Span::start);
  FutureLack lack(state, island, stakes);
  for (const Stake& stake : stakes) lack.take(owed_span(stake), stake.share->idle());
  for (auto entry = island.instances.rbegin(); entry != island.instances.rend() && lack.remains(); ++entry) {
    const Instance* instance = entry->second;
    if (instance->tenure != Tenure::slot && instance->tenure != Tenure::hold) continue;
    if (is_earmarked(state, instance->node)) continue;
    const Span held{state.now(), instance->holds_for_ever() ? kForever : instance->timetable.held_until};
    for (const Span window : windows) {
      if (lack.remains_in(held.intersect(window))) evictions.emplace(instance, window.start);
    }
    lack.take(held, 1);
  }
  return evictions;
}

// A pod reservation holds no nodes of its own, so its risk is read from its hosts.
void mark_pod_hosts(Transaction& tx, const IslandState& island, const std::vector<Stake>& stakes) {
  const auto evictions = foresee_evictions(tx.state(), island, stakes);
  for (const Instance* host : snapshot(island.pod_hosts)) {
    const auto found = evictions.find(host);
    Time time = found != evictions.end() ? found->second : kForever;
    // One that has been told to make way stays at risk until it has gone.
    if (host->leaving() || host->noticed()) time = std::min(time, host->forced_out_at);
    if (time != host->forced_out_at) tx.edit(*host, [&](Instance& draft) { draft.forced_out_at = time; });
  }
}

// Counts cannot show that work will be put off a named node, since another may be free.
void mark_forced_out(const State& state, const IslandState& island, std::vector<Stake>& stakes) {
  std::map<std::string, int> forced_out;
  for (const auto& [serial, maintenance] : island.maintenance) {
    if (!maintenance->forced || maintenance->node.empty()) continue;
    const auto* occupant = state.find<Instance>(state.get<Node>(maintenance->node).occupant);
    if (occupant == nullptr || !occupant->live() || occupant->tenure != Tenure::slot) continue;
    if (maintenance->window.start < occupant->timetable.terminate_at) ++forced_out[occupant->reservation_id];
  }
  if (forced_out.empty()) return;
  for (Stake& stake : stakes) stake.at_risk = std::max(stake.at_risk, forced_out[stake.reservation->id]);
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
    if (maintenance->forced && maintenance->node.empty() && maintenance->state == ReservationState::active) {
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
  return turning_point && is_overloaded(island, {now - kSecond, now + 2 * kSecond});
}

void mark_shortfall(Transaction& tx, const IslandState& island) {
  const State& state = tx.state();
  const bool has_marks = island.troubles > island.down + island.overdue;
  if (!has_marks && !is_overloaded(island, {tx.now(), kForever})) return;
  std::vector<Stake> stakes = stakes_newest_first(island, tx.now());
  const int uncovered = mark_short(state, island, stakes);
  mark_at_risk(stakes, FutureLack(state, island, stakes));
  mark_forced_out(state, island, stakes);
  if (!island.pod_hosts.empty()) mark_pod_hosts(tx, island, stakes);

  for (const Stake& stake : stakes) {
    if (stake.share->short_by == stake.short_by && stake.share->at_risk == stake.at_risk) continue;
    tx.edit(*stake.reservation, [&](Reservation& edited) {
      Share& marked = *std::ranges::find(edited.shares, island.name(), &Share::island);
      marked.short_by = stake.short_by;
      marked.at_risk = stake.at_risk;
    });
  }
  if (uncovered > 0) shed_work(tx, island, uncovered);
}

}  // namespace berth::ledger
