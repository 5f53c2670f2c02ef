#pragma once

// Requests for blocks that do not fit yet: how they join the list and leave it.

#include <string>

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// A request that has waited this long may start beyond the booking horizon. Nothing younger can, so however
// many small bookings come, a large request gets a date once those that were sold before it have ended.
inline constexpr Duration kLongWait = kDay;

inline constexpr Duration kLongestWait = 366 * kDay;

// Retires it.
void finish_request(Transaction& tx, const WaitingRequest& request, RequestState outcome, std::string reason);

// For a new fleet. A request that it could never fill expires.
void choose_again(Transaction& tx);

// Each hour, at the moment when a new start would come within the horizon, so that the list has it first.
Time next_look_at_wait_list(const State& state);

// From 1, among those who wait for the same nodes at any of the same time.
int place_in_line(const State& state, const WaitingRequest& request);

// The most that the policy could ask for its block.
Money highest_fee(const State& state, const WaitingRequest& request);

}  // namespace berth::ledger
