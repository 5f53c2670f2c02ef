#include "ledger/products/pod/future_slots.h"

#include <algorithm>

#include "ledger/billing/pricing.h"
#include "ledger/compute/tenure.h"
#include "ledger/nodes/handover.h"
#include "ledger/placement/footprint.h"
#include "ledger/products/pod/pod_slots.h"

namespace berth::ledger {
namespace {

// What every node of the island has for the cluster's pods: nothing, if any cannot be had for them.
Resources least_node(const State& state, const IslandState& island, const ClusterName& cluster) {
  Resources least = pod_capacity(state, island, "");
  for (const std::string& node : island.spec->nodes) {
    if (!is_within_reach(state, node, cluster, Reach::joinable)) return {};
    least = least.least(pod_capacity(state, island, node));
  }
  return least;
}

bool is_overdrawn(const Resources& left) {
  return std::min({left.gpus, left.millicpus, left.memory_mib}) < 0;
}

// Beside the slots that have begun, on their node, and on any node if those go first.
bool still_fits(const State& state, const PodSlot& slot, const HostState& host, const Resources& least) {
  const Span span{slot.held_from, slot.timetable.held_until};
  if (host.instance == nullptr) return !is_overdrawn(host.left_of(least, span));
  HostState later;
  for (const auto& [serial, other] : host.slots) {
    if (other->is_future())
      later.add({other->held_from, other->timetable.held_until}, Resources::of(other->shape), 1);
  }
  return !is_overdrawn(later.left_of(least, span)) && !is_overdrawn(unsold_on(state, *host.instance, span));
}

}  // namespace

PackingPlan plan_future_slots(const State& state, const Reservation& reservation, int count) {
  PackingPlan plan;
  if (reservation.span.start <= state.now() + reclaim_lead(state.policy())) return plan;
  const PodTerms& terms = reservation.pods();
  for (const IslandState& island : state.islands()) {
    if (plan.count() == count) break;
    if (!island.sells(Form::pods) || island.spec->region != reservation.region ||
        !has_model(*island.pool, terms.shape.accelerator)) {
      continue;
    }
    const SliceRequest request{.islands = {&island},
                               .node = least_node(state, island, terms.cluster),
                               .each = Resources::of(terms.shape),
                               .span = hold_span(reservation),
                               .count = count - plan.count(),
                               .cluster = terms.cluster};
    std::ranges::copy(Packer(state).place_slices(request, Packer::Moving::nothing).islands,
                      std::back_inserter(plan.islands));
  }
  return plan;
}

void hold_future_slots(Transaction& tx, const PackingPlan& plan, std::vector<const PodSlot*>& slots) {
  for (const IslandCount& part : plan.islands) {
    for (int placed = 0; placed < part.count; ++placed, slots.pop_back()) {
      tx.edit(*slots.back(), [&](PodSlot& slot) {
        slot.site = {part.island->name(), part.host};
        slot.held_from = tx.get<Reservation>(slot.reservation_id).span.start;
      });
    }
  }
}

void begin_future_slots(Transaction& tx, const Reservation& reservation) {
  for (const PodSlot* slot : snapshot(tx.state().slots_of(reservation.id))) {
    if (!slot->is_future()) continue;
    const IslandState& island = tx.state().island(slot->site.island);
    const Instance* host = island.host(slot->site.host).instance;
    if (host == nullptr) {
      host =
          &tx.put(draft_instance(tx, island, {.use = Host{{slot->cluster}}, .host_number = slot->site.host}));
    }
    tx.edit(*slot,
            [&](PodSlot& edited) { host->live() ? (void)(edited.host = host->id) : edited.lose_place(); });
    fit_hold(tx, *host);
  }
}

void review_future_slots(Transaction& tx) {
  std::map<std::pair<std::string, std::string>, Resources> least;  // by island and cluster
  std::vector<const PodSlot*> newest_first = snapshot(tx.state().future_slots());
  std::ranges::reverse(newest_first);
  for (const PodSlot* slot : newest_first) {
    const IslandState& island = tx.state().island(slot->site.island);
    const auto [entry, fresh] = least.try_emplace({island.name(), slot->cluster});
    if (fresh) entry->second = least_node(tx.state(), island, slot->cluster);
    if (!still_fits(tx.state(), *slot, island.host(slot->site.host), entry->second))
      tx.edit(*slot, [](PodSlot& edited) { edited.lose_place(); });
  }
}

}  // namespace berth::ledger
