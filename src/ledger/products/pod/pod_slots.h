#pragma once

// Keeps pods' slots on hosts, and each host held exactly as long as its last slot.

#include <vector>

#include "ledger/products/pod/pod_packing.h"

namespace berth::ledger {

// The site's host, made if there is none yet. It has no tenure until a slot is put on it.
const Instance& open_host(Transaction& tx, const PodSite& site, const ClusterName& cluster);

// Puts the slots of the host's instance on the calendar, and makes its tenure match them.
// The caller has checked a longer hold with may_hold().
void fit_hold(Transaction& tx, const Instance& host);

// Gives the reservation more slots, with no host yet.
void add_pod_slots(Transaction& tx, const Reservation& reservation, int count);

// Finds hosts for the reservation's slots that have none. Returns how many still have none.
int place_pod_slots(Transaction& tx, const Reservation& reservation);

// Whether the slot could keep its place on the host for that long.
bool may_stay(const Transaction& tx, const PodSlot& slot, const Instance& host, Time held_until);

// Whether the slot's pod could be given its place on the host for ever.
bool may_run_on_demand(const Transaction& tx, const PodSlot& slot, const IslandState& island,
                       const Instance* host);

void make_unreserved(const State& state, PodSlot& draft, const IslandState& island, bool interruptible);

// Idle slots go. Pods stay, oldest first: on demand where they may, and otherwise interruptible.
void displace_pods(Transaction& tx, std::vector<const PodSlot*> slots);

// The pod is gone: a reserved slot turns idle, and any other goes.
void vacate(Transaction& tx, const PodSlot& slot);

// Brings hosts, and pod reservations' counts, into line with their slots.
void tend_pods(Transaction& tx, const std::set<InstanceId>& hosts, std::set<ReservationId> reservations);

void rehome_slots(Transaction& tx);

}  // namespace berth::ledger
