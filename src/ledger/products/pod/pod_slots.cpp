#include "ledger/products/pod/pod_slots.h"

#include <algorithm>
#include <tuple>

#include "ledger/billing/pricing.h"
#include "ledger/compute/hosts.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/handover.h"
#include "ledger/products/pod/future_slots.h"

namespace berth::ledger {
namespace {

// Firm pods come first, then idle reserved slots. What no longer fits moves if it is idle, and is evicted
// if it is interruptible.
void resolve_crowding(Transaction& tx, const Instance& host) {
  std::vector<const PodSlot*> slots = snapshot(tx.state().slots_on(host.id));
  const auto rank = [](const PodSlot* it) {
    return std::tuple{it->interruptible, !it->claimed(), it->serial};
  };
  std::sort(slots.begin(), slots.end(), [&](auto* a, auto* b) { return rank(a) < rank(b); });
  Resources room = pod_capacity(tx.state(), tx.state().island(host.island), sized_on(host));
  Resources room_with_loans = room;
  bool promised = false;
  for (const PodSlot* slot : slots) {
    if (slot->evict_at != kForever) continue;
    promised = promised || !slot->reservation_id.empty();
    const bool fits = (slot->interruptible ? room_with_loans : room).fits(slot->shape) > 0;
    if (fits || (slot->claimed() && !(slot->interruptible && promised))) {
      room.take(slot->shape);
      if (!lends_room(tx.state(), *slot)) room_with_loans.take(slot->shape);
    } else if (slot->claimed()) {
      tx.edit(*slot, [&](PodSlot& edited) { edited.evict_at = tx.now() + kInterruptionNotice; });
    } else {
      tx.edit(*slot, [](PodSlot& edited) { edited.lose_place(); });
    }
  }
}

// With no slot to hold its node, it keeps what remains of its hold for as long as it takes to leave, unless
// that has been sold already.
void give_up_number(Transaction& tx, const Instance& host) {
  if (host.host_number == 0) return;
  const Span rest = host.hold.intersect({tx.now(), kForever});
  const bool has_room = !rest.empty() && tx.room(tx.state().island(host.island), rest) > 0;
  tx.edit(host, [&](Instance& draft) {
    draft.host_number = 0;
    if (has_room || draft.tenure != Tenure::hold) return;
    make_interruptible(tx.state(), draft);
    if (draft.leaving()) draft.release_due = std::min(draft.release_due, tx.now() + tx.policy().turnaround);
  });
}

// A slot that begins before the others have ended keeps the node, which must not be wound down under it.
const PodSlot* last_in_unbroken_line(const State& state, const Instance& host, const PodSlot* last) {
  std::vector<const PodSlot*> slots = snapshot(state.island(host.island).host(host.host_number).slots);
  std::erase_if(slots, [](const PodSlot* slot) { return !slot->is_future(); });
  std::ranges::stable_sort(slots, {}, &PodSlot::held_from);
  for (const PodSlot* slot : slots) {
    const auto* reservation = state.find<Reservation>(last->reservation_id);
    if (reservation == nullptr || slot->held_from > reservation->span.end) break;
    if (slot->timetable.held_until > last->timetable.held_until) last = slot;
  }
  return last;
}

void hold_slots(Transaction& tx, const Instance& host) {
  const Site site{host.island,
                  host.host_number != 0 ? host.host_number : new_host_number(tx.state().island(host.island))};
  tx.edit(host, [&](Instance& draft) { draft.host_number = site.host; });
  for (const PodSlot* slot : snapshot(tx.state().slots_on(host.id))) {
    if (slot->interruptible || slot->site == site) continue;
    tx.edit(*slot, [&](PodSlot& edited) {
      edited.site = site;
      edited.held_from = tx.now();
    });
  }
}

// Leaves in the list those that found no room.
void place_on_nodes(Transaction& tx, const Reservation& reservation, std::vector<const PodSlot*>& homeless) {
  // Ranking again after each pass finds the best fit for a remainder, and room that evictions open.
  for (bool progress = true; progress && !homeless.empty();) {
    progress = false;
    const PodRequest request{.cluster = reservation.pods().cluster,
                             .region = reservation.region,
                             .shape = reservation.pods().shape,
                             .count = static_cast<int>(homeless.size()),
                             .held_until = reservation.timetable.held_until,
                             .reserved = true};
    for (const PodSite& site : rank_pod_sites(tx, request)) {
      if (site.count > std::ssize(homeless)) break;
      if (!may_hold(tx, site, request.held_until)) continue;
      const Instance& host = open_host(tx, site, request.cluster);
      for (int placed = 0; placed < site.count; ++placed, homeless.pop_back()) {
        tx.edit(*homeless.back(), [&](PodSlot& slot) { slot.host = host.id; });
      }
      fit_hold(tx, host);
      progress = true;
    }
  }
}

void tend_pod_host(Transaction& tx, const Instance& host) {
  if (host.live()) {
    resolve_crowding(tx, host);
    for (const PodSlot* slot : snapshot(tx.state().island(host.island).host(host.host_number).slots)) {
      if (host.gave_up() && slot->is_future()) tx.edit(*slot, [](PodSlot& edited) { edited.lose_place(); });
    }
    // With fewer slots, a free node may now be large enough for it.
    if (host.node.empty()) tx.mark_dirty(host);
    return fit_hold(tx, host);
  }
  // Pods keep their slots while the node drains.
  for (const PodSlot* slot : snapshot(tx.state().slots_on(host.id))) {
    if (host.leaving() && slot->claimed()) continue;
    if (slot->reservation_id.empty()) {
      tx.retire(*slot);
    } else {
      tx.edit(*slot, [](PodSlot& edited) {
        edited.lose_place();
        edited.pod = {};
      });
    }
  }
  if (!host.leaving()) return;
  const BySerial<PodSlot>& draining = tx.state().slots_on(host.id);
  const auto holds_its_node = [](const auto& entry) { return entry.second->site.host != 0; };
  if (host.tenure == Tenure::overdue) {
    for (const PodSlot* slot : snapshot(draining)) tx.edit(*slot, [](PodSlot& edited) { edited.site = {}; });
  }
  if (std::ranges::none_of(tx.state().slots_on(host.id), holds_its_node)) give_up_number(tx, host);
}

// In its last minutes a reservation gives up the nodes that their next holder needs.
bool is_owed_hosts(const Reservation& reservation, Time now) {
  return now < reservation.timetable.terminate_at;
}

void count_slots(Transaction& tx, const Reservation& reservation) {
  int used = 0;
  int missing = 0;
  int forced_out = 0;
  for (const auto& [kind, count] : tx.state().slot_counts(reservation.id)) {
    if (kind.claimed) used += count;
    if (!kind.usable && !kind.claimed) {
      missing += count;
    } else if (kind.forced_out_at < reservation.timetable.terminate_at) {
      forced_out += count;
    }
  }
  const bool owed = is_owed_hosts(reservation, tx.now());
  tx.edit(reservation, [&](Reservation& edited) {
    edited.pods().used = used;
    if (used > 0) edited.no_show_after.reset();
    edited.pods().short_by = owed ? missing : 0;
    edited.pods().at_risk = owed && forced_out > 0 ? forced_out + missing : 0;
  });
}

}  // namespace

const Instance& open_host(Transaction& tx, const PodSite& site, const ClusterName& cluster) {
  if (site.host != nullptr) {
    if (site.joins != 0) tx.edit(*site.host, [&](Instance& draft) { draft.host_number = site.joins; });
    return *site.host;
  }
  Instance draft = draft_instance(tx, *site.island, {.use = Host{{cluster}}, .host_number = site.joins});
  if (site.must_wait) {
    draft.host().awaited_node = site.node;
  } else {
    bind_node(tx, draft, site.node);
  }
  return tx.put(std::move(draft));
}

void fit_hold(Transaction& tx, const Instance& host) {
  if (!host.live()) return;
  const BySerial<PodSlot>& slots = tx.state().slots_on(host.id);
  const PodSlot* last = nullptr;
  for (const auto& [serial, slot] : slots) {
    if (slot->interruptible) continue;
    if (last == nullptr || slot->timetable.held_until > last->timetable.held_until) last = slot;
  }
  if (last == nullptr) {
    give_up_number(tx, host);
    const bool needed = !slots.empty() && !host.node.empty();
    // An empty host that is slow to leave keeps what remains of its hold.
    if (needed || host.hold.end <= tx.now()) {
      tx.edit(host, [&](Instance& draft) { make_interruptible(tx.state(), draft); });
    }
    if (!needed) terminate(tx, host, {"Server.HostEmptied", "Its last slot has gone"});
    return;
  }
  last = last_in_unbroken_line(tx.state(), host, last);
  tx.edit(host, [&](Instance& draft) {
    draft.tenure = Tenure::hold;
    draft.hold = {draft.hold.empty() ? tx.now() : draft.hold.start, last->timetable.held_until};
    if (last->timetable.held_until > draft.timetable.held_until) draft.terminate_at = kForever;
    draft.timetable = last->timetable;
  });
  hold_slots(tx, host);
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
                   .lot = static_cast<int>(reservation.hourly().added.size())});
  }
}

int place_pod_slots(Transaction& tx, const Reservation& reservation) {
  std::vector<const PodSlot*> homeless = snapshot(tx.state().slots_of(reservation.id));
  std::erase_if(homeless, [](const PodSlot* slot) { return !slot->is_homeless(); });
  const auto plan = [&] {
    return plan_future_slots(tx.state(), reservation, static_cast<int>(homeless.size()));
  };
  // Named nodes may be larger than the least of their island, and so take more.
  if (const PackingPlan later = plan(); later.count() == std::ssize(homeless))
    hold_future_slots(tx, later, homeless);
  place_on_nodes(tx, reservation, homeless);
  hold_future_slots(tx, plan(), homeless);
  return static_cast<int>(homeless.size());
}

bool may_stay(const Transaction& tx, const PodSlot& slot, const Instance& host, Time held_until) {
  const Span added{slot.site.host != 0 ? std::max(tx.now(), slot.timetable.held_until) : tx.now(),
                   held_until};
  const IslandState& island = tx.state().island(host.island);
  const auto is_future = [](const auto& entry) { return entry.second->is_future(); };
  const bool crowded = !added.empty() &&
                       std::ranges::any_of(island.host(host.host_number).slots, is_future) &&
                       unsold_on(tx.state(), host, added).fits(slot.shape) == 0;
  return host.live() && !crowded && may_hold(tx, island, &host, held_until);
}

bool may_run_on_demand(const Transaction& tx, const PodSlot& slot, const IslandState& island,
                       const Instance* host) {
  return sells_on_demand(tx.state(), island) && may_buy(tx.state(), slot.account, Form::on_demand) &&
         (host == nullptr ? may_hold(tx, island, host, kForever)
                          : !host->noticed() && may_stay(tx, slot, *host, kForever)) &&
         allowance(tx, slot.account, Quota::pod_gpus, slot.shape.gpus, {tx.now(), kForever}).count > 0;
}

void make_unreserved(const State& state, PodSlot& draft, const IslandState& island, bool interruptible) {
  draft.reservation_id.clear();
  draft.timetable = {};
  draft.interruptible = interruptible;
  if (interruptible) draft.site = {};
  draft.rate = pod_rate(*island.pool, draft.shape, state.policy().pod_rate_permille);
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
    if (host.island.empty()) {
      tx.retire(*slot);
      continue;
    }
    const IslandState& island = tx.state().island(host.island);
    const bool on_demand = may_run_on_demand(tx, *slot, island, &host);
    tx.edit(*slot, [&](PodSlot& draft) { make_unreserved(tx.state(), draft, island, !on_demand); });
    if (on_demand) fit_hold(tx, host);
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

void tend_pods(Transaction& tx, const std::set<InstanceId>& hosts, std::set<ReservationId> reservations) {
  // Each reservation is counted once, however many of its hosts have changed.
  for (const InstanceId& id : hosts) {
    const auto* host = tx.state().find<Instance>(id);
    if (host == nullptr) continue;
    tend_pod_host(tx, *host);
    // Whether the host is usable decides whether its slots are short.
    for (const auto& [serial, slot] : tx.state().slots_on(id)) reservations.insert(slot->reservation_id);
  }
  for (const ReservationId& id : reservations) {
    const auto* reservation = tx.state().find<Reservation>(id);
    if (reservation != nullptr && !reservation->finished()) count_slots(tx, *reservation);
  }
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
