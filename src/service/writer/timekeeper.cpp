#include "service/writer/timekeeper.h"

#include <algorithm>
#include <utility>

namespace berth::service {
namespace {

using std::chrono::floor;
using std::chrono::microseconds;

// Small steps are forgiven at one part in this many of the time that passes: about kLargestStep in a day.
constexpr int kCreep = 100;

}  // namespace

Timekeeper::Timekeeper(const Clock& clock)
    : uptime_(clock.uptime()),
      wall_(clock.wall().time_since_epoch() - uptime_),
      believed_(wall_),
      settled_(wall_) {}

Timekeeper::Timekeeper(const Clock& clock, Time last, Hold stored, Duration longest_gap) : Timekeeper(clock) {
  believed_ = last.time_since_epoch() - uptime_;
  settled_ = believed_;
  gap_ = longest_gap;
  after_gap_ = longest_gap > kLargestStep;
  if (stored.ahead > Duration()) {
    // Only a clock that has come back is believed. One that is as wrong as before still measures downtime.
    gap_ = std::clamp(stored.ahead - 2 * kLargestStep, Duration(), longest_gap);
    const Duration downtime = wall() - stored.ahead - last;
    if (wall() - last > kLargestStep && downtime >= -2 * kLargestStep && downtime <= longest_gap) {
      settled_ = wall_ - stored.ahead;
      after_gap_ = stored.after_gap;
    }
  }
  read(clock);
}

void Timekeeper::read(const Clock& clock) {
  // In this order, so that a pause between the two cannot look like a step ahead.
  const auto wall = clock.wall();
  const Milliseconds before = std::exchange(uptime_, clock.uptime());
  wall_ = wall.time_since_epoch() - uptime_;

  const microseconds lead = wall_ - settled_;
  if (lead > kLargestStep + gap_.value_or(Duration())) {
    believed_ = steady_offset();
    return;
  }
  believed_ = wall_;
  if (lead < -kLargestStep) return;
  if (gap_) return confirm();
  const microseconds creep = microseconds(uptime_ - before) / kCreep;
  settled_ += std::clamp(lead, -creep, creep);
}

void Timekeeper::confirm() {
  believed_ = wall_;
  settled_ = wall_;
  gap_.reset();
  after_gap_ = false;
}

Timekeeper::Hold Timekeeper::hold() const {
  if (!is_held()) return {};
  return {std::chrono::ceil<Duration>(wall_ - settled_), after_gap_};
}

Milliseconds Timekeeper::steady_offset() const {
  return std::max(believed_, floor<Milliseconds>(settled_));
}

}  // namespace berth::service
