#pragma once

// Sizes on the floor plan: what plainly fits, and whether each machine has GPUs of its own.

#include "model/room.h"

namespace berth::model {

int gpus_of(const Fleet& fleet, const std::string& instance_type);

// The instance that has a named node for the host. Null if there is none.
const Instance* instance_of(const StoredRecords& stored, const Site& site);

// How many slices of that many GPUs must be found room on the island.
int room_for_slices(const Scene& scene, const Floor& floor, int gpus, Span hold);
int room_for_interruptible_slices(const Scene& scene, const Floor& floor, int gpus);

// Whether the reservation's slices could stay on their hosts for that time too, with nothing moved.
bool slices_can_stay(const Scene& scene, const Reservation& reservation, Span added);

// No GPU is given twice, no interruptible machine is in a promise's way without notice, and no machine waits
// for GPUs that nobody has.
void require_gpus_served(const Scene& scene);

}  // namespace berth::model
