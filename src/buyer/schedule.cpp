#include "buyer/schedule.h"

#include <algorithm>

namespace berth::buyer {

bool Schedule::await_next_pass(Millis at_most) const {
  if (options_.once || left() <= Millis(0)) return false;
  pause(std::min(at_most, left()));
  return true;
}

void Schedule::pause(Millis at_most) const {
  clock_->sleep(std::min(options_.poll, at_most), {});
}

Schedule::Millis Schedule::lock_timeout() const {
  return std::clamp<Millis>(left(), Millis(0), std::chrono::minutes(2));
}

}  // namespace berth::buyer
