#include "ledger/products/pod/future_slots.h"

#include <algorithm>

#include "ledger/billing/pricing.h"
#include "ledger/compute/tenure.h"
#include "ledger/nodes/cluster_nodes.h"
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

// On any node of the island, once the slots that have begun have gone. Until then their node is what counts.
bool still_fits(const PodSlot& slot, const HostState& host, const Resources& least) {
  if (host.instance == nullptr) return !host.left_of(least, slot.held()).overdrawn();
  HostState later;
  for (const auto& [serial, other] : host.slots) {
    if (other->is_future()) later.add(other->held(), Resources::of(other->shape), 1);
  }
  return !later.left_of(least, slot.held()).overdrawn();
}

// It would begin on the node that its host has now.
bool is_forced_out(const PodSlot& slot, const HostState& host) {
  return host.instance != nullptr && slot.held_from < host.instance->hold.end &&
         host.instance->host().forced_out_at < slot.timetable.terminate_at;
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

void mark_future_slots(Transaction& tx, const IslandState& island,
                       const std::function<bool(const PodSlot&)>& lacks_node) {
  std::vector<const PodSlot*> changing;
  for (const auto& [number, host] : island.hosts) {
    for (const auto& [serial, slot] : host.slots) {
      const bool at_risk = slot->is_future() && (lacks_node(*slot) || is_forced_out(*slot, host));
      if (at_risk != slot->at_risk) changing.push_back(slot);
    }
  }
  for (const PodSlot* slot : changing)
    tx.edit(*slot, [](PodSlot& edited) { edited.at_risk = !edited.at_risk; });
}

void rescue_future_slots(Transaction& tx) {
  std::map<Serial, std::vector<const PodSlot*>> by_reservation;
  for (const auto& [serial, slot] : tx.state().slots_at_risk())
    by_reservation[tx.get<Reservation>(slot->reservation_id).serial].push_back(slot);
  for (auto& [serial, slots] : by_reservation) {
    const auto& reservation = tx.get<Reservation>(slots.front()->reservation_id);
    take_places(tx, reservation, plan_future_slots(tx.state(), reservation, static_cast<int>(slots.size())),
                slots);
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
    if (!still_fits(*slot, island.host(slot->site.host), entry->second))
      tx.edit(*slot, [](PodSlot& edited) { edited.lose_place(); });
  }
}

}  // namespace berth::ledger
