#include "ledger/reports/gpu_census.h"

#include <variant>
#include <vector>

namespace berth::ledger {
namespace {

GpuCensus::PoolName pool_name_of(const IslandState& island) {
  return {island.spec->zone, island.spec->instance_type};
}

GpuCounts displaced_part(int gpus, const std::vector<Payee>& lenders) {
  for (const Payee& lender : lenders) gpus -= lender.gpus;
  return {.displaced = gpus};
}

// A lease that never opened only keeps its node for a booking.
bool serves_queue(const Instance& instance) {
  return instance.is_lease() && instance.state == InstanceState::running &&
         instance.lease().clear_at > instance.hold.start;
}

}  // namespace

void GpuCounts::add(const GpuCounts& other, std::int64_t times) {
  fleet += other.fleet * times;
  down += other.down * times;
  displaced += other.displaced * times;
  leased += other.leased * times;
}

int gpus_of_any(const State& state, const std::string& instance_type) {
  if (state.fleet().instance_types.contains(instance_type)) return state.gpus_of(instance_type);
  const InstanceType* builtin = find_builtin_instance_type(instance_type);
  return builtin == nullptr ? 0 : builtin->accelerator.count;
}

GpuCensus::ByPool GpuCensus::recount(const State& state) {
  ByPool added;
  for (const auto& [pool, gpus] : counts_) added[pool].add(gpus, -1);
  nodes_.clear();
  work_.clear();
  for (const IslandState& island : state.islands())
    added[pool_name_of(island)].fleet += std::int64_t{island.size()} * island.node_gpus();
  for (const auto& [name, node] : state.all<Node>()) count_node(state, node.id, added);
  for (const auto& [id, instance] : state.all<Instance>()) count_instance(state, instance.id, added);
  return apply(std::move(added));
}

GpuCensus::ByPool GpuCensus::update(const State& state, const Changes& changes) {
  ByPool added;
  for (const RecordChange& change : changes.records) {
    if (const auto* node = std::get_if<Node>(&change.record)) count_node(state, node->id, added);
    if (const auto* slot = std::get_if<PodSlot>(&change.record)) count_slot(state, slot->id, added);
    if (const auto* instance = std::get_if<Instance>(&change.record))
      count_instance(state, instance->id, added);
  }
  return apply(std::move(added));
}

void GpuCensus::count_node(const State& state, const NodeName& name, ByPool& added) {
  withdraw(nodes_, name, added);
  const Node* node = state.find(name);
  if (node == nullptr || (node->health == Health::healthy && node->maintenance().empty())) return;
  const IslandState& island = *state.island_of_node(name);
  enter(nodes_, name, {pool_name_of(island), {.down = island.node_gpus()}}, added);
}

void GpuCensus::count_instance(const State& state, const InstanceId& id, ByPool& added) {
  withdraw(work_, id, added);
  const Instance* instance = state.find(id);
  if (instance == nullptr) return;
  if (serves_queue(*instance)) {
    const IslandState& island = state.island(instance->island);
    return enter(work_, id, {pool_name_of(island), {.leased = island.node_gpus()}}, added);
  }
  // A host's notice reaches its pods without changing their records.
  if (instance->hosts_pods()) {
    for (const auto& [serial, slot] : state.slots_on(id)) count_slot(state, slot->id, added);
  }
  if (instance->role() != Role::machine || instance->tenure != Tenure::interruptible ||
      instance->state != InstanceState::running || !instance->noticed())
    return;
  const GpuCounts gpus = displaced_part(state.gpus_of(instance->instance_type), instance->lenders);
  enter(work_, id, {pool_name_of(state.island(instance->island)), gpus}, added);
}

void GpuCensus::count_slot(const State& state, const PodSlotId& id, ByPool& added) {
  withdraw(work_, id, added);
  const PodSlot* slot = state.find(id);
  if (slot == nullptr || !slot->interruptible || !slot->claimed()) return;
  const Instance& host = state.get(slot->host);
  if (slot->evict_at == kForever && !host.noticed()) return;
  enter(work_, id, {pool_name_of(state.island(host.island)), displaced_part(slot->shape.gpus, slot->lenders)},
        added);
}

void GpuCensus::withdraw(Table<Entry>& entries, const std::string& id, ByPool& added) {
  if (const auto entry = entries.extract(id)) added[entry.mapped().pool].add(entry.mapped().gpus, -1);
}

void GpuCensus::enter(Table<Entry>& entries, const std::string& id, const Entry& entry, ByPool& added) {
  entries.emplace(id, entry);
  added[entry.pool].add(entry.gpus);
}

GpuCensus::ByPool GpuCensus::apply(ByPool added) {
  std::erase_if(added, [](const auto& entry) { return entry.second == GpuCounts(); });
  for (const auto& [pool, gpus] : added) counts_[pool].add(gpus);
  return added;
}

}  // namespace berth::ledger
