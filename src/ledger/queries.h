#pragma once

// Questions that need the ledger's rules to answer. Plain lookups are on State.

#include <optional>
#include <string>
#include <vector>

#include "base/core/time_zone.h"
#include "ledger/engine/state.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

TimeZone zone_of(const Policy& policy);

struct BlockSearch {
  Caller caller;
  std::string instance_type;  // empty searches every type
  std::string zone;           // empty searches the caller's region
  int count = 1;
  Duration length{};
  std::optional<Time> earliest_start;
  Time latest_end = kForever;
};

// At most six, earliest first, and always including the earliest of exactly the length asked. Each can be
// bought as long as nothing else changes.
Decision<std::vector<BlockOffering>> find_block_offerings(const State& state, const BlockSearch& search);

// The same in parts, for a search of many pools that must take turns: the check, what each pool offers, and
// the choice among all of those.
Decision<> check_block_search(const State& state, const BlockSearch& search);
std::vector<BlockOffering> offerings_in(const State& state, const Pool& pool, const BlockSearch& search);
std::vector<BlockOffering> best_offerings(std::vector<BlockOffering> offerings, Duration length);

// Nothing if the block's island is sold for that time.
Decision<std::optional<ExtensionOffering>> find_extension_offering(const State& state, const Caller& caller,
                                                                   const ReservationId& reservation_id,
                                                                   Duration length);

struct SubscriptionQuote {
  std::string zone;
  std::string instance_type;
  Period period;  // its fee is the total
  int discount_permille = 0;
  std::vector<Instalment> instalments;  // they add up to the total exactly
};

// Refused exactly where the command would be, quotas aside.
Decision<SubscriptionQuote> quote_subscription(const State& state, const Subscribe& command);
Decision<SubscriptionQuote> quote_renewal(const State& state, const RenewSubscription& command);

// One day, or what is left of one.
struct DayAvailability {
  Span day;
  int sellable = 0;
  int unsold = 0;         // all day long
  int largest_block = 0;  // in one island, without moving anything
  Money block_rate;
};

// From `start` until the next block boundary or, where hours are sold, the next midnight.
DayAvailability availability(const State& state, const AccountId& account, const Pool& pool, Time start);

// Per instance-hour: the account's own price, or else the fleet's. Every other rate follows from it.
Money price_for(const State& state, const AccountId& account, const Pool& pool);

Money spot_rate(const State& state, const AccountId& account, const Pool& pool);

struct PodRates {
  Money used;  // per pod-hour
  Money idle;
};

// Nothing if no island sells pods with that model. An empty region stands for all.
std::optional<PodRates> pod_rates(const State& state, const AccountId& account, const PodShape& shape,
                                  const std::string& region = {});

std::optional<int> quota_limit(const State& state, const Account& account, Quota quota);

// The account's usage from its meters' last closing until now. With the stored charges, the whole bill.
std::vector<Charge> accruing_charges(const State& state, const AccountId& account);

// On Slurm, the nodes that the cluster has of the reservation or, before its start, is to get.
std::vector<NodeName> nodes_of(const State& state, const Reservation& reservation,
                               const Association& association);

// In words, why some of an association's nodes are not in its cluster yet; empty if they all are.
std::string association_waits_for(const State& state, const Reservation& reservation,
                                  const Association& association);

// The reservation, if the caller owns it or it is shared with them.
Decision<const Reservation*> visible_reservation(const State& state, const Caller& caller,
                                                 const ReservationId& id);

// The caller's machine.
Decision<const Instance*> own_instance(const State& state, const Caller& caller, const InstanceId& id);

std::string arn_of(const Reservation& reservation);
std::string arn_of(const Instance& instance);

// Recomputes every invariant from the records alone, and describes each that does not hold.
std::vector<std::string> find_violations(const State& state);

}  // namespace berth::ledger
