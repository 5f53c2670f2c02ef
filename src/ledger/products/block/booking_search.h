#pragma once

// Finds what to buy for a booking, or else what comes nearest.

#include <optional>
#include <vector>

#include "ledger/products/block/block_clock.h"
#include "ledger/products/block/quotes.h"

namespace berth::ledger {

// A booking whose values have been checked.
struct Wish {
  Caller buyer;
  int gpus = 0;                    // 0 if it names a type
  std::vector<const Pool*> pools;  // whose sizes are worth suggesting
  std::vector<Choice> choices;     // any of which would do
  std::vector<Choice> others;      // which have enough GPUs too, but need the customer's word
  std::optional<Time> start;
  Duration length{};
  int every_days = 0;
  int dates = 1;
};

// Gives the wish the command's pools and choices.
Decision<> choose(const State& state, const BookBlocks& command, Wish& wish);

// Refused for a booking that could never be made.
Decision<Wish> wish_of(const State& state, const BookBlocks& command);

// Refused if one falls on a clock change or past the horizon.
Decision<std::vector<Span>> dates_of(const BlockClock& clock, const Wish& wish, Time start);

// The best plan that fits, or else the one with the fewest dates that do not. It leaves the decision as it
// was.
Decision<BookingPlan> plan_booking(Transaction& tx, const Wish& wish);

// For a wish whose best plan, which is given, does not fit.
std::vector<Alternative> alternatives_to(Transaction& tx, const Wish& wish, const BookingPlan& failed);

}  // namespace berth::ledger
