#pragma once

// Makes pods' slots, puts them on hosts, and ends them.

#include <vector>

#include "ledger/products/pod/pod_nodes.h"

namespace berth::ledger {

// The instance that gives the planned host its named node, made if there is none yet. Put a slot on it, and
// then call fit_instance().
const Instance& instance_for(Transaction& tx, const IslandCount& planned, const ClusterName& cluster);

// Begins the slot on the host. Unless it is interruptible, it holds its room from now.
void put_on(const State& state, PodSlot& draft, const Instance& host);

// Puts the reservation's slots where the plan says, taking them from the end of the list.
void take_places(Transaction& tx, const Reservation& reservation, const PackingPlan& plan,
                 std::vector<const PodSlot*>& slots);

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

// In its last minutes a reservation gives up the nodes that their next holder needs.
inline bool is_owed_hosts(const Reservation& reservation, Time now) {
  return now < reservation.timetable.terminate_at;
}

// Finds hosts for the slots that have lost theirs, oldest reservation first.
void rehome_slots(Transaction& tx);

}  // namespace berth::ledger
