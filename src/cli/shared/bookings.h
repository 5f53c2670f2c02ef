#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/reservations.h"
#include "cli/shared/times.h"
#include "client/api_client.h"

// What book, move, cancel and ls share.
namespace berth::cli {

json::Object booking_json(const api::Reservation& booking);

// Prints an array, even of one. A table has the fleet's local times, and other formats UTC.
Exit show_bookings(const Arguments& arguments, const TimeZone& zone,
                   const std::vector<api::Reservation>& bookings);

// Ends a dry run that the server allowed. Formats other than the table print the plans, marked as a dry run.
Exit show_rehearsal(const Arguments& arguments, json::Array plans);

// --for, in seconds.
Option length_option(std::string_view help);
Result<std::int64_t> read_length(const Arguments& arguments);

// --start. Where blocks start on the hour, one like "in 2h" is rounded up, and that is said. A time of day
// alone is on the day of the `present` start.
Result<Time> read_block_start(const Arguments& arguments, const client::ApiClient& server,
                              std::optional<Time> present = {});

// Says why, if it is more.
void note_extra_gpus(std::optional<int> asked, int given, bool in_cluster);

// Of time that is given back late: "refunded at 50%", or "not refunded".
std::string describe_refund(const api::ChangeTerms& terms);

// What changing one's mind would cost, as a sentence.
std::string describe_change_terms(const std::optional<api::ChangeTerms>& terms, const FleetClock& clock,
                                  Money fee);

// For a booking that has just been made.
void note_next_step(const client::ApiClient& server, const api::Reservation& first, const TimeZone& zone);

// Reports a quote that does not fit: Exit::not_obtained for want of capacity, else Exit::failed.
Exit report_misfit(const std::optional<std::string>& code, const std::optional<std::string>& reason);

}  // namespace berth::cli
