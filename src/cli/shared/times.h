#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/core/time_zone.h"
#include "berth/client.h"
#include "cli/framework/command.h"

// Times as people type and read them: in the fleet's zone, which is UTC on AWS.
namespace berth::cli {

struct FleetClock {
  TimeZone zone;
  Time now{};
};

// Of the server that client_options() name. It is asked once in a run.
Result<FleetClock> fleet_clock(const Arguments& arguments);

// Reads an option as parse_when() does. One that has no offset is echoed on stderr with the offset that it
// got; only then is the server asked for its zone. Give an end its start as `after`, so that "fri 17:00" is
// the Friday after that.
Result<Time> read_time(const Arguments& arguments, std::string_view option, std::optional<Time> after = {});
Result<Time> read_time(const Arguments& arguments, std::string_view option, const FleetClock& clock);

// The same for a last day or moment: a day with no time of day lasts until its end.
Result<Time> read_deadline(const Arguments& arguments, std::string_view option,
                           std::optional<Time> after = {});

// Whether the text is ISO 8601 with an offset, and so means the same in every zone.
bool has_offset(std::string_view text);

// "Tue 2027-01-05 14:00 +01:00"
std::string describe_time(const TimeZone& zone, Time time);

// "Tue 2027-01-05 14:00 to 18:00 +01:00", or with no end "from Tue ...".
std::string describe_span(const TimeZone& zone, Time start, std::optional<Time> end);

}  // namespace berth::cli
