#include "cli/shared/bookings.h"

#include "api/market.h"
#include "base/core/text.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/clusters.h"

namespace berth::cli {

json::Object booking_json(const api::Reservation& booking) {
  return {{"reservation_id", booking.id},
          {"state", api::name_of(booking.state)},
          {"instance_type", booking.instance_type},
          {"start_date", format_time(booking.start)},
          {"end_date", booking.end ? json::Value(format_time(*booking.end)) : json::Value()},
          {"instance_count", booking.count},
          {"gpus", booking.gpus},
          {"availability_zone", booking.zone},
          {"series_id", json::encode(booking.series_id)}};
}

Exit show_bookings(const Arguments& arguments, const TimeZone& zone,
                   const std::vector<api::Reservation>& bookings) {
  const bool for_people = output_format(arguments) == Format::table;
  json::Array rows;
  for (const api::Reservation& booking : bookings) {
    json::Object row = booking_json(booking);
    if (for_people) row["when"] = describe_span(zone, booking.start, booking.end);
    rows.push_back(std::move(row));
  }
  if (!for_people) return show(arguments, rows);
  return show(
      arguments, rows,
      {.table = {{"reservation_id", "ID"}, {"state"}, {"instance_type", "TYPE"}, {"gpus"}, {"when"}}});
}

Exit show_rehearsal(const Arguments& arguments, json::Array plans) {
  note("Dry run: this would succeed. Nothing was changed.");
  for (json::Value& plan : plans) plan.as_object()["dry_run"] = true;
  return output_format(arguments) == Format::table ? Exit::done : show(arguments, plans);
}

Option length_option(std::string_view help) {
  return {.name = "--for", .value = "LENGTH", .help = help};
}

Result<std::int64_t> read_length(const Arguments& arguments) {
  const Duration length = BERTH_TRY(arguments.duration("--for"));
  if (length <= Duration() || length > 366 * kDay) return fail("--for must be above 0, and at most 366d");
  return length.count();
}

Result<Time> read_block_start(const Arguments& arguments, const client::ApiClient& server,
                              std::optional<Time> present) {
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  const bool names_no_day =
      parse_when("today " + arguments.text("--start"), clock.zone, clock.now).has_value();
  const std::optional<Time> day =
      present && names_no_day ? std::optional(clock.zone.start_of_day(*present)) : std::nullopt;
  const Time typed = BERTH_TRY(read_time(arguments, "--start", day));
  const std::string text = to_lower(arguments.text("--start"));
  if (!trim(text).starts_with("in ")) return typed;
  if (Duration(BERTH_TRY(server.call(api::kGetCatalog)).block_step_seconds) != kHour) return typed;
  const Duration offset = clock.zone.offset_at(typed);
  const Time start = std::chrono::ceil<std::chrono::hours>(typed + offset) - offset;
  if (start != typed)
    note(fmt::format("Bookings start on the hour, so that becomes {}.", clock.zone.format(start)));
  return start;
}

void note_extra_gpus(std::optional<int> asked, int given, bool in_cluster) {
  if (asked && given > *asked)
    note(fmt::format("You asked for {}. {}, so you get {}.", count_of(*asked, "GPU"),
                     in_cluster ? "A cluster takes whole nodes" : "No size has exactly that", given));
}

std::string describe_refund(const api::ChangeTerms& terms) {
  return terms.refund_percent > 0 ? fmt::format("refunded at {:g}%", terms.refund_percent) : "not refunded";
}

std::string describe_change_terms(const std::optional<api::ChangeTerms>& terms, const FleetClock& clock,
                                  Money fee) {
  if (fee == Money())
    return terms ? "You can change or cancel it."
                 : "It is final: it can be lengthened, but not moved or cancelled.";
  if (!terms) return "It is final: it can be lengthened, but not moved, cancelled or refunded.";
  const std::string share = describe_refund(*terms);
  if (!terms->free_until || *terms->free_until <= clock.now)
    return fmt::format("You can change or cancel it. Time that you give back is {}.", share);
  return fmt::format("You can change or cancel it for free until {}. Time that you give back later is {}.",
                     describe_time(clock.zone, *terms->free_until), share);
}

void note_next_step(const client::ApiClient& server, const api::Reservation& first, const TimeZone& zone) {
  if (first.associations.empty()) {
    note(first.state == api::State::active ? "Booked. `berth ssh` gives you a shell."
                                           : "Booked. Once it has begun, `berth ssh` gives you a shell.");
    suggest_slurm(server, first);
  } else {
    const api::Association& handed = first.associations.front();
    note(fmt::format("Booked, and handed to the cluster {}.", printable(handed.cluster)));
    if (handed.sbatch)
      note(fmt::format("Submit a job to {} with:\n  {}", first.series_id ? "its first date" : "it",
                       printable(*handed.sbatch)));
  }
  if (first.no_show_at)
    note(fmt::format("It is released if nothing has run in it by {}.",
                     describe_time(zone, *first.no_show_at)));
}

Exit report_misfit(const std::optional<std::string>& code, const std::optional<std::string>& reason) {
  const client::Failure failure{.code = code.value_or("")};
  return stop(failure.no_capacity() ? Exit::not_obtained : Exit::failed, reason.value_or("it does not fit"));
}

}  // namespace berth::cli
