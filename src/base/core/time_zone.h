#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"

namespace berth {

// A zone of the system's time zone database. Cheap to copy, and safe to share between threads.
class TimeZone {
 public:
  TimeZone();  // UTC

  // By its IANA name, such as Europe/Berlin. A zone's file is read once in a process; UTC needs none.
  static Result<TimeZone> named(std::string_view name);

  const std::string& name() const;

  // 2027-01-05T14:00:00+01:00, or in UTC 2027-01-05T13:00:00Z.
  std::string format(Time time) const;

  // How far the zone's clocks are ahead of UTC.
  Duration offset_at(Time time) const;

  // The first instant of the local day that holds `time`.
  Time start_of_day(Time time) const;

  // The local week, from Monday, and the local month that hold `time`.
  Span week_of(Time time) const;
  Span month_of(Time time) const;

  // The instant at which the zone's clocks show what UTC's show at `reading`. Fails, naming the offsets to
  // choose from, if a clock change skips or repeats that reading.
  Result<Time> from_local(Time reading) const;

  // The same local time, so many days later. Fails as from_local does.
  Result<Time> add_days(Time time, int days) const;

 private:
  struct Rules;
  explicit TimeZone(std::shared_ptr<const Rules> rules);

  std::shared_ptr<const Rules> rules_;
};

// A time as people type it, in any letter case: whatever parse_time takes, "now", "in 2h", or a day, a time
// of day or both, as in "2pm", "tomorrow 14:00", "tue 10:00" and "5 Jan 2:30pm". With no offset it is in
// `zone`, and with no time of day it is the day's start. If it leaves out the day, week or year, it is the
// next such time from `now` or, for a day or week, from `after` if that is later. Refuses what could be read
// in two ways.
Result<Time> parse_when(std::string_view text, const TimeZone& zone, Time now, Time after = {});

}  // namespace berth
