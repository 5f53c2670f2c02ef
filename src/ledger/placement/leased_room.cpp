#include "ledger/placement/leased_room.h"

#include <algorithm>
#include <functional>
#include <map>
#include <vector>

#include "ledger/queries.h"

namespace berth::ledger {
namespace {

struct LeasedRoom {
  int nodes = 0;           // that would be unsold throughout the span, were there no leases
  std::vector<Time> ends;  // of the leases that reach into it

  // When enough of the leases will have ended. kForever if that would not help, or is not needed.
  Time frees(int wanted) {
    if (wanted > nodes || wanted <= nodes - std::ssize(ends)) return kForever;
    std::ranges::sort(ends, std::greater());
    return ends[nodes - wanted];
  }
};

// By island. They are found through their clusters, so that a fleet without Slurm pays nothing.
std::map<std::string, std::vector<Time>> lease_ends_after(const State& state, Time start) {
  std::map<std::string, std::vector<Time>> ends;
  for (const auto& [name, cluster] : state.all<Cluster>()) {
    if (cluster.scheduler != Scheduler::slurm) continue;
    for (const auto& [serial, instance] : state.cluster_state(cluster.id).instances) {
      if (instance->is_lease() && instance->hold.end > start)
        ends[instance->island].push_back(instance->hold.end);
    }
  }
  return ends;
}

int unsold_but_for_leases(const IslandState& island, Span span, const std::vector<Time>& ends) {
  if (ends.empty()) return std::max(0, island.unsold(span));
  Calendar sold;
  for (const Piece& piece : island.calendar.pieces(span)) sold.add(piece.span, piece.load);
  for (const Time end : ends) sold.add({span.start, std::min(end, span.end)}, -1);
  return std::max(0, island.sellable() - sold.peak(span));
}

// Otherwise what ends then is a job that outlasts its lease.
bool is_open_up_to(const Pool& pool, Time end, Duration turnaround) {
  return std::ranges::any_of(pool.islands, [&](const IslandState* island) {
    return std::ranges::any_of(island->instances, [&](const auto& entry) {
      const Instance& it = *entry.second;
      return it.is_lease() && it.hold.end == end && it.lease().open_until + turnaround >= end;
    });
  });
}

}  // namespace

std::optional<std::string> leases_in_the_way(const State& state, const Pool& pool, Form form, Span span,
                                             int count) {
  span.start = std::max(span.start, state.now());
  auto ends = lease_ends_after(state, span.start);
  if (ends.empty() || span.empty() || count < 1) return std::nullopt;
  const int per_node = pool.whole != nullptr ? pool.whole->gpus() / pool.gpus() : 1;
  const int wanted = (count + per_node - 1) / per_node;

  Time free_from = kForever;
  LeasedRoom all;
  for (const IslandState* island : pool.islands) {
    if (!island->sells(form)) continue;
    const std::vector<Time>& own = ends[island->name()];
    LeasedRoom room{unsold_but_for_leases(*island, span, own), own};
    all.nodes += room.nodes;
    all.ends.insert(all.ends.end(), own.begin(), own.end());
    free_from = std::min(free_from, room.frees(wanted));
  }
  if (form != Form::blocks && form != Form::subscriptions) free_from = std::min(free_from, all.frees(wanted));
  if (free_from == kForever) return std::nullopt;
  const std::string until = zone_of(state.policy()).format(free_from);
  if (!is_open_up_to(pool, free_from, state.policy().turnaround))
    return fmt::format("A job in Slurm's queue may keep one of the nodes until {}", until);
  return fmt::format(
      "Slurm's queue has the nodes until {}. Its leases move on with time, so book about {} ahead", until,
      format_duration(std::chrono::ceil<std::chrono::minutes>(free_from - state.now())));
}

}  // namespace berth::ledger
