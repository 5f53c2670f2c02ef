#pragma once

// When blocks may start and end: on the hours of the fleet's time zone, or once a day.

#include <optional>
#include <string>
#include <vector>

#include "base/core/time_zone.h"
#include "ledger/engine/state.h"
#include "ledger/model/refusal.h"

namespace berth::ledger {

inline constexpr Duration kStartGrace = 5 * kMinute;  // a start that is no older than this means now
inline constexpr int kMaxSeriesDates = 200;

class BlockClock {
 public:
  explicit BlockClock(const State& state);

  bool sells_hours() const { return state_.policy().block_step == kHour; }

  // A boundary is an instant at which blocks start and end.
  Time boundary_from(Time time) const;
  Time boundary_after(Time time) const { return boundary_from(time + kSecond); }
  Time boundary_before(Time time) const;

  // The range of starts that are sold. By the day, the first is a half hour, and need not be a boundary.
  Time soonest() const;
  Time horizon() const { return state_.now() + state_.policy().booking_horizon; }

  // For a search: the first boundary after `start` that is not before `not_before`, or one past the horizon.
  Time next_start(Time start, Time not_before) const;

  // Until the first boundary that gives at least the length.
  Span lasting(Time start, Duration length) const { return {start, boundary_from(start + length)}; }

  // The start that a customer means, or a refusal that says what is sold.
  Decision<Time> sold_start(Time asked) const;

  // So many days later: by the hour at the same local time, and by the day at the same boundary.
  Decision<Time> days_later(Time start, int days) const;

  // The end of the calendar's day.
  Time end_of_day(Time time) const;

  std::string text(Time time) const { return zone_.format(time); }

 private:
  const State& state_;
  TimeZone zone_;
};

// A length that is sold, as a block or as an extension.
Decision<> check_block_length(const Policy& policy, Duration length);

// The same for a new block, which must be of use by itself.
Decision<> check_whole_length(const Policy& policy, Duration length);

// The limits on all of a block, however it came to be that long.
Decision<> check_block_span(const Policy& policy, Span span);

}  // namespace berth::ledger
