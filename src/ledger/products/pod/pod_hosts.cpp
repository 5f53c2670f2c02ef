#include "ledger/products/pod/pod_hosts.h"

#include <algorithm>
#include <tuple>

#include "ledger/compute/hosts.h"
#include "ledger/compute/tenure.h"
#include "ledger/idle/measured_use.h"
#include "ledger/placement/footprint.h"
#include "ledger/products/pod/pod_slots.h"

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

// The host may have been given a smaller node since its later slots were placed. The newest go first.
void drop_crowded_out(Transaction& tx, const Instance& host) {
  std::vector<const PodSlot*> slots = snapshot(tx.state().island(host.island).host(host.host_number).slots);
  std::ranges::reverse(slots);
  for (const PodSlot* slot : slots) {
    if (slot->is_future() && unsold_on(tx.state(), host, slot->held()).overdrawn())
      tx.edit(*slot, [](PodSlot& edited) { edited.lose_place(); });
  }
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
    if (used != edited.pods().used) stir(edited.activity, tx.now());
    edited.pods().used = used;
    edited.pods().short_by = owed ? missing : 0;
    if (used > 0 || (edited.short_by() > 0 && tx.now() >= edited.span.start)) edited.no_show_after.reset();
    edited.pods().at_risk = owed && forced_out > 0 ? forced_out + missing : 0;
  });
}

}  // namespace

void tend_slots(Transaction& tx, const Instance& host) {
  for (const PodSlot* slot : snapshot(tx.state().island(host.island).host(host.host_number).slots)) {
    const bool due = slot->held_from <= tx.now();
    // Pods keep their slots while the node drains.
    const bool lost = (due && host.leaving() && !slot->claimed()) || (slot->is_future() && host.gave_up());
    if (lost) {
      tx.edit(*slot, [](PodSlot& edited) { edited.lose_place(); });
    } else if (due && slot->is_future()) {
      tx.edit(*slot, [&](PodSlot& edited) { put_on(tx.state(), edited, host); });
    }
  }
  if (!host.live()) return;
  resolve_crowding(tx, host);
  drop_crowded_out(tx, host);
}

void drop_slots(Transaction& tx, const Instance& host) {
  for (const PodSlot* slot : snapshot(tx.state().slots_on(host.id))) {
    if (slot->reservation_id.empty()) {
      tx.retire(*slot);
      continue;
    }
    tx.edit(*slot, [](PodSlot& edited) {
      edited.lose_place();
      edited.pod = {};
    });
  }
}

void count_pod_slots(Transaction& tx, const Transaction::Dirty& dirty) {
  // Each reservation is counted once, however many of its hosts have changed.
  std::set<ReservationId> reservations = dirty.pod_reservations;
  for (const auto& [position, number] : dirty.hosts) {
    for (const auto& [serial, slot] : tx.state().islands()[position].host(number).slots)
      reservations.insert(slot->reservation_id);
  }
  for (const ReservationId& id : reservations) {
    const auto* reservation = tx.state().find<Reservation>(id);
    if (reservation != nullptr && !reservation->finished()) count_slots(tx, *reservation);
  }
}

void number_old_hosts(Transaction& tx) {
  for (const IslandState& island : tx.state().islands()) {
    for (const Instance* host : snapshot(island.pod_hosts)) {
      const bool has_firm_slot = std::ranges::any_of(
          tx.state().slots_on(host->id), [](const auto& it) { return !it.second->interruptible; });
      if (host->host_number != 0 || (host->leaving() && !has_firm_slot)) continue;
      tx.edit(*host, [&](Instance& draft) { draft.host_number = new_host_number(island); });
      for (const PodSlot* slot : snapshot(tx.state().slots_on(host->id)))
        tx.edit(*slot, [&](PodSlot& draft) { put_on(tx.state(), draft, *host); });
    }
  }
}

}  // namespace berth::ledger
