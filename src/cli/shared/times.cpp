#include "cli/shared/times.h"

#include <array>

#include "api/market.h"
#include "api/session.h"
#include "base/core/text.h"
#include "base/os/clock.h"
#include "cli/framework/client_options.h"
#include "cli/output/terminal.h"
#include "cli/shared/finder.h"

namespace berth::cli {
namespace {

Result<FleetClock> ask_for_clock(const Arguments& arguments) {
  const client::Client client = BERTH_TRY(open_client(arguments));
  if (!BERTH_TRY(capabilities_of(client)).has_json_api) return FleetClock{TimeZone(), os::wall_time()};
  const client::ApiClient server(client);
  const std::string name = BERTH_TRY(server.call(api::kGetCatalog)).time_zone;
  const Result<TimeZone> zone = name.empty() ? TimeZone() : TimeZone::named(name);
  if (!zone) return fail("the fleet's time zone cannot be used here: {}", zone.error().message);
  return FleetClock{*zone, BERTH_TRY(server.call(api::kWhoami)).time};
}

Result<Time> parse_typed_time(const Arguments& arguments, std::string_view option, const FleetClock& clock,
                              Time after = {}) {
  if (arguments.list(option).empty()) return fail("{} is required", option);
  Result<Time> time = parse_when(arguments.text(option), clock.zone, clock.now, after);
  if (!time) return fail("{}: {}", option, time.error().message);
  return time;
}

Result<FleetClock> clock_for_option(const Arguments& arguments, std::string_view option) {
  if (has_offset(arguments.text(option))) return FleetClock();
  // A mistake is named without asking anyone, unless it may be none by the fleet's calendar, as "tue 5 Jan".
  const Result<Time> trial = parse_typed_time(arguments, option, {TimeZone(), os::wall_time()});
  if (!trial && arguments.text(option).find(' ') == std::string::npos) return tl::unexpected(trial.error());
  return fleet_clock(arguments);
}

Time echoed(const Arguments& arguments, std::string_view option, const TimeZone& zone, Time time) {
  if (!has_offset(arguments.text(option))) note(fmt::format("{} is {}.", option, zone.format(time)));
  return time;
}

struct LocalParts {
  std::string day;
  std::string hour;
  std::string offset;
};

LocalParts local_parts(const TimeZone& zone, Time time) {
  constexpr std::array kWeekdays{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  const std::chrono::weekday weekday(std::chrono::floor<std::chrono::days>(time + zone.offset_at(time)));
  const std::string text = zone.format(time);
  return {fmt::format("{} {}", kWeekdays.at(weekday.c_encoding()), text.substr(0, 10)), text.substr(11, 5),
          text.ends_with('Z') ? "UTC" : text.substr(19)};
}

}  // namespace

Result<FleetClock> fleet_clock(const Arguments& arguments) {
  static const Result<FleetClock> clock = ask_for_clock(arguments);
  return clock;
}

Result<Time> read_time(const Arguments& arguments, std::string_view option, std::optional<Time> after) {
  const FleetClock clock = BERTH_TRY(clock_for_option(arguments, option));
  return echoed(arguments, option, clock.zone,
                BERTH_TRY(parse_typed_time(arguments, option, clock, after.value_or(Time{}))));
}

Result<Time> read_time(const Arguments& arguments, std::string_view option, const FleetClock& clock) {
  return echoed(arguments, option, clock.zone, BERTH_TRY(parse_typed_time(arguments, option, clock)));
}

Result<Time> read_deadline(const Arguments& arguments, std::string_view option, std::optional<Time> after) {
  const FleetClock clock = BERTH_TRY(clock_for_option(arguments, option));
  // Only a day alone can take a time of day after it.
  const bool is_day = parse_when(arguments.text(option) + " 12:00", clock.zone, clock.now).has_value();
  if (is_day && after) after = clock.zone.start_of_day(*after);  // it may be that very day
  Time time = BERTH_TRY(parse_typed_time(arguments, option, clock, after.value_or(Time{})));
  if (is_day) time = clock.zone.start_of_day(clock.zone.start_of_day(time) + kDay + 12 * kHour) - kSecond;
  return echoed(arguments, option, clock.zone, time);
}

bool has_offset(std::string_view text) {
  constexpr std::size_t kDateLength = 10;
  return parse_time(text) && text.find_first_of("Zz+-", kDateLength) != std::string_view::npos;
}

std::string describe_time(const TimeZone& zone, Time time) {
  const LocalParts parts = local_parts(zone, time);
  return fmt::format("{} {} {}", parts.day, parts.hour, parts.offset);
}

std::string describe_span(const TimeZone& zone, Time start, std::optional<Time> end) {
  if (!end) return "from " + describe_time(zone, start);
  const LocalParts from = local_parts(zone, start);
  const LocalParts to = local_parts(zone, *end);
  return fmt::format("{} {}{} to {}{} {}", from.day, from.hour,
                     from.offset == to.offset ? "" : " " + from.offset,
                     from.day == to.day ? "" : to.day + " ", to.hour, to.offset);
}

}  // namespace berth::cli
