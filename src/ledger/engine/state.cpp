#include "ledger/engine/state.h"

#include "base/core/invariant.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {
namespace {

template <typename T>
const T& find_or_empty(const Table<T>& table, const std::string& key) {
  static const T kEmpty{};
  const auto found = table.find(key);
  return found == table.end() ? kEmpty : found->second;
}

}  // namespace

// A pod has a shape of its own, so no size is sold for one.
bool Pool::sells(Form form) const {
  if (whole != nullptr && form == Form::pods) return false;
  return std::any_of(islands.begin(), islands.end(), [&](const IslandState* it) { return it->sells(form); });
}

void Openings::add(const Pool& pool, Span span) {
  Span& all = pools.try_emplace(&pool, span).first->second;
  all = {std::min(all.start, span.start), std::max(all.end, span.end)};
}

void Openings::add(const Openings& other) {
  for (const auto& [pool, span] : other.pools) add(*pool, span);
  accounts.insert(other.accounts.begin(), other.accounts.end());
  requests.insert(other.requests.begin(), other.requests.end());
  everything = everything || other.everything;
}

State::State(Fleet fleet, Counters counters) : fleet_(std::move(fleet)), counters_(counters) {
  for (const Island& spec : fleet_.islands) {
    IslandState& island = islands_.emplace_back();
    const auto join_pool = [&](const std::string& instance_type) -> Pool& {
      Pool& joined = pools_[{spec.zone, instance_type}];
      joined.region = spec.region;
      joined.zone = spec.zone;
      joined.type = &fleet_.instance_types.at(instance_type);
      joined.price = fleet_.prices.at(instance_type);
      joined.islands.push_back(&island);
      return joined;
    };
    Pool& pool = join_pool(spec.instance_type);
    for (const int gpus : spec.sizes) join_pool(size_name(spec.instance_type, gpus)).whole = &pool;

    island.spec = &spec;
    island.pool = &pool;
    island.position = static_cast<int>(islands_.size()) - 1;
    std::set<int>& free = island.free_nodes[""];
    for (int index = 0; index < island.size(); ++index) {
      free.insert(free.end(), index);
      node_places_[spec.nodes[index]] = {&island, index};
    }
    islands_by_name_[spec.name] = &island;

    pool.sellable += island.sellable();
    if (island.sells(Form::blocks)) pool.block_sellable += island.sellable();
  }
  next_look_ = next_look_at_wait_list(*this);
}

State::~State() = default;

void State::set_down_until(Time time) {
  counters_.down_until = time;
  next_look_ = next_look_at_wait_list(*this);
  openings_.everything = true;
}

const Account* State::account_named(const std::string& name) const {
  return find_or_empty(accounts_by_name_, name);
}

const IslandState* State::find_island(const std::string& name) const {
  return find_or_empty(islands_by_name_, name);
}

const IslandState& State::island(const std::string& name) const {
  const IslandState* found = find_island(name);
  invariant(found != nullptr, "a record names an island that the fleet does not have");
  return *found;
}

const IslandState* State::island_of_node(const std::string& node) const {
  return find_or_empty(node_places_, node).first;
}

Node State::node(const NodeName& name) const {
  const Node* stored = find<Node>(name);
  return stored != nullptr ? *stored : Node{.id = name};
}

const Pool* State::find_pool(const std::string& zone, const std::string& instance_type) const {
  const auto found = pools_.find({zone, instance_type});
  return found == pools_.end() ? nullptr : &found->second;
}

int State::gpus_of(const std::string& instance_type) const {
  const auto found = fleet_.instance_types.find(instance_type);
  return found == fleet_.instance_types.end() ? 0 : found->second.accelerator.count;
}

const Holdings& State::holdings(const AccountId& account) const {
  return find_or_empty(holdings_, account);
}

const ClusterState& State::cluster_state(const ClusterName& cluster) const {
  return find_or_empty(clusters_, cluster);
}

Time State::named_from(const NodeName& node) const {
  const std::multiset<Time>& starts = find_or_empty(named_starts_, node);
  return starts.empty() ? kForever : *starts.begin();
}

const BySerial<Instance>& State::instances_in(const ReservationId& reservation_id) const {
  return find_or_empty(instances_by_reservation_, reservation_id);
}

const BySerial<PodSlot>& State::slots_of(const ReservationId& reservation_id) const {
  return find_or_empty(slots_by_reservation_, reservation_id);
}

const BySerial<PodSlot>& State::slots_on(const InstanceId& host) const {
  return find_or_empty(slots_by_host_, host);
}

const BySerial<PodSlot>& State::idle_slots_of(const ReservationId& reservation_id) const {
  return find_or_empty(idle_slots_, reservation_id);
}

const std::map<SlotKind, int>& State::slot_counts(const ReservationId& reservation_id) const {
  return find_or_empty(slot_counts_, reservation_id);
}

}  // namespace berth::ledger
