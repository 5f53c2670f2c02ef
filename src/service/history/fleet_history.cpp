#include "service/history/fleet_history.h"

#include <algorithm>
#include <utility>

#include "ledger/reports/fleet_hours.h"
#include "service/storage/stored.h"
#include "service/writer/memory.h"
#include "service/writer/work.h"

namespace berth::store {

// The format on disk: only ever add to the end.
BERTH_STORED_FIELDS(ledger::GpuCounts, it.fleet, it.down, it.displaced, it.leased);
BERTH_STORED_FIELDS(service::PoolChange, it.zone, it.instance_type, it.from, it.nodes, it.node_seconds,
                    it.gpus, it.gpu_seconds, it.turned_away);

}  // namespace berth::store

namespace berth::service {
namespace {

constexpr std::string_view kPoolChanges = "pool-changes";       // by day: 2027-01-04
constexpr std::string_view kDownKnownFrom = "down-known-from";  // of the kind kServer

using PoolChanges = std::vector<PoolChange>;

std::string day_of_changes(Time time) {
  return format_time(time).substr(0, 10);
}

// Older versions counted only nodes.
PoolChanges decode_changes(const ledger::State& state, std::string_view document) {
  auto changes = decode_document<PoolChanges>(document);
  for (PoolChange& change : changes) {
    if (change.gpus.fleet != 0 || change.gpu_seconds.fleet != 0) continue;
    const int each = ledger::gpus_of_any(state, change.instance_type);
    change.gpus.fleet = std::int64_t{change.nodes} * each;
    change.gpu_seconds.fleet = change.node_seconds * each;
  }
  return changes;
}

// The fleet may have lost the pool while the request waited.
ledger::GpuCensus::PoolName pool_wanted(const ledger::State& state, const ledger::RequestChoice& choice) {
  const ledger::Pool* pool = state.find_pool(choice.zone, choice.instance_type);
  return {choice.zone, pool != nullptr ? pool->nodes().type->name : choice.instance_type};
}

}  // namespace

PoolSizes pool_sizes(const ledger::State& state) {
  PoolSizes sizes;
  for (const Island& island : state.fleet().islands) {
    sizes[{island.zone, island.instance_type}] += static_cast<int>(island.nodes.size());
  }
  return sizes;
}

Result<> FleetHistory::load(Memory& memory) {
  const ledger::State& state = memory.ledger.state();
  census_.recount(state);
  began_at_ = BERTH_TRY(read_one<Time>(memory.store, memory.vault, kDownKnownFrom));
  day_ = day_of_changes(state.now());
  const std::optional<store::Document> stored = BERTH_TRY(memory.store.document(kPoolChanges, day_));
  if (!stored) return {};
  const std::string document = BERTH_TRY(memory.vault.open(*stored));
  for (const PoolChange& change : decode_changes(state, document))
    changes_.emplace(std::pair{change.zone, change.instance_type}, change);
  return {};
}

void FleetHistory::begin(Memory& memory) {
  if (began_at_) return;
  began_at_ = memory.ledger.state().now();
  memory.put_document(kServer, kDownKnownFrom, store::encode(*began_at_));
  // Nobody knows since when these have been so.
  ledger::GpuCensus::ByPool found = census_.counts();
  for (auto& [pool, gpus] : found) gpus.fleet = 0;
  std::erase_if(found, [](const auto& entry) { return entry.second == ledger::GpuCounts(); });
  add_gpus(memory, found);
  save(memory);
}

void FleetHistory::note(Memory& memory, const ledger::Changes& changes) {
  const ledger::State& state = memory.ledger.state();
  begin(memory);
  add_gpus(memory, census_.update(state, changes));
  for (const ledger::RecordChange& change : changes.records) {
    const auto* request = std::get_if<ledger::WaitingRequest>(&change.record);
    const std::int64_t seconds = request != nullptr && change.retired ? gpu_seconds_turned_away(*request) : 0;
    if (seconds == 0) continue;
    // Under one pool alone, so that the pools add up to the fleet.
    change_today(memory, pool_wanted(state, request->choices.front())).turned_away += seconds;
  }
  save(memory);
}

void FleetHistory::note_fleet(Memory& memory, const PoolSizes& before) {
  const ledger::State& state = memory.ledger.state();
  begin(memory);
  PoolSizes added = pool_sizes(state);
  for (const auto& [pool, nodes] : before) added[pool] -= nodes;
  for (const auto& [pool, nodes] : added) {
    if (nodes == 0) continue;
    PoolChange& change = change_today(memory, pool);
    change.nodes += nodes;
    change.node_seconds += nodes * (state.now() - change.from).count();
  }
  add_gpus(memory, census_.recount(state));
  save(memory);
}

PoolChange& FleetHistory::change_today(const Memory& memory, const ledger::GpuCensus::PoolName& pool) {
  const ledger::State& state = memory.ledger.state();
  if (const std::string day = day_of_changes(state.now()); std::exchange(day_, day) != day) changes_.clear();
  const Time founded = state.get<ledger::Account>(memory.head.operator_account).created_at;
  const Time from = std::max<Time>(std::chrono::floor<std::chrono::days>(state.now()), founded);
  unsaved_ = true;
  return changes_.try_emplace(pool, PoolChange{pool.first, pool.second, from}).first->second;
}

void FleetHistory::add_gpus(const Memory& memory, const ledger::GpuCensus::ByPool& added) {
  for (const auto& [pool, gpus] : added) {
    PoolChange& change = change_today(memory, pool);
    change.gpus.add(gpus);
    change.gpu_seconds.add(gpus, (memory.ledger.state().now() - change.from).count());
  }
}

void FleetHistory::save(Memory& memory) {
  if (!std::exchange(unsaved_, false)) return;
  PoolChanges changes;
  for (const auto& [pool, change] : changes_) changes.push_back(change);
  memory.put_document(kPoolChanges, day_, store::encode(changes));
}

Time founded_at(const Work& work) {
  return work.state().get<ledger::Account>(work.operator_account()).created_at;
}

Time down_known_from(Work& work) {
  return work.memory().fleet_history.began_at().value_or(work.state().now());
}

std::vector<PoolChange> present_pools(Work& work) {
  const FleetHistory& history = work.memory().fleet_history;
  PoolChanges pools;
  for (const auto& [pool, nodes] : pool_sizes(work.state())) {
    const auto counted = history.census().counts().find(pool);
    ledger::GpuCounts gpus =
        counted != history.census().counts().end() ? counted->second : ledger::GpuCounts();
    if (!history.began_at()) gpus = {.fleet = gpus.fleet};
    pools.push_back({pool.first, pool.second, founded_at(work), nodes, 0, gpus});
  }
  return pools;
}

std::vector<PoolChange> pool_changes(Work& work, Time time) {
  PoolChanges changes;
  for (const std::string& day : work.documents(kPoolChanges, format_time(time).substr(0, 7))) {
    for (PoolChange& change : decode_changes(work.state(), day)) changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace berth::service
