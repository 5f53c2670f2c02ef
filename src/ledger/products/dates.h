#pragma once

#include <algorithm>
#include <chrono>

#include "base/core/time.h"

namespace berth::ledger {

// The same day and time, some months on; the month's last day if it is too short. Always count from the
// original date, or a 31st would stay a 28th after February.
inline Time add_months(Time time, int count) {
  using namespace std::chrono;
  const sys_days midnight = floor<days>(time);
  const year_month_day date{midnight};
  const year_month target = date.year() / date.month() + months{count};
  return sys_days{target / std::min(date.day(), (target / last).day())} + (time - midnight);
}

// The first time, from `time` on, that is `offset` past a multiple of the step.
inline Time round_up(Time time, Duration step, Duration offset = {}) {
  return time + (step - (time.time_since_epoch() + step - offset) % step) % step;
}

inline Time start_of_next_month(Time time) {
  using namespace std::chrono;
  const year_month_day date{floor<days>(time)};
  return sys_days{(date.year() / date.month() + months{1}) / 1};
}

}  // namespace berth::ledger
