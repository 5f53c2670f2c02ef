#include "ledger/engine/apply_fleet.h"

#include "ledger/engine/checks.h"
#include "ledger/nodes/handover.h"

namespace berth::ledger {
namespace {

Result<> check_island(const State& state, const std::string& name) {
  if (state.find_island(name) != nullptr) return {};
  return fail("is on the island {}, which the fleet does not have", name);
}

template <typename R>
Result<> check_place(const State& state, const R& record, const std::string& name) {
  BERTH_TRY(check_island(state, name));
  const Island& island = *state.island(name).spec;
  const auto is_its_size = [&](int gpus) {
    return size_name(island.instance_type, gpus) == record.instance_type;
  };
  if (island.region == record.region && island.zone == record.zone &&
      (island.instance_type == record.instance_type || std::ranges::any_of(island.sizes, is_its_size))) {
    return {};
  }
  if (record.instance_type.starts_with(island.instance_type + "-"))
    return fail("is for {}, a size that its island {} does not sell", record.instance_type, name);
  return fail("is for {} in {}, but its island {} is of {} in {}", record.instance_type, record.zone, name,
              island.instance_type, island.zone);
}

Result<> check_node(const State& state, const NodeName& node, const std::string& island) {
  const IslandState* found = state.island_of_node(node);
  if (node.empty() || (found != nullptr && found->name() == island)) return {};
  return fail("has the node {}, which the island {} does not have", node, island);
}

Result<> check(const State& state, const Reservation& reservation) {
  if (reservation.prepaid() && reservation.periods().empty()) return fail("has no record of its purchase");
  for (const Placement& placement : reservation.placements)
    BERTH_TRY(check_place(state, reservation, placement.island));
  return {};
}

Result<> check(const State& state, const Instance& instance) {
  if (instance.tenure == Tenure::none && instance.hold.empty()) return {};
  BERTH_TRY(check_place(state, instance, instance.island));
  return check_node(state, instance.node, instance.island);
}

Result<> check(const State& state, const Maintenance& maintenance) {
  BERTH_TRY(check_island(state, maintenance.island));
  for (const NodeName& node : maintenance.nodes) BERTH_TRY(check_node(state, node, maintenance.island));
  return check_node(state, maintenance.node, maintenance.island);
}

Result<> check(const State& state, const PodSlot& slot) {
  return slot.site.host == 0 ? Result<>() : check_island(state, slot.site.island);
}

Result<> check(const State& state, const Node& node) {
  if (state.island_of_node(node.id) != nullptr) return {};
  return fail("is a node that the fleet does not have");
}

template <typename R>
Result<> check(const State& /*state*/, const R& /*record*/) {
  return {};
}

// What the new fleet makes moot is dropped. False if that is the whole record.
bool adapt(const State& next, Node& node) {
  if (next.island_of_node(node.id) == nullptr) return false;
  if (!has_driver(next)) {
    std::erase_if(node.orders, [](const NodeOrder& order) { return order.action != OrderAction::drain; });
    recover_if_clean(node);
  }
  return true;
}

bool adapt(const State& next, Reservation& reservation) {
  if (reservation.finished() && !check(next, reservation)) reservation.placements.clear();
  return true;
}

template <typename R>
bool adapt(const State& /*next*/, R& /*record*/) {
  return true;
}

template <typename R>
Decision<> carry_over(const State& old, State& next, std::vector<RecordChange>& changes) {
  // In order, so that a refusal always names the same record.
  std::map<std::string_view, const R*> records;
  for (const auto& [id, record] : old.all<R>()) records.emplace(id, &record);
  for (const auto& [id, record] : records) {
    R adapted = *record;
    const bool kept = adapt(next, adapted);
    if (!kept || adapted != *record) changes.push_back({adapted, !kept});
    if (!kept) continue;
    if (const auto fits = check(next, adapted); !fits) {
      return refuse(Code::conflict, "The new fleet would break {}: it {}.", id, fits.error().message);
    }
    next.put(std::move(adapted));
  }
  return {};
}

Decision<> check_capacity(const State& old, const State& next, const IslandState& island) {
  const IslandState* before = old.find_island(island.name());
  if (before == nullptr) return {};
  const Span future{old.now(), kForever};
  const bool in_use = island.calendar.peak(future) > 0 || !island.instances.empty();
  if (in_use && island.pool->type->accelerator != before->pool->type->accelerator) {
    return refuse(Code::conflict, "The new fleet changes the accelerators of {}, which were sold to {}.",
                  island.spec->instance_type, holds_above(next, island, future, 0));
  }
  // An island that failures have left short may stay so, but may not get shorter.
  const int nominal = island.size() - island.spec->spares;
  const bool shrinks = island.sellable() < before->sellable();
  if (!shrinks && nominal >= before->size() - before->spec->spares) return {};
  const int limit = shrinks ? island.sellable() : nominal;
  if (island.calendar.peak(future) <= limit) return {};
  return refuse(Code::conflict,
                "The new fleet leaves the island {} with {} nodes to sell, but {} are sold, to {}.",
                island.name(), limit, island.calendar.peak(future), holds_above(next, island, future, limit));
}

}  // namespace

template <typename R>
Result<> check_fits(const State& state, const R& record) {
  const Result<> fits = check(state, record);
  if (!fits) return fail("{} {}", record.id, fits.error().message);
  return {};
}

template Result<> check_fits(const State&, const Account&);
template Result<> check_fits(const State&, const Reservation&);
template Result<> check_fits(const State&, const Instance&);
template Result<> check_fits(const State&, const Node&);
template Result<> check_fits(const State&, const Maintenance&);
template Result<> check_fits(const State&, const Cluster&);
template Result<> check_fits(const State&, const PodSlot&);
template Result<> check_fits(const State&, const Budget&);
template Result<> check_fits(const State&, const WaitingRequest&);

Decision<std::unique_ptr<State>> apply_fleet(const State& old, Fleet fleet,
                                             std::vector<RecordChange>& changes) {
  auto next = std::make_unique<State>(std::move(fleet), old.counters());
  Decision<> carried;
  for_each_kind([&]<typename R>(std::type_identity<R>) {
    if (carried) carried = carry_over<R>(old, *next, changes);
  });
  BERTH_TRY(std::move(carried));
  for (const IslandState& island : next->islands()) BERTH_TRY(check_capacity(old, *next, island));
  return next;
}

}  // namespace berth::ledger
