#pragma once

#include <chrono>
#include <optional>

#include "service/world.h"

namespace berth::service {

// Decides how far the wall clock is believed, since the ledger can never take back time that it has seen.
//
// The wall clock is checked against uptime. While it is too far ahead it is held: time goes on at uptime's
// rate until the clock comes back or is confirmed. A clock that goes back is followed, as waiting destroys
// nothing, and may return to where uptime says it should be.
class Timekeeper {
 public:
  // As much as signatures allow. Steps that come close together count as one.
  static constexpr Duration kLargestStep = 15 * kMinute;

  // Longer than a holiday's shutdown, and shorter than a date with the wrong month.
  static constexpr Duration kLongestDowntime = 21 * kDay;

  // What must outlive the process, so that a restart does not take a step for downtime.
  struct Hold {
    Duration ahead{};        // zero if the clock is believed
    bool after_gap = false;  // it began at a start, so the wall clock may well be the one that is right
  };

  // Believes the wall clock as it is.
  explicit Timekeeper(const Clock& clock);

  // Takes up a ledger that was last written at `last`, and has since been down for `longest_gap` at most.
  Timekeeper(const Clock& clock, Time last, Hold stored, Duration longest_gap);

  // All that follows is as of the last reading.
  void read(const Clock& clock);

  // Believes the wall clock from here on.
  void confirm();

  Time now() const { return at(believed_); }
  Time wall() const { return at(wall_); }
  bool is_held() const { return believed_ != wall_; }
  Hold hold() const;

  // Add it to an uptime for the time that it would be, had the wall clock made no large step either way.
  Milliseconds steady_offset() const;
  Time steady() const { return at(steady_offset()); }

  Milliseconds uptime_at(Time time) const { return time.time_since_epoch() - believed_; }

 private:
  Time at(Milliseconds offset) const { return Time(std::chrono::floor<Duration>(uptime_ + offset)); }

  // Clocks are kept as their offsets from uptime, which change only when they step.
  Milliseconds uptime_;
  Milliseconds wall_;
  Milliseconds believed_;
  std::chrono::microseconds settled_;  // creeps after the wall clock; steps are measured from here
  std::optional<Duration> gap_;        // the downtime to allow, until the wall clock has been believed once
  bool after_gap_ = false;
};

}  // namespace berth::service
