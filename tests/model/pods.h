#pragma once

// Pods on the floor plan: what plainly fits, and whether each pod reservation has what it was sold.

#include <string>

#include "model/floor.h"

namespace berth::model {

bool sells_pods(const Scene& scene, const Island& island, const PodShape& shape);

// How many more slots on these terms must be found room. Where the calendar has room for fewer nodes than
// would do, the ledger may choose any of them, so only the least roomy are counted.
int room_for_slots(const Scene& scene, const Reservation& terms);

// Slots that have pods must stay on their nodes, and idle ones may go to others.
bool has_room_to_change_pods(const Scene& scene, const Reservation& reservation, int count, Time end);

// Whether an idle slot of one of the payer's reservations suits the pod.
bool has_reserved_slot(const Scene& scene, const ClaimSlot& claim, const std::string& payer);

// Whether it could run outside a reservation, if only as interruptible work.
bool has_unreserved_room(const Scene& scene, const ClaimSlot& claim);

// Each slot fits on its node, and whatever a reservation lacks, or is bound to lose, is marked.
void require_pods_served(const Scene& scene);

}  // namespace berth::model
