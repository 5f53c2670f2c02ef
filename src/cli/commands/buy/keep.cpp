#include "buyer/targets/keep.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/core/zone.h"
#include "base/json/codec.h"
#include "cli/output/terminal.h"
#include "cli/shared/buying.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/prices.h"
#include "net/aws/endpoint.h"

namespace berth::cli {
namespace {

using buyer::Target;
using buyer::TargetStatus;

Result<std::vector<std::string>> read_regions(const Arguments& arguments, const buyer::Account& account,
                                              const std::vector<std::string>& zone_names) {
  std::vector<std::string> regions = arguments.list("--regions");
  for (const std::string& region : regions) BERTH_TRY(aws::check_region(region));
  if (!regions.empty()) return regions;
  std::vector<std::string> all = BERTH_TRY(account.provider->regions());
  for (const std::string& zone : zone_names) {
    const std::string region = region_of_zone(zone, all);
    if (region.empty()) return fail("cannot tell the region of the zone {}: give --regions", quote(zone));
    if (std::ranges::count(regions, region) == 0) regions.push_back(region);
  }
  if (!regions.empty()) return regions;
  const std::string home = account.provider->configured_region().value_or("");
  if (std::ranges::count(all, home) > 0) return std::vector{home};
  if (all.size() == 1) return all;
  return fail("say where with --regions: {}", join(all, ", "));
}

Result<Target> read_target(const Arguments& arguments, const buyer::Account& account) {
  Target target{.terms = {.name = arguments.text("NAME"),
                          .instance_type = arguments.text("--instance-type"),
                          .targeted = arguments.flag("--targeted"),
                          .dry_run = arguments.flag("--dry-run")},
                .count = BERTH_TRY(arguments.integer("--count", 0, 100'000))};
  if (target.count > 0) target.max_hourly = BERTH_TRY(arguments.money("--max-hourly"));
  const std::vector<std::string>& zones = arguments.list("--zones");
  const bool is_number = zones.size() == 1 && parse_integer(zones.front());
  if (!is_number) target.zone_names = zones;
  target.regions = BERTH_TRY(read_regions(arguments, account, target.zone_names));
  target.zones = is_number ? BERTH_TRY(arguments.integer("--zones", 1, 100))
                           : static_cast<int>((zones.empty() ? target.regions : zones).size());
  return target;
}

std::string describe_spread(const Target& target, const TargetStatus& status) {
  if (status.held() == 0) return "";
  if (status.survives_zone_loss() == 0) return " All of it is in one zone.";
  const std::string text =
      fmt::format(" The loss of a zone would leave at least {}", status.survives_zone_loss());
  if (target.regions.size() <= 1) return text + ".";
  if (status.survives_region_loss() == 0) return text + ", but all of it is in one region.";
  return fmt::format("{}; of a region, {}.", text, status.survives_region_loss());
}

std::string summary(const Target& target, const TargetStatus& status) {
  const char* holds = target.terms.dry_run ? "would hold" : "holds";
  const bool is_empty = status.held() == 0 && status.pending() == 0;
  if (is_empty && target.count == 0) return fmt::format("{} {} nothing.", target.terms.name, holds);
  const std::optional<Money> hourly = status.hourly();
  std::string price = ", at an unknown price";
  if (hourly)
    price = *hourly == Money() ? ", at no cost" : fmt::format(", at {} an hour", describe_price(*hourly));
  return fmt::format(
      "{} {} {} of {}{}{}.{}", target.terms.name, holds, status.held(), target.count,
      status.pending() > 0 ? fmt::format(", with {} more not yet active", status.pending()) : "",
      is_empty ? "" : price, describe_spread(target, status));
}

void print_status(Format format, const Target& target, const TargetStatus& status) {
  json::Array zones;
  for (const buyer::ZoneStatus& zone : status.zones) {
    zones.push_back(json::Object{
        {"region", zone.region},
        {"availability_zone", zone.zone},
        {"target", zone.share},
        {"held", zone.held},
        {"in_use", zone.in_use},
        {"hourly_cost",
         amount_json(format, zone.price ? std::optional(zone.price->scaled(zone.held + zone.pending, 1))
                                        : std::nullopt)},
        {"reservation_ids", json::encode(zone.reservation_ids)},
        {"pending", zone.pending}});
  }
  if (format == Format::table || format == Format::csv) {
    return print_records(format, zones,
                         {.table = {{"availability_zone", "ZONE"},
                                    {"target"},
                                    {"held"},
                                    {"in_use"},
                                    {"hourly_cost"},
                                    {"reservation_ids", "RESERVATIONS"}},
                          .when_empty = "Nothing is held."});
  }
  print_record(format, json::Object{{"name", target.terms.name},
                                    {"instance_type", target.terms.instance_type},
                                    {"target", target.count},
                                    {"held", status.held()},
                                    {"survives_zone_loss", status.survives_zone_loss()},
                                    {"survives_region_loss", status.survives_region_loss()},
                                    {"hourly_cost", amount_json(format, status.hourly())},
                                    {"dry_run", target.terms.dry_run},
                                    {"zones", std::move(zones)},
                                    {"pending", status.pending()}});
}

Result<Exit> finish(const Arguments& arguments, const Target& target, const TargetStatus& status,
                    ProgressLog& progress) {
  if (!status.is_known)
    return fail("what {} holds could not be read: {}", target.terms.name, status.failure->message);
  print_status(output_format(arguments), target, status);
  if (status.failure) return fail("{}\n{}", status.failure->message, summary(target, status));
  progress.say(summary(target, status));
  return status.meets(target) ? Exit::done : Exit::not_obtained;
}

Result<Exit> keep(const Arguments& arguments) {
  BERTH_TRY(buyer::check_name(arguments.text("NAME")));
  const buyer::Schedule schedule = BERTH_TRY(read_schedule(arguments));
  const buyer::Account account = BERTH_TRY(open_standing_account(arguments));
  const Target target = BERTH_TRY(read_target(arguments, account));
  buyer::Journal journal = BERTH_TRY(open_journal());
  if (target.count > 0 && account.capabilities().has_json_api)
    BERTH_TRY(note_idle_terms(BERTH_TRY(open_standing_client(arguments)), api::Form::reservations, false));
  if (!target.terms.dry_run) {
    BERTH_TRY(confirm_if_attended(
        arguments, target.count == 0
                       ? "Release its idle slots? The GPUs may not come back."
                       : fmt::format("Hold {} x {}, used or not, for up to {} an hour?", target.count,
                                     target.terms.instance_type, dollars(target.max_hourly))));
  }

  ProgressLog progress;
  const buyer::KeepListener listener{.pass_begins = [&] { progress.next_pass(); },
                                     .tell = [&](const std::string& line) { progress.say(line); },
                                     .goes_on =
                                         [&](const TargetStatus& status) {
                                           if (status.failure) progress.say(status.failure->message);
                                           if (status.is_known) progress.say(summary(target, status));
                                         }};
  const bool release_if_short = arguments.text("--if-short") == "release";
  const buyer::Kept kept =
      BERTH_TRY(keep_target(account, journal, target, schedule, release_if_short, listener));
  if (kept.released && kept.status.pending() > 0) {
    warn(
        fmt::format("what is not yet active could not be given back, and bills once it is: release it "
                    "with `berth keep {} --instance-type {} --count 0`",
                    target.terms.name, target.terms.instance_type));
  }
  return finish(arguments, target, kept.status, progress);
}

}  // namespace

Commands keep_commands() {
  return {{
      .name = "keep",
      .summary = "Keep N instances reserved across zones, replacing any lost",
      .description =
          "Makes capacity reservations piece by piece as capacity appears, and restores the count and the "
          "spread over zones until it is stopped. It touches "
          "only reservations tagged berth:keep=NAME, which outlive it: --count 0 releases them.\n\n"
          "Exits with status 4 if it ends short of the target.",
      .positionals = {{.name = "NAME", .help = "Your name for the target"}},
      .options =
          standing_options() +
          Options{{.name = "--instance-type", .value = "TYPE", .help = "What to hold", .required = true},
                  {.name = "--count", .value = "N", .help = "How many in all", .required = true},
                  {.name = "--zones",
                   .value = "N|ZONES",
                   .help = "How many zones to spread over, or which; by default one in each region",
                   .repeat = Repeat::list},
                  {.name = "--regions",
                   .value = "REGIONS",
                   .help = "Where; by default the profile's region",
                   .alias = "-r,--region",
                   .repeat = Repeat::list},
                  {.name = "--max-hourly", .value = "USD", .help = "The most that it may all cost an hour"},
                  {.name = "--targeted", .help = "Admit only instances that name the reservation"},
                  {.name = "--if-short",
                   .value = "WHAT",
                   .help = "What becomes of this run's gains if it never reaches the target",
                   .fallback = "keep",
                   .choices = "keep|release"},
                  {.name = "--dry-run", .help = "Show what it would do if all the capacity were free"},
                  yes_option()},
      .examples =
          {{"100 instances over three zones, from cron",
            "berth keep serving --instance-type inf2.xlarge --count 100 --zones 3 --max-hourly 80 --once"}},
      .run = keep,
  }};
}

}  // namespace berth::cli
