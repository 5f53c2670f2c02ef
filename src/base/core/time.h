#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth {

// Whole seconds, in UTC.
using Time = std::chrono::sys_seconds;
using Duration = std::chrono::seconds;

inline constexpr Duration kSecond{1};
inline constexpr Duration kMinute{60};
inline constexpr Duration kHour{3600};
inline constexpr Duration kDay{86400};

// The end of something with no end date: later than any time that parses, yet safe to add to.
inline constexpr Time kForever{Duration{std::int64_t{1} << 40}};

// The half-open interval [start, end).
struct Span {
  Time start{};
  Time end{};

  bool empty() const { return end <= start; }
  bool contains(Time time) const { return start <= time && time < end; }
  bool overlaps(Span other) const { return !intersect(other).empty(); }
  Span intersect(Span other) const { return {std::max(start, other.start), std::min(end, other.end)}; }
  Duration length() const { return end - start; }
  bool operator==(const Span&) const = default;
};

// Reads ISO 8601 from 1970 to 9999: a date alone, or a date and time with an optional fraction (dropped)
// and offset. No offset means UTC.
Result<Time> parse_time(std::string_view text);

// 2027-01-01T11:30:00Z
std::string format_time(Time time);

// Reads whole units, alone or joined: 90s, 30m, 1h30m, 56d, 2w. At most 100 years.
Result<Duration> parse_duration(std::string_view text);

// The shortest text that parse_duration reads back: 1d2h30m.
std::string format_duration(Duration duration);

}  // namespace berth
