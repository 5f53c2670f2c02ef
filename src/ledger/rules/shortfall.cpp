#include "ledger/rules/shortfall.h"

#include <algorithm>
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
  Share share;
};

// Nothing can be launched into these slots any more, so nobody misses them.
bool is_winding_down(const Reservation& reservation, Time time) {
  return time >= (reservation.prepaid() ? reservation.timetable.terminate_at : reservation.span.end);
}

std::vector<Stake> stakes_newest_first(const IslandState& island, Time now) {
  std::vector<Stake> stakes;
  for (const auto& [key, reservation] : island.reservations) {
    for (const Share& share : reservation->shares) {
      if (share.island != island.name()) continue;
      // What was lacking when the wind-down began was not delivered, and is credited to the end.
      const bool stays_short = is_winding_down(*reservation, now) && !reservation->finished();
      stakes.push_back({reservation, {{}, share.count, share.used, stays_short ? share.short_by : 0}});
    }
  }
  std::sort(stakes.begin(), stakes.end(),
            [](const Stake& a, const Stake& b) { return a.reservation->serial > b.reservation->serial; });
  return stakes;
}

int excess_at(const State& state, const IslandState& island, const std::vector<Stake>& stakes, Time time) {
  const bool now = time == state.now();
  int excess = island.calendar.load_at(time) - (now ? island.deliverable() : island.healthy()) -
               failed_under_maintenance(state, island, time);
  for (const Stake& stake : stakes) {
    if (hold_span(*stake.reservation).contains(time) && is_winding_down(*stake.reservation, time)) {
      excess -= stake.share.idle();
    }
  }
  return excess;
}

bool is_owed(const Stake& stake, Time time) {
  return time >= stake.reservation->span.start && !is_winding_down(*stake.reservation, time);
}

// Returns what the idle slots could not cover.
int mark_short(std::vector<Stake>& stakes, Time now, int excess) {
  for (Stake& stake : stakes) {
    if (excess <= 0) break;
    if (!is_owed(stake, now)) continue;
    stake.share.short_by = std::min(excess, stake.share.idle());
    excess -= stake.share.short_by;
  }
  return excess;
}

// Idle slots go first. Only forced maintenance reaches those in use.
void mark_at_risk(std::vector<Stake>& stakes, Time time, int excess) {
  for (const bool in_use : {false, true}) {
    for (Stake& stake : stakes) {
      if (excess <= 0) return;
      if (!is_owed(stake, time)) continue;
      const int lost = std::min(excess, in_use ? stake.share.used : stake.share.idle());
      const int total = lost + (in_use ? stake.share.idle() : 0);
      if (total > stake.share.short_by) stake.share.at_risk = std::max(stake.share.at_risk, total);
      excess -= lost;
    }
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
  for (Stake& stake : stakes) {
    stake.share.at_risk = std::max(stake.share.at_risk, forced_out[stake.reservation->id]);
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
  if (island.pool->islands.size() < 2) return;
  const int twice_counted = failed_under_maintenance(state, island, tx.now());
  const Span now{tx.now(), tx.now() + kSecond};
  carry_out(tx, Packer(state).relieve(island, now, island.deliverable() + twice_counted).moves);
  carry_out(tx, Packer(state).relieve(island, {now.end, kForever}, island.healthy() + twice_counted).moves);
}

void mark_shortfall(Transaction& tx, const IslandState& island) {
  const State& state = tx.state();
  std::vector<Stake> stakes = stakes_newest_first(island, tx.now());
  const int uncovered = mark_short(stakes, tx.now(), excess_at(state, island, stakes, tx.now()));
  Span rest{tx.now() + kSecond, kForever};
  while (const std::optional<Time> time = island.calendar.first_above(island.healthy(), rest)) {
    mark_at_risk(stakes, *time, excess_at(state, island, stakes, *time));
    rest.start = island.calendar.next_change(*time);
  }
  mark_forced_out(state, island, stakes);

  for (const Stake& stake : stakes) {
    const auto& shares = stake.reservation->shares;
    const auto share = std::find_if(shares.begin(), shares.end(),
                                    [&](const Share& it) { return it.island == island.name(); });
    if (share->short_by == stake.share.short_by && share->at_risk == stake.share.at_risk) continue;
    tx.edit(*stake.reservation, [&](Reservation& edited) {
      Share& marked = *(edited.shares.begin() + (share - shares.begin()));
      marked.short_by = stake.share.short_by;
      marked.at_risk = stake.share.at_risk;
    });
  }
  if (uncovered > 0) shed_work(tx, island, uncovered);
}

}  // namespace berth::ledger
