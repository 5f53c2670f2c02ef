#include "ledger/placement/pool_scan.h"

#include <algorithm>

#include "ledger/compute/tenure.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {
namespace {

// For all the windows of one pool. Each window that is tried gets a whole Packer's budget, as its
// purchase will.
constexpr int kSearchSteps = 3 * Packer::kStepBudget;

}  // namespace

PoolScan::PoolScan(const State& state, const Pool& pool, int count)
    : state_(state), pool_(pool), count_(count), islands_(pool.islands.size()) {}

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
  if (!chance || !of_nodes || islands_.size() < 2 || steps_ >= kSearchSteps) return chance.value_or(kForever);
  // Moving other holds may make room as soon as the pool as a whole has it.
  return std::min(*chance, pool_.calendar.clear_after(pool_.sellable - count_, hold).value_or(window.start));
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
  if (!any_is_large_enough || steps_ >= kSearchSteps) return false;
  Packer packer(state_);
  const bool found = packer.repack_for_whole(pool_, Form::blocks, hold, count_).has_value();
  steps_ += packer.steps();
  return found;
}

bool PoolScan::slices_fit(Span hold) {
  const int node_gpus = pool_.nodes().gpus();
  const int per_node = node_gpus / pool_.gpus();
  std::vector<std::size_t> with_gpus;
  for (std::size_t index = islands_.size(); index-- > 0;) {
    const IslandState& island = *pool_.islands[index];
    const int limit = island.sellable() * node_gpus - count_ * pool_.gpus();
    if (!is_clear(island.gpus, limit, hold, islands_[index]) || !island.sells(Form::blocks)) continue;
    if (island.unsold(hold) * per_node >= count_) return true;
    with_gpus.push_back(index);
  }
  const bool may_move = steps_ < kSearchSteps;
  const auto has_room = [&](std::size_t index) { return any_host_has_room(index, hold); };
  if (with_gpus.empty() || (!may_move && std::ranges::none_of(with_gpus, has_room))) return false;

  SliceRequest request = slices_of(pool_, Form::blocks, hold, count_);
  request.one_island = true;
  Packer packer(state_);
  const PackingPlan plan =
      packer.place_slices(request, may_move ? Packer::Moving::idle_holds : Packer::Moving::nothing);
  steps_ += packer.steps() + Packer::kStepBudget;
  return plan.count() == count_;
}

bool PoolScan::any_host_has_room(std::size_t index, Span hold) {
  const IslandState& island = *pool_.islands[index];
  hosts_.resize(islands_.size());
  if (hosts_[index].empty()) {
    for (const auto& [number, host] : island.hosts) hosts_[index].emplace_back(&host, Blocked{});
  }
  // When every node is sold, only a host that has one then is of use.
  const std::optional<Time> sold_out_at = island.calendar.first_above(island.sellable() - 1, hold);
  for (auto& [host, blocked] : hosts_[index]) {
    if (!is_clear(host->gpus, island.node_gpus() - pool_.gpus(), hold, blocked)) continue;
    if (sold_out_at && host->gpus.load_at(*sold_out_at) == 0) continue;
    if (std::ranges::all_of(host->gaps(hold), [&](Span gap) { return island.unsold(gap) > 0; })) return true;
  }
  return false;
}

}  // namespace berth::ledger
