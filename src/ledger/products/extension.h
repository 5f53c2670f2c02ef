#pragma once

// More time for a block or a subscription, on the nodes that it has.

#include <optional>

#include "ledger/model/refusal.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {

// Its timetable if it ended then, on the terms that it was sold with.
Timetable moved_to(const Reservation& reservation, Time end);

// Refused once the warning has been given.
Decision<> check_extendable(const State& state, const Reservation& reservation);

// What must move for the reservation to last until `end`. Nothing if its island is sold for that time.
std::optional<PackingPlan> plan_extension(const State& state, const Reservation& reservation, Time end);

// Checks the quota, but charges nothing.
Decision<> extend(Transaction& tx, const Reservation& reservation, const PackingPlan& plan,
                  const Period& period);

}  // namespace berth::ledger
