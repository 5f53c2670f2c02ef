#include "base/core/time_zone.h"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <algorithm>
#include <utility>

#include "base/core/text.h"

namespace berth {
namespace {

absl::Time to_absl(Time time) {
  return absl::FromUnixSeconds(time.time_since_epoch().count());
}

Time from_absl(absl::Time time) {
  return Time{Duration{absl::ToUnixSeconds(time)}};
}

std::string format_with_offset(Time reading, Duration offset) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%S%Ez", to_absl(reading - offset),
                          absl::FixedTimeZone(static_cast<int>(offset.count())));
}

// The library would also open any path, and "localtime", which means something else on each machine.
bool looks_like_zone_name(std::string_view name) {
  constexpr std::size_t kLongestZoneName = 64;
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_allowed = [&](char c) {
    return is_capital(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
           std::string_view("/_+-").find(c) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= kLongestZoneName && is_capital(name.front()) &&
         std::ranges::all_of(name, is_allowed);
}

}  // namespace

struct TimeZone::Rules {
  std::string name;
  absl::TimeZone zone;
};

TimeZone::TimeZone() {
  static const auto utc = std::make_shared<const Rules>(Rules{"UTC", absl::UTCTimeZone()});
  rules_ = utc;
}

TimeZone::TimeZone(std::shared_ptr<const Rules> rules) : rules_(std::move(rules)) {}

Result<TimeZone> TimeZone::named(std::string_view name) {
  if (to_lower(name) == "utc") return TimeZone();
  Rules rules{.name = std::string(name)};
  if (looks_like_zone_name(name) && absl::LoadTimeZone(rules.name, &rules.zone)) {
    return TimeZone(std::make_shared<const Rules>(std::move(rules)));
  }
  if (!absl::LoadTimeZone("Etc/GMT", &rules.zone)) {
    return fail("time zone {} cannot be looked up, since this machine has no zones; install tzdata",
                quote(name));
  }
  return fail("{} is not a time zone; write it as Europe/Berlin, America/New_York or UTC", quote(name));
}

const std::string& TimeZone::name() const {
  return rules_->name;
}

std::string TimeZone::format(Time time) const {
  if (name() == "UTC") return format_time(time);
  const Duration offset = offset_at(time);
  return format_with_offset(time + offset, offset);
}

Duration TimeZone::offset_at(Time time) const {
  return Duration{rules_->zone.At(to_absl(time)).offset};
}

Time TimeZone::start_of_day(Time time) const {
  // Where a clock change skips midnight this gives the change, and where one repeats it the first.
  return from_absl(absl::FromCivil(absl::ToCivilDay(to_absl(time), rules_->zone), rules_->zone));
}

Span TimeZone::week_of(Time time) const {
  const absl::CivilDay today = absl::ToCivilDay(to_absl(time), rules_->zone);
  const absl::CivilDay monday = absl::PrevWeekday(today + 1, absl::Weekday::monday);
  return {from_absl(absl::FromCivil(monday, rules_->zone)),
          from_absl(absl::FromCivil(monday + 7, rules_->zone))};
}

Span TimeZone::month_of(Time time) const {
  const absl::CivilMonth month = absl::ToCivilMonth(to_absl(time), rules_->zone);
  return {from_absl(absl::FromCivil(month, rules_->zone)),
          from_absl(absl::FromCivil(month + 1, rules_->zone))};
}

Result<Time> TimeZone::from_local(Time reading) const {
  const auto found = rules_->zone.At(absl::ToCivilSecond(to_absl(reading), absl::UTCTimeZone()));
  if (found.kind == absl::TimeZone::TimeInfo::UNIQUE) return from_absl(found.pre);
  const bool skipped = found.kind == absl::TimeZone::TimeInfo::SKIPPED;
  return fail("{} {} in {}, as the clocks go {}; write {} or {}",
              absl::FormatTime("%H:%M on %Y-%m-%d", to_absl(reading), absl::UTCTimeZone()),
              skipped ? "does not exist" : "happens twice", name(), skipped ? "forward" : "back",
              format_with_offset(reading, reading - from_absl(found.pre)),
              format_with_offset(reading, reading - from_absl(found.post)));
}

Result<Time> TimeZone::add_days(Time time, int days) const {
  if (days == 0) return time;
  return from_local(time + offset_at(time) + days * kDay);
}

}  // namespace berth
