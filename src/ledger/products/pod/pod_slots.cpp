#include "ledger/products/pod/pod_slots.h"

#include <algorithm>

#include "ledger/billing/pricing.h"
#include "ledger/compute/hosts.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/handover.h"
#include "ledger/placement/holding.h"
#include "ledger/products/pod/future_slots.h"

namespace berth::ledger {

const Instance& instance_for(Transaction& tx, const IslandCount& planned, const ClusterName& cluster) {
  if (const Instance* own = planned.island->host(planned.host).instance) return *own;
  const NodeOffer& node = *planned.node;
  if (node.host == 0) return open_instance(tx, {planned.island->name(), planned.host}, cluster, node.name);
  // Its interruptible pods and its node go over to a host whose slots begin later.
  const Instance& instance = *planned.island->host(node.host).instance;
  tx.edit(instance, [&](Instance& draft) { draft.host_number = planned.host; });
  return instance;
}

void put_on(const State& state, PodSlot& draft, const Instance& host) {
  draft.host = host.id;
  draft.at_risk = false;
  if (draft.interruptible || draft.site == host.site()) return;
  draft.site = host.site();
  draft.held_from = state.now();
}

void take_places(Transaction& tx, const Reservation& reservation, const PackingPlan& plan,
                 std::vector<const PodSlot*>& slots) {
  for (const IslandCount& part : plan.islands) {
    const Instance* host =
        part.node != nullptr ? &instance_for(tx, part, reservation.pods().cluster) : nullptr;
    for (int placed = 0; placed < part.count; ++placed, slots.pop_back()) {
      tx.edit(*slots.back(), [&](PodSlot& slot) {
        if (host != nullptr) return put_on(tx.state(), slot, *host);
        slot.site = {part.island->name(), part.host};
        slot.held_from = reservation.span.start;
        slot.at_risk = false;
      });
    }
    if (host != nullptr) fit_instance(tx, *host);
  }
}

void add_pod_slots(Transaction& tx, const Reservation& reservation, int count) {
  for (int made = 0; made < count; ++made) {
    const Serial serial = tx.next_serial();
    tx.put(PodSlot{.id = tx.id_for("slot", serial),
                   .serial = serial,
                   .account = reservation.account,
                   .cluster = reservation.pods().cluster,
                   .region = reservation.region,
                   .reservation_id = reservation.id,
                   .shape = reservation.pods().shape,
                   .timetable = reservation.timetable,
                   .rate = reservation.hourly().added.empty() ? reservation.rate
                                                              : reservation.hourly().added.back().rate,
                   .lot = static_cast<int>(reservation.hourly().added.size()),
                   .user = reservation.user});
  }
}

int place_pod_slots(Transaction& tx, const Reservation& reservation) {
  std::vector<const PodSlot*> homeless = snapshot(tx.state().slots_of(reservation.id));
  std::erase_if(homeless, [](const PodSlot* slot) { return !slot->is_homeless(); });
  const auto left = [&] { return static_cast<int>(homeless.size()); };
  // Named nodes may be larger than the least of their island, and so take more.
  PackingPlan later = plan_future_slots(tx.state(), reservation, left());
  if (later.count() < left()) {
    const SliceRequest request = slices_of(tx, {.cluster = reservation.pods().cluster,
                                                .region = reservation.region,
                                                .shape = reservation.pods().shape,
                                                .count = left(),
                                                .held_until = reservation.timetable.held_until,
                                                .reserved = true});
    // Slots that were short before this decision have let nothing go, so they have nothing to take back.
    const Reservation* before = tx.original(reservation.id);
    Packer packer = before == nullptr || left() > before->short_by() ? Packer(tx) : Packer(tx.state());
    take_places(tx, reservation, packer.place_slices(request, Packer::Moving::nothing), homeless);
    later = plan_future_slots(tx.state(), reservation, left());
  }
  take_places(tx, reservation, later, homeless);
  return left();
}

bool may_stay(const Transaction& tx, const PodSlot& slot, const Instance& host, Time held_until) {
  const Span added{slot.site.host != 0 ? std::max(tx.now(), slot.timetable.held_until) : tx.now(),
                   held_until};
  const IslandState& island = tx.state().island(host.island);
  const auto is_future = [](const auto& entry) { return entry.second->is_future(); };
  const bool crowded = !added.empty() &&
                       std::ranges::any_of(island.host(host.host_number).slots, is_future) &&
                       unsold_on(tx.state(), host, added).fits(slot.shape) == 0;
  const bool too_long = held_until > host.hold.end && is_earmarked(tx.state(), host.node);
  return host.live() && !crowded && !too_long && may_hold_node(tx, host.site(), {tx.now(), held_until});
}

bool may_run_on_demand(const Transaction& tx, const PodSlot& slot, const IslandState& island,
                       const Instance* host) {
  return sells_on_demand(tx.state(), island) && may_buy(tx.state(), slot.account, Form::on_demand) &&
         (host == nullptr ? tx.room(island, {tx.now(), kForever}) > 0
                          : !host->noticed() && may_stay(tx, slot, *host, kForever)) &&
         allowance(tx, slot.account, Quota::pod_gpus, slot.shape.gpus, {tx.now(), kForever}).count > 0;
}

void make_unreserved(const State& state, PodSlot& draft, const IslandState& island, bool interruptible) {
  draft.reservation_id.clear();
  draft.timetable = {};
  draft.interruptible = interruptible;
  if (interruptible) draft.site = {};
  draft.rate = pod_rate(state, draft.account, *island.pool, draft.shape, state.policy().pod_rate_permille);
  if (interruptible) draft.rate = draft.rate.scaled(state.policy().spot_rate_permille, kPermille);
}

void displace_pods(Transaction& tx, std::vector<const PodSlot*> slots) {
  std::sort(slots.begin(), slots.end(), [](auto* a, auto* b) { return a->serial < b->serial; });
  for (const PodSlot* slot : slots) {
    if (!slot->claimed()) {
      tx.retire(*slot);
      continue;
    }
    const Instance& host = tx.get<Instance>(slot->host);
    const IslandState& island = tx.state().island(host.island);
    const bool on_demand = may_run_on_demand(tx, *slot, island, &host);
    tx.edit(*slot, [&](PodSlot& draft) { make_unreserved(tx.state(), draft, island, !on_demand); });
    if (on_demand) fit_instance(tx, host);
  }
}

void vacate(Transaction& tx, const PodSlot& slot) {
  if (slot.reservation_id.empty()) return tx.retire(slot);
  tx.edit(slot, [](PodSlot& edited) { edited.pod = {}; });
  // From the warning on, the controller evicts a reservation's pods.
  if (tx.now() < slot.timetable.warn_at) return;
  tx.edit(tx.get<Reservation>(slot.reservation_id),
          [](Reservation& edited) { ++edited.edit_hourly().taken_back; });
}

void rehome_slots(Transaction& tx) {
  BySerial<Reservation> owed;
  for (const auto& [serial, slot] : tx.state().homeless_slots()) {
    const auto& reservation = tx.get<Reservation>(slot->reservation_id);
    if (is_owed_hosts(reservation, tx.now())) owed.emplace(reservation.serial, &reservation);
  }
  for (const auto& [serial, reservation] : owed) place_pod_slots(tx, *reservation);
}

}  // namespace berth::ledger
