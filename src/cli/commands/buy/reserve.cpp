#include <algorithm>
#include <utility>

#include "base/core/text.h"
#include "base/core/zone.h"
#include "base/os/clock.h"
#include "cli/output/ec2_json.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/prices.h"
#include "cli/shared/times.h"

namespace berth::cli {
namespace {

using client::NewReservation;

constexpr const char* kWhereReservationsShow = "berth capacity --active-only=false";

Result<NewReservation> read_request(const Arguments& arguments) {
  NewReservation request{.instance_type = arguments.text("--instance-type"),
                         .zone = arguments.text("--zone"),
                         .count = BERTH_TRY(arguments.integer("--count", 1, client::kLargestReservation)),
                         .platform = arguments.text("--platform"),
                         .targeted = arguments.flag("--targeted"),
                         .tags = BERTH_TRY(read_tags(arguments)),
                         .client_token = arguments.text("--client-token"),
                         .dry_run = arguments.flag("--dry-run")};
  if (arguments.has("--start")) request.start = BERTH_TRY(read_time(arguments, "--start"));
  if (arguments.has("--end")) request.end = BERTH_TRY(read_time(arguments, "--end", request.start));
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

Result<std::vector<std::string>> zones_for(providers::Provider& provider, const std::string& region,
                                           const NewReservation& request) {
  if (!request.zone.empty()) return std::vector{request.zone};
  std::vector<std::string> zones = BERTH_TRY(provider.zones(region, request.instance_type));
  if (!zones.empty()) return zones;
  return fail("{} is not sold in {}; `berth search` shows where it is", quote(request.instance_type), region);
}

// AWS treats a start as a request for future capacity, with rules of its own.
Result<> check_commitment(NewReservation& request) {
  if (request.commitment && !request.start) return fail("--commitment needs --start");
  if (!request.start) return {};
  if (!request.commitment) {
    return fail(
        "AWS takes --start only with --commitment: how long you will pay for it at least, such as 14d. Leave "
        "out --start to reserve from now.");
  }
  if (request.end && *request.end < *request.start + *request.commitment) {
    return fail("--end cannot come before the commitment is over, at {}",
                format_time(*request.start + *request.commitment));
  }
  request.targeted = true;
  return {};
}

std::string describe_cost(const Result<Money>& rate, const NewReservation& request, Time start) {
  if (!rate) return "Cost: unknown (" + rate.error().message + ").";
  const Money hourly = rate->scaled(request.count, 1);
  std::string text =
      fmt::format("Cost: {} an hour, {} a day", dollars(hourly), dollars(hourly.scaled(24, 1)));
  if (request.end && *request.end > start)
    text += fmt::format(", {} in all", dollars(hourly.scaled((*request.end - start).count(), kHour.count())));
  return text + (request.platform == client::kLinux ? "." : ", and more for the operating system.");
}

std::string describe_free_time(const Arguments& arguments, const NewReservation& request, Time start) {
  const auto cost = [&](Duration length) {
    return describe_price({}, gpu_seconds_of(arguments, request.instance_type, request.count, length));
  };
  const bool is_dated = request.end && *request.end > start;
  return fmt::format("Cost: {}, whether or not anything runs in it.",
                     is_dated ? cost(*request.end - start) : cost(kDay) + " a day");
}

std::string describe_end(const providers::Provider& provider, Time end, const client::Viewpoint& viewpoint) {
  if (!provider.capabilities().reclaims_nodes)
    return "At its end, instances in it run on at the on-demand price, with no capacity reserved.";
  const std::string early = viewpoint.terminate_before
                                ? "at " + format_time(end - *viewpoint.terminate_before)
                                : std::string("shortly before it");
  return fmt::format(
      "If its nodes are sold from its end, instances in it are warned and then terminated {}, and the time "
      "left is not billed. Otherwise they run on after the end, and are billed as on-demand or interruptible "
      "instances.",
      early);
}

void show_terms(const Arguments& arguments, providers::Provider& provider, const std::string& region,
                const NewReservation& request, const std::vector<std::string>& zones,
                const client::Viewpoint& viewpoint) {
  const Time start = std::max(request.start.value_or(viewpoint.now), viewpoint.now);
  note(fmt::format("{} x {} in {}, from {} until {}.", request.count, request.instance_type,
                   join(zones, " or "), start > viewpoint.now ? format_time(start) : "now",
                   request.end ? format_time(*request.end) : "you cancel"));
  const Result<Money> rate = provider.hourly_rate(request.instance_type, region, request.zone);
  if (rate && *rate == Money()) {
    note(describe_free_time(arguments, request, start));
  } else {
    note(describe_cost(rate, request, start));
    note("A reservation bills in full whether or not anything runs in it.");
  }
  if (request.end) note(describe_end(provider, *request.end, viewpoint));
  if (!request.commitment) return;
  const Money least =
      rate.value_or(Money()).scaled(request.count * request.commitment->count(), kHour.count());
  note(fmt::format("You commit to paying for {} from its start{}.", format_duration(*request.commitment),
                   rate ? ": " + dollars(least) : ""));
  note(
      "AWS assesses the request, and may turn it down or deliver late. It takes only instances that name "
      "it.");
}

Exit show_reservation(const Arguments& arguments, client::Reservation made, const NewReservation& request) {
  const client::Phase phase = client::phase_of(made.state);
  if (made.size == 0 && client::is_coming(phase)) made.size = request.count;
  json::Object record = reservation_json(made);
  // EC2 counts 0 until the start, which to a person reads as a failure.
  if (output_format(arguments) == Format::table && client::is_coming(phase))
    record["total_capacity"] = made.size;
  print_record(output_format(arguments), record);
  if (client::is_over(phase))
    return stop(Exit::not_obtained, fmt::format("{} is {}, and holds nothing", made.id, made.state));
  if (phase == client::Phase::scheduled && made.start) {
    note(fmt::format("{} is reserved. It holds {} from {}, and none until then.", made.id,
                     count_of(made.size, "instance"), format_time(*made.start)));
  } else if (phase != client::Phase::active) {
    note(fmt::format("{} is {}, and nothing is promised yet. `{}` shows what becomes of it.", made.id,
                     made.state, kWhereReservationsShow));
  }
  return Exit::done;
}

Result<Exit> reserve(const Arguments& arguments) {
  NewReservation request = BERTH_TRY(read_request(arguments));
  const client::Client client = BERTH_TRY(open_client(arguments));
  const auto provider = BERTH_TRY(providers::open(client));
  if (provider->capabilities().has_commitments) {
    BERTH_TRY(check_commitment(request));
  } else if (std::exchange(request.commitment, std::nullopt)) {
    warn("--commitment is ignored: on a Berth server you can cancel at any time, and pay no more");
  }
  const client::Viewpoint viewpoint = provider->capabilities().keeps_own_clock
                                          ? BERTH_TRY(provider->viewpoint())
                                          : provider->viewpoint_at(os::wall_time());
  const std::string region = BERTH_TRY(region_for(arguments, client, request.zone));
  const std::vector<std::string> zones = BERTH_TRY(zones_for(*provider, region, request));
  show_terms(arguments, *provider, region, request, zones, viewpoint);
  BERTH_TRY(note_idle_terms(client, api::Form::reservations, request.start > viewpoint.now || request.end));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Reserve it?"));

  client::Outcome<client::Reservation> made;
  for (const std::string& zone : zones) {
    request.zone = zone;
    made = provider->create_reservation(region, request);
    if (made || !made.error().no_capacity()) break;
    if (zone != zones.back()) note(fmt::format("{}: {}", zone, made.error().message));
  }
  if (!made) return report_failure(made.error(), kWhereReservationsShow);
  if (!request.dry_run) return show_reservation(arguments, *made, request);
  return report_dry_run(arguments,
                        {{"instance_type", request.instance_type},
                         {"availability_zone", request.zone},
                         {"instance_count", request.count}},
                        checked_by_purchase(*provider));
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
       .help = "How long you will pay at least, which AWS requires with --start"},
      {.name = "--targeted", .help = "Admit only instances that name this reservation"},
      platform_option(),
      {.name = "--client-token",
       .value = "TEXT",
       .help = "Running again with the same token reserves only once"},
      tag_option()};
  return {
      {.name = "reserve",
       .summary = "Reserve instances in one zone, until a date or until cancelled",
       .description = "Creates a capacity reservation, which is billed whether or not it is used. Shows the "
                      "cost and asks first. Exits with status 4 if there is no capacity, which on a Berth "
                      "server --dry-run checks too. On AWS, --start implies --targeted.",
       .options = options + acting_options(),
       .examples = {{"Two H100 nodes until you cancel",
                     "berth reserve --instance-type p5.48xlarge --count 2 --zone us-east-1a"}},
       .run = reserve},
  };
}

}  // namespace berth::cli
