#include "service/history/fleet_history.h"

#include <algorithm>

#include "service/storage/stored.h"

namespace berth::store {

// The format on disk: only ever add to the end.
BERTH_STORED_FIELDS(service::PoolChange, it.zone, it.instance_type, it.from, it.nodes, it.node_seconds);

}  // namespace berth::store

namespace berth::service {
namespace {

constexpr std::string_view kPoolChanges = "pool-changes";  // by day: 2027-01-04

using Changes = std::vector<PoolChange>;

}  // namespace

PoolSizes pool_sizes(const ledger::State& state) {
  PoolSizes sizes;
  for (const Island& island : state.fleet().islands) {
    sizes[{island.zone, island.instance_type}] += static_cast<int>(island.nodes.size());
  }
  return sizes;
}

Time founded_at(const Work& work) {
  return work.state().get<ledger::Account>(work.operator_account()).created_at;
}

void note_pool_changes(Work& work, const PoolSizes& before) {
  PoolSizes added = pool_sizes(work.state());
  for (const auto& [pool, nodes] : before) added[pool] -= nodes;
  std::erase_if(added, [](const auto& entry) { return entry.second == 0; });
  if (added.empty()) return;

  const Time now = work.state().now();
  const Time from = std::max<Time>(std::chrono::floor<std::chrono::days>(now), founded_at(work));
  const std::string day = format_time(now).substr(0, 10);
  std::map<PoolSizes::key_type, PoolChange> today;
  if (const std::optional<std::string> stored = work.document(kPoolChanges, day)) {
    for (const PoolChange& change : decode_document<Changes>(*stored)) {
      today.emplace(std::pair{change.zone, change.instance_type}, change);
    }
  }
  for (const auto& [pool, nodes] : added) {
    PoolChange& change = today.try_emplace(pool, PoolChange{pool.first, pool.second, from}).first->second;
    change.nodes += nodes;
    change.node_seconds += nodes * (now - from).count();
  }
  Changes changes;
  for (const auto& [pool, change] : today) changes.push_back(change);
  work.put_document(kPoolChanges, day, store::encode(changes));
}

std::vector<PoolChange> pool_changes(Work& work, Time time) {
  Changes changes;
  for (const std::string& day : work.documents(kPoolChanges, format_time(time).substr(0, 7))) {
    for (PoolChange& change : decode_document<Changes>(day)) changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace berth::service
