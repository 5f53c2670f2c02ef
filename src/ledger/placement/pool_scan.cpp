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

}  // namespace

PoolScan::PoolScan(const State& state, const Pool& pool, int count, const ClusterName& cluster)
    : state_(state),
      pool_(pool),
      count_(count),
      cluster_(state, pool, cluster),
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
    if (!island.sells(Form::blocks) || (of_nodes && !is_large_enough(island))) continue;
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

bool PoolScan::is_large_enough(const IslandState& island) const {
  return std::min(island.sellable(), cluster_.nodes(island)) >= count_;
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
    } else if (is_large_enough(island) && island.sells(Form::blocks)) {
      any_is_large_enough = true;
      if (is_clear(island.calendar, island.sellable() - count_, hold, islands_[index]) &&
          cluster_.admits(island, hold, count_))
        return true;
    }
  }
  if (!any_is_large_enough || !may_move()) return false;
  Packer packer(state_);
  const bool found = packer.repack_for_whole(pool_, Form::blocks, hold, count_, cluster_).has_value();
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

// Goes through each hour once, however many windows it is asked about.
bool PoolScan::any_host_may_have_room(Span hold) {
  const Span hours{round_up(hold.start, kHour), round_up(hold.end, kHour)};
  if (hours.empty()) return true;
  if (!hosts_) hosts_ = host_runs_from(hours.start);
  if (hours.start < hosts_->first)
    hosts_ = host_runs_from(std::min(hours.start, round_up(state_.now(), kHour)));
  const auto count = (hours.end - hosts_->first) / kHour;
  while (std::ssize(hosts_->longest) < count) count_next_hour(*hosts_);
  return hosts_->longest[count - 1] >= hours.length() / kHour;
}

PoolScan::HostRuns PoolScan::host_runs_from(Time first) const {
  HostRuns hosts{.first = first, .runs = pool_.nodes().host_loads.blank_row()};
  hosts.least.assign(hosts.runs.size(), std::numeric_limits<std::uint16_t>::max());
  for (const IslandState* island : pool_.islands) {
    std::vector<int>& columns = hosts.columns.emplace_back();
    for (const auto& [number, host] : island->hosts) {
      if (host.cluster().empty() && island->sells(Form::blocks)) columns.push_back(host.column);
    }
    hosts.changes_at.push_back(columns.empty() ? kForever : first);
  }
  return hosts;
}

void PoolScan::count_next_hour(HostRuns& hosts) const {
  const Time hour = hosts.first + std::ssize(hosts.longest) * kHour;
  for (std::size_t index = 0; index < hosts.columns.size(); ++index) {
    if (hour < hosts.changes_at[index]) continue;
    const IslandState& island = *pool_.islands[index];
    hosts.changes_at[index] = island.calendar.next_change(hour);
    // On an island that is sold out, a host is of use only while it has a node already.
    const int needed = island.calendar.load_at(hour) >= island.sellable() ? 1 : 0;
    if (hosts.least[hosts.columns[index].front()] == needed) continue;
    for (const int column : hosts.columns[index]) hosts.least[column] = needed;
  }
  const Pool& nodes = pool_.nodes();
  hosts.longest.push_back(
      nodes.host_loads.extend_runs(hour, hosts.least, nodes.gpus() - pool_.gpus(), hosts.runs));
}

}  // namespace berth::ledger
