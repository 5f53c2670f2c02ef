#include "ledger/placement/pool_scan.h"

#include <algorithm>
#include <limits>

#include "ledger/compute/tenure.h"
#include "ledger/placement/packer.h"
#include "ledger/products/dates.h"

namespace berth::ledger {
namespace {

// For all the windows of one pool. Each window that is tried gets a whole Packer's budget, as its
// purchase will.
constexpr int kSearchSteps = 3 * Packer::kStepBudget;

constexpr Duration kHoursScanned = 14 * kDay;  // at a time

}  // namespace

PoolScan::PoolScan(const State& state, const Pool& pool, int count)
    : state_(state),
      pool_(pool),
      count_(count),
      islands_(pool.islands.size()),
      unsold_nodes_(pool.whole != nullptr ? pool.islands.size() : 0) {}

bool PoolScan::fits(Span window) {
  const Span hold{window.start, timetable_for(state_.policy(), window.end).held_until};
  return pool_.whole != nullptr ? slices_fit(hold) : nodes_fit(hold);
}

Time PoolScan::next_chance(Span window) const {
  const Span hold{window.start, timetable_for(state_.policy(), window.end).held_until};
  const bool of_nodes = pool_.whole == nullptr;
  std::optional<Time> chance;
  for (std::size_t index = 0; index < islands_.size(); ++index) {
    const IslandState& island = *pool_.islands[index];
    if (!island.sells(Form::blocks) || (of_nodes && island.sellable() < count_)) continue;
    if (!islands_[index].stops(hold)) return window.start;
    chance = std::min(chance.value_or(kForever), islands_[index].clear_at);
  }
  if (!chance || !of_nodes || islands_.size() < 2 || !may_move()) return chance.value_or(kForever);
  // Moving other holds may make room as soon as the pool as a whole has it.
  return std::min(*chance, pool_.calendar.clear_after(pool_.sellable - count_, hold).value_or(window.start));
}

bool PoolScan::may_move() const {
  return moving_ && steps_ < kSearchSteps;
}

bool PoolScan::is_clear(const Calendar& calendar, int limit, Span hold, Blocked& blocked) {
  if (blocked.stops(hold)) return false;
  const std::optional<Time> clear_at = calendar.clear_after(limit, hold);
  if (clear_at) blocked = {*clear_at, hold.end};
  return !clear_at;
}

bool PoolScan::nodes_fit(Span hold) {
  bool any_is_large_enough = false;
  // Among equals the first islands fill first, so the last are the likeliest to have room.
  for (std::size_t index = islands_.size(); index-- > 0;) {
    const IslandState& island = *pool_.islands[index];
    if (islands_[index].stops(hold)) {
      any_is_large_enough = true;
    } else if (island.sellable() >= count_ && island.sells(Form::blocks)) {
      any_is_large_enough = true;
      if (is_clear(island.calendar, island.sellable() - count_, hold, islands_[index])) return true;
    }
  }
  if (!any_is_large_enough || !may_move()) return false;
  Packer packer(state_);
  const bool found = packer.repack_for_whole(pool_, Form::blocks, hold, count_).has_value();
  steps_ += packer.steps();
  return found;
}

bool PoolScan::slices_fit(Span hold) {
  const int node_gpus = pool_.nodes().gpus();
  const int per_node = node_gpus / pool_.gpus();
  const int nodes = (count_ + per_node - 1) / per_node;
  const bool may_share = may_move() || any_host_may_have_room(hold);
  bool has_gpus = false;
  for (std::size_t index = islands_.size(); index-- > 0;) {
    const IslandState& island = *pool_.islands[index];
    if (!island.sells(Form::blocks) || islands_[index].stops(hold)) continue;
    if (is_clear(island.calendar, island.sellable() - nodes, hold, unsold_nodes_[index])) return true;
    const int limit = island.sellable() * node_gpus - count_ * pool_.gpus();
    has_gpus = has_gpus || (may_share && is_clear(island.gpus, limit, hold, islands_[index]));
  }
  if (!has_gpus) return false;

  SliceRequest request = slices_of(pool_, Form::blocks, hold, count_);
  request.one_island = true;
  Packer packer(state_);
  const PackingPlan plan =
      packer.place_slices(request, may_move() ? Packer::Moving::idle_holds : Packer::Moving::nothing);
  steps_ += packer.steps();
  if (plan.count() != count_) moving_ = false;  // moving slices seldom works for the next window either
  return plan.count() == count_;
}

// Goes through the hours once, until some host has had room for long enough, and remembers how far that was.
bool PoolScan::any_host_may_have_room(Span hold) {
  const Time first = round_up(hold.start, kHour);
  const int hours = static_cast<int>((round_up(hold.end, kHour) - first) / kHour);
  if (hours >= no_host_hours_ && no_host_from_.contains(first)) return false;

  // On an island that is sold out, a host is of use only while it has a node already.
  const HostLoads& table = pool_.nodes().host_loads;
  HostLoads::Row runs = table.blank_row();
  HostLoads::Row least(runs.size(), std::numeric_limits<std::uint16_t>::max());
  std::vector<std::vector<int>> columns(pool_.islands.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    for (const auto& [number, host] : pool_.islands[index]->hosts) {
      if (host.cluster().empty() && pool_.islands[index]->sells(Form::blocks))
        columns[index].push_back(host.column);
    }
  }
  std::vector<Time> changes_at(columns.size(), first);
  Time start = first - (hours - 1) * kHour;  // of the hold that would end with this hour
  for (Time hour = first; start < first + kHoursScanned; hour += kHour, start += kHour) {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (hour < changes_at[index]) continue;
      const IslandState& island = *pool_.islands[index];
      changes_at[index] = island.calendar.next_change(hour);
      const int needed = island.calendar.load_at(hour) >= island.sellable() ? 1 : 0;
      if (columns[index].empty() || least[columns[index].front()] == needed) continue;
      for (const int column : columns[index]) least[column] = needed;
    }
    if (table.extend_runs(hour, least, pool_.nodes().gpus() - pool_.gpus(), runs) >= hours) break;
  }
  no_host_from_ = {first, start};
  no_host_hours_ = hours;
  return hours == 0 || no_host_from_.empty();
}

}  // namespace berth::ledger
