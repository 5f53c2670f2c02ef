#include <algorithm>

#include "cli/acting.h"
#include "cli/ec2_json.h"
#include "cli/finder.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "core/zone.h"

namespace berth::cli {
namespace {

using client::NewReservation;

Result<NewReservation> read_request(const Arguments& arguments) {
  NewReservation request{.instance_type = arguments.text("--instance-type"),
                         .zone = arguments.text("--zone"),
                         .count = BERTH_TRY(arguments.integer("--count", 1, 1000)),
                         .platform = arguments.text("--platform"),
                         .targeted = arguments.flag("--targeted"),
                         .tags = BERTH_TRY(read_tags(arguments)),
                         .client_token = arguments.text("--client-token"),
                         .dry_run = arguments.flag("--dry-run")};
  if (arguments.has("--start")) request.start = BERTH_TRY(arguments.time("--start"));
  if (arguments.has("--end")) request.end = BERTH_TRY(arguments.time("--end"));
  if (arguments.has("--commitment")) request.commitment = BERTH_TRY(arguments.duration("--commitment"));
  if (request.start && request.end && *request.end <= *request.start)
    return fail("--end must come after --start");
  if (!request.client_token.empty() && request.zone.empty()) return fail("--client-token needs --zone");
  return request;
}

Result<std::string> region_for(const Arguments& arguments, const client::Client& client,
                               const std::string& zone) {
  if (!zone.empty() && !arguments.has("--region")) {
    std::string region = region_of_zone(zone, {client.configured_region().value_or("")});
    if (region.empty()) region = region_of_zone(zone, BERTH_TRY(client.regions()));
    if (!region.empty()) return region;
  }
  return acting_region(arguments, client);
}

Result<std::vector<std::string>> zones_for(const client::Client& client, const client::Region& region,
                                           const NewReservation& request) {
  if (!request.zone.empty()) return std::vector{request.zone};
  std::vector<std::string> zones;
  for (const auto& offering :
       BERTH_TRY(region.type_offerings({{"instance-type", {request.instance_type}}}))) {
    // A Local Zone has prices of its own, so it is used only by name.
    if (!is_local_zone(offering.zone, region.name()) || BERTH_TRY(client.is_berth_server()))
      zones.push_back(offering.zone);
  }
  if (zones.empty()) {
    return fail("{} is not sold in {}; `berth search` shows where it is", quote(request.instance_type),
                region.name());
  }
  std::ranges::sort(zones);
  return zones;
}

std::string describe_cost(const client::Client& client, const std::string& region,
                          const NewReservation& request) {
  const auto prices = client.on_demand_prices(request.instance_type, region);
  if (!prices) return "Cost: unknown (" + prices.error().message + ").";
  if (prices->empty()) return "Cost: unknown (no price is published).";
  const Money hourly = Money{prices->front().hourly_micros}.scaled(request.count, 1);
  std::string text =
      fmt::format("Cost: {} an hour, {} a day", dollars(hourly), dollars(hourly.scaled(24, 1)));
  if (request.start && request.end) {
    text += fmt::format(", {} in all",
                        dollars(hourly.scaled((*request.end - *request.start).count(), kHour.count())));
  }
  return text + (request.platform == "Linux/UNIX" ? "." : ", and more for the operating system.");
}

Result<Exit> reserve(const Arguments& arguments) {
  NewReservation request = BERTH_TRY(read_request(arguments));
  const client::Client client = BERTH_TRY(open_client(arguments));
  const client::Region region = client.in(BERTH_TRY(region_for(arguments, client, request.zone)));
  const std::vector<std::string> zones = BERTH_TRY(zones_for(client, region, request));

  note(fmt::format("{} x {} in {}, from {} until {}.", request.count, request.instance_type,
                   join(zones, " or "), request.start ? format_time(*request.start) : "now",
                   request.end ? format_time(*request.end) : "you cancel"));
  note(describe_cost(client, region.name(), request));
  note("A reservation bills in full whether or not anything runs in it.");
  if (request.commitment)
    note(fmt::format("You commit to paying for {}.", format_duration(*request.commitment)));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Reserve it?"));

  client::Outcome<client::Reservation> made;
  for (const std::string& zone : zones) {
    request.zone = zone;
    made = region.create_reservation(request);
    if (made || !made.error().no_capacity()) break;
    if (zone != zones.back()) note(fmt::format("{}: {}", zone, made.error().message));
  }
  if (!made) return report_failure(made.error(), "berth capacity --active-only=false");
  if (request.dry_run) {
    return report_dry_run(arguments, Json::object({{"instance_type", request.instance_type},
                                                   {"availability_zone", request.zone},
                                                   {"instance_count", request.count}}));
  }
  print_record(output_format(arguments), reservation_json(*made));
  return Exit::done;
}

Result<Exit> cancel(const Arguments& arguments) {
  const client::Client client = BERTH_TRY(open_client(arguments));
  client::Reservation reservation =
      BERTH_TRY(locate_reservation(arguments, client, arguments.text("RESERVATION")));
  if (reservation.is_block)
    return fail("{} is a Capacity Block, which cannot be cancelled or refunded", reservation.id);
  if (reservation.state == "cancelled" || reservation.state == "expired") {
    note(fmt::format("{} is {} already.", reservation.id, reservation.state));
    print_record(output_format(arguments), reservation_json(reservation));
    return Exit::done;
  }
  note(fmt::format("{} holds {} x {} in {}. Capacity that you give up may not come back.", reservation.id,
                   reservation.size, reservation.instance_type, reservation.zone));
  if (reservation.used > 0) {
    note(fmt::format("Cancelling does not stop the {} in it, or their bill.",
                     count_of(reservation.used, "instance")));
  }
  BERTH_TRY(confirm_unless_dry_run(arguments, "Cancel it?"));

  const client::Region region = client.in(reservation.region);
  const client::Outcome<> done = region.cancel_reservation(reservation.id, arguments.flag("--dry-run"));
  if (!done) return report_failure(done.error(), "berth capacity --active-only=false");
  if (arguments.flag("--dry-run")) return report_dry_run(arguments, reservation_json(reservation));
  print_record(output_format(arguments),
               Json::object({{"reservation_id", reservation.id}, {"state", "cancelled"}}));
  return Exit::done;
}

}  // namespace

Commands reserve_commands() {
  const Options options{
      {.name = "--instance-type", .value = "TYPE", .help = "Such as p5.48xlarge", .required = true},
      {.name = "--count", .value = "N", .help = "How many instances", .fallback = "1"},
      {.name = "--zone",
       .value = "ZONE",
       .help = "Where; by default the region's first zone with room",
       .alias = "--az"},
      {.name = "--start", .value = "TIME", .help = "When it begins; by default now"},
      {.name = "--end", .value = "TIME", .help = "When it ends; by default when you cancel it"},
      {.name = "--commitment",
       .value = "DURATION",
       .help = "How long you commit to, which AWS asks for with --start"},
      {.name = "--targeted", .help = "Admit only instances that name this reservation"},
      {.name = "--platform", .value = "NAME", .help = "The operating system", .fallback = "Linux/UNIX"},
      {.name = "--client-token",
       .value = "TEXT",
       .help = "Running again with the same token reserves only once"},
      tag_option()};
  return {
      {.name = "reserve",
       .summary = "Create a capacity reservation",
       .description = "Shows the cost and asks first. Exits with status 4 if there is no capacity.",
       .section = Section::buy,
       .options = options + acting_options(),
       .examples = {{"Two H100 nodes until you cancel",
                     "berth reserve --instance-type p5.48xlarge --count 2 --zone us-east-1a"}},
       .run = reserve},
      {.name = "cancel",
       .summary = "Cancel a capacity reservation",
       .section = Section::buy,
       .positionals = {{.name = "RESERVATION", .help = "Its id, in any region"}},
       .options = acting_options(),
       .examples = {{"Stop paying for it", "berth cancel cr-0123456789abcdef0"}},
       .run = cancel},
  };
}

}  // namespace berth::cli
