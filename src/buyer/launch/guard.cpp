#include "buyer/launch/guard.h"

#include <utility>

namespace berth::buyer {

Guard::Verdict Guard::check(const Timetable& timetable) {
  std::string reason;
  std::string plan = "has no end. The job is signalled if it gets one, or is cancelled.";
  if (const std::optional<Time> end = timetable.terminate_at) {
    const Time due = lead_ ? *end - *lead_ : timetable.warn_at.value_or(*end);
    if (timetable.now(clock_) >= due) reason = "must be left by " + format_time(*end);
    plan =
        fmt::format("must be left by {}. The job is signalled at {}.", format_time(*end), format_time(due));
  }
  if (client::is_over(client::phase_of(timetable.state))) reason = "is " + timetable.state;
  const bool was_signalled = std::exchange(signalled_, !reason.empty());
  if (signalled_) return was_signalled ? Verdict() : Verdict{true, reason};
  return std::exchange(plan_, plan) == plan ? Verdict() : Verdict{false, plan};
}

}  // namespace berth::buyer
