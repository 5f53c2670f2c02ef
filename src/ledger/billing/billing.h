#pragma once

// What reports and views ask about prices and meters.

#include <optional>
#include <string>
#include <vector>

#include "ledger/engine/state.h"
#include "ledger/model/commands.h"
#include "ledger/queries.h"

namespace berth::ledger {

// All of a reservation's slots, by the price that they were sold at, oldest first.
std::vector<Lot> lots_of(const Reservation& reservation);

// What its unused slots have cost so far, or have used up of its fees.
MoneySum idle_cost(const Reservation& reservation, Time now);

// What such pods would cost the caller in the cluster, or with no cluster the least anywhere. Empty if no
// island sells them.
Decision<std::optional<PodRates>> quote_pods(const State& state, const Caller& caller,
                                             const ClusterName& cluster, const PodShape& shape);

// Appends what is accruing on the account's first record after the serial `after`, for the charges that
// start in the span. Gives that record's serial, or 0 if there is none.
Serial accrue_next(const State& state, const AccountId& account, Serial after, Span starting_in,
                   std::vector<Charge>& charges);

// Closes each meter that does not count what this version would, and opens it anew. Only a ledger that an
// older version wrote has any.
struct RenewMeters {};
Decision<> decide(Transaction& tx, const RenewMeters& command);

}  // namespace berth::ledger
