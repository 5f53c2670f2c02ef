#pragma once

// What owners are told of their reservations and instances, beyond what the records hold.

#include <string>

#include "ledger/engine/state.h"

namespace berth::ledger {

// How many of the reservation's nodes the cluster has. They count as delivered sooner, once they are chosen.
int nodes_ready_in(const State& state, const Reservation& reservation, const std::string& cluster);

// What a day costs with as many slots unused as now. Where their prices differ, the dearest are counted.
struct DailyIdleCost {
  MoneySum amount;
  bool exact = true;  // otherwise it is an upper bound
};
DailyIdleCost daily_idle_cost(const Reservation& reservation);

// kForever if it has none.
Time expected_end(const Instance& instance, Time now);

// From the fleet file. Empty if that gives none, or has no such node.
std::string address_of_node(const State& state, const std::string& node);

// How to reach a machine now: what its driver said, or else its node's address. It has no address or port
// while it has no node.
Access access_of(const State& state, const Instance& machine);

// In words, what keeps it from running, or from being gone. Empty if nothing does.
std::string instance_waits_for(const State& state, const Instance& instance);

}  // namespace berth::ledger
