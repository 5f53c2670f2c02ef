#include "buyer/idle/idle.h"

#include <algorithm>
#include <map>

#include "api/market.h"
#include "base/core/text.h"
#include "base/json/codec.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/buying.h"
#include "cli/shared/finder.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

using buyer::IdleFinding;
using buyer::IdleReport;
using buyer::Waste;

std::optional<Money> daily(const Waste& waste, int slots) {
  return waste.slot_daily ? std::optional(waste.slot_daily->scaled(slots, 1)) : std::nullopt;
}

std::string shrink_text(const IdleFinding& finding, const buyer::ShrinkPolicy& policy) {
  const buyer::Shrink& shrink = finding.shrink;
  if (!finding.can_shrink() && finding.waste.can_give_back)
    return "`berth move` makes it smaller or shorter, and `berth cancel` gives it back, on its terms";
  if (!finding.can_shrink()) return "leave it: " + shrink.reason;
  const std::optional<Money> saving = daily(finding.waste, finding.waste.reservation.total - shrink.to);
  std::string text = shrink.to == 0
                         ? (finding.applied ? "cancelled" : "cancel it")
                         : fmt::format("{} to {}", finding.applied ? "shrunk" : "shrink", shrink.to);
  if (saving && *saving != Money()) text += fmt::format(", saving {} a day", dollars(*saving));
  for (const buyer::Caveat& caveat : finding.waste.usability.caveats) text += "; it " + caveat.text;
  if (!shrink.is_due) {
    text += fmt::format(" (watched for {} of {})", format_duration(shrink.watched),
                        format_duration(policy.window));
  }
  return text;
}

json::Object activity_json(const providers::Activity& activity) {
  return {{"busy_percent", json::encode(activity.busy_percent)},
          {"average_busy_percent", activity.average_busy_percent},
          {"idle_since", json::encode(activity.idle_since)},
          {"reclaim_at", json::encode(activity.reclaim_at)}};
}

void print_activities(const std::vector<buyer::MeasuredUse>& activities) {
  if (activities.empty()) return;
  json::Array rows;
  for (const auto& [activity, origin] : activities) {
    json::Object row = activity_json(activity);
    row["account"] = describe_origin(origin);
    row["id"] = activity.id;
    row["instance_type"] = activity.instance_type;
    row["busy_percent"] = activity.busy_percent ? fmt::format("{}%", *activity.busy_percent) : "unknown";
    row["average_busy_percent"] = fmt::format("{}%", activity.average_busy_percent);
    rows.push_back(std::move(row));
  }
  Layout layout{.table = {{"id", "MEASURED"},
                          {"instance_type", "TYPE"},
                          {"busy_percent", "BUSY NOW"},
                          {"average_busy_percent", "ON AVERAGE"},
                          {"idle_since", "IDLE SINCE"},
                          {"reclaim_at", "TAKEN BACK AT"}}};
  if (!activities.front().origin.profile.empty()) layout.table.insert(layout.table.begin(), {"account"});
  print("\n");
  print_records(Format::table, rows, layout);
}

json::Object finding_json(Format format, const IdleFinding& finding, const buyer::ShrinkPolicy& policy) {
  const Waste& waste = finding.waste;
  std::vector<std::string> why;
  std::vector<std::string> fixes;
  json::Array misses;
  for (const buyer::Miss& miss : waste.misses) {
    std::vector<std::string> causes;
    for (const buyer::Mismatch cause : miss.causes) causes.emplace_back(to_string(cause));
    const std::string instances = count_of(std::ssize(miss.instance_ids), "instance");
    const std::string whose = miss.origin.profile.empty() ? "" : " of " + miss.origin.profile;
    why.push_back(fmt::format("paying twice for {}{} ({})", instances, whose, join(causes, ", ")));
    fixes.push_back(fmt::format("{}{}: {}", join(miss.instance_ids, " "), whose, miss.fix));
    misses.push_back(with_origin({{"causes", json::encode(causes)},
                                  {"instance_ids", json::encode(miss.instance_ids)},
                                  {"fix", miss.fix}},
                                 miss.origin));
  }
  if (waste.surplus() > 0) {
    why.push_back(fmt::format("{} surplus", waste.surplus()));
    fixes.push_back(shrink_text(finding, policy));
    if (!finding.can_shrink() && waste.can_start_lending)
      fixes.push_back(
          fmt::format("`berth lend {}` lends its idle slots until you need them", waste.reservation.id));
  }
  const buyer::Reservation& reservation = waste.reservation;
  if (waste.idle_machines > 0) {
    why.emplace_back("its machines do no work");
    fixes.emplace_back("put its machines to work, or stop them and give it back");
  }
  const json::Object record{
      {"reservation_id", reservation.id},
      {"instance_type", reservation.instance_type},
      {"region", reservation.region},
      {"availability_zone", reservation.zone},
      {"is_block", reservation.is_block},
      {"total", reservation.total},
      {"idle", reservation.available},
      {"surplus", waste.surplus()},
      {"daily_waste", amount_json(format, waste.daily())},
      {"daily_paid_twice", amount_json(format, daily(waste, waste.missed()))},
      {"why", json::encode(why)},
      {"fixes", json::encode(fixes)},
      {"misses", std::move(misses)},
      {"shrink_to", finding.can_shrink() ? json::Value(finding.shrink.to) : json::Value()},
      {"watched_seconds", finding.shrink.watched.count()},
      {"applied", finding.applied},
      {"activity", finding.activity ? json::Value(activity_json(*finding.activity)) : json::Value()}};
  return with_origin(with_caveats(record, waste.usability.caveats), waste.origin);
}

Layout idle_layout(const IdleReport& report, bool names_accounts) {
  Layout layout{.table = {{"reservation_id", "RESERVATION"},
                          {"instance_type", "TYPE"},
                          {"availability_zone", "ZONE"},
                          {"total"},
                          {"idle"},
                          {"daily_waste", "WASTE A DAY"},
                          {"why"}},
                .csv = {"reservation_id", "instance_type", "region", "availability_zone", "total", "idle",
                        "surplus", "daily_waste", "daily_paid_twice", "why", "fixes", "shrink_to", "applied"},
                .when_empty = nothing_found(fmt::format("No capacity reservation or block{} has an idle slot",
                                                        names_accounts ? "" : " of this account"),
                                            report.regions)};
  if (!names_accounts) return layout;
  layout.table.insert(layout.table.begin(), {"account"});
  layout.csv.insert(layout.csv.end(), {"account_id", "profile"});
  return layout;
}

// What a day of waste comes to where it costs no money. Each profile may have a server of its own.
std::int64_t daily_gpu_seconds(const Finder& finder, const Waste& waste,
                               std::map<std::string, api::Catalog>& catalogs) {
  const auto [entry, is_new] = catalogs.try_emplace(waste.origin.profile);
  if (is_new) entry->second = read_catalog(finder.client_of(waste.origin.profile)).value_or(api::Catalog());
  const std::vector<api::Pool>& pools = entry->second.pools;
  const auto pool = std::ranges::find(pools, waste.reservation.instance_type, &api::Pool::instance_type);
  return pool == pools.end()
             ? 0
             : kDay.count() * pool->gpus * (waste.reservation.available + waste.idle_machines);
}

void print_idle_report(const Arguments& arguments, const Finder& finder, const IdleReport& report,
                       const buyer::ShrinkPolicy& policy) {
  const Format format = output_format(arguments);
  json::Array records;
  Money total;
  std::int64_t free_gpu_seconds = 0;
  int unpriced = 0;
  std::map<std::string, api::Catalog> catalogs;
  for (const IdleFinding& finding : report.findings) {
    records.push_back(finding_json(format, finding, policy));
    const std::optional<Money> cost = finding.waste.daily();
    total += cost.value_or(Money());
    unpriced += cost ? 0 : 1;
    if (format != Format::table) continue;
    records.back().get_object()["account"] = describe_origin(finding.waste.origin);
    if (cost != Money()) continue;
    const std::int64_t wasted = daily_gpu_seconds(finder, finding.waste, catalogs);
    records.back().at("daily_waste") = describe_price({}, wasted);
    free_gpu_seconds += wasted;
  }
  print_records(format, records, idle_layout(report, !finder.profiles.empty()));
  if (format != Format::table || records.empty()) return;
  print("\n");
  for (const json::View record : records) {
    for (const json::View fix : record["fixes"].items()) {
      print(printable(fmt::format("{}: {}", record["reservation_id"].text(), fix.text())) + "\n");
    }
  }
  if (unpriced > 0 && total == Money() && free_gpu_seconds == 0)
    return print(
        fmt::format("\nIdle capacity is in {} of unknown price.\n", count_of(unpriced, "reservation")));
  print(fmt::format("\nIdle capacity costs {} a day{}.\n", describe_price(total, free_gpu_seconds),
                    unpriced > 0
                        ? fmt::format(", and more in {} of unknown price", count_of(unpriced, "reservation"))
                        : ""));
}

// "cr-...", or with --profiles "cr-... of research (111122223333)".
std::string name_of_waste(const Waste& waste) {
  const std::string& id = waste.reservation.id;
  return printable(waste.origin.profile.empty() ? id
                                                : fmt::format("{} of {}", id, describe_origin(waste.origin)));
}

Result<> shrink_in_its_account(const Finder& finder, const IdleFinding& finding) {
  const buyer::Account account = BERTH_TRY(open_account(finder.client_of(finding.waste.origin.profile)));
  BERTH_TRY(apply_shrink(account, finding.waste, finding.shrink.to));
  return {};
}

// Gives false if a shrink that was due could not be made.
Result<bool> apply(const Arguments& arguments, const Finder& finder, IdleReport& report,
                   const buyer::ShrinkPolicy& policy) {
  std::vector<IdleFinding*> due;
  for (IdleFinding& finding : report.findings) {
    if (!finding.shrink.is_due) continue;
    due.push_back(&finding);
    note(fmt::format("{}: {}", name_of_waste(finding.waste), shrink_text(finding, policy)));
  }
  if (std::ranges::none_of(report.findings, &IdleFinding::can_shrink)) {
    note("Nothing is released: no reservation has surplus slots that may go.");
    return true;
  }
  if (due.empty()) {
    note(fmt::format(
        "Nothing is released: no slot has been seen to stay surplus for {}. That takes a look at least "
        "every {}, from cron or with --poll.",
        format_duration(policy.window), format_duration(policy.longest_gap())));
    return true;
  }
  warn("released GPUs may not come back: anyone may take them.");
  BERTH_TRY(confirm_if_attended(arguments, "Release them?"));
  for (IdleFinding* finding : due) {
    const Result<> outcome = shrink_in_its_account(finder, *finding);
    finding->applied = static_cast<bool>(outcome);
    if (!outcome)
      warn(fmt::format("{} was not shrunk: {}", name_of_waste(finding->waste), outcome.error().message));
  }
  return std::ranges::all_of(due, &IdleFinding::applied);
}

Result<Exit> idle(const Arguments& arguments) {
  const buyer::ShrinkPolicy policy{BERTH_TRY(arguments.duration("--window")),
                                   BERTH_TRY(arguments.integer("--headroom"))};
  if (policy.window > buyer::ShrinkPolicy::kLongestWindow)
    return fail("--window may be at most {}", format_duration(buyer::ShrinkPolicy::kLongestWindow));
  std::optional<std::chrono::milliseconds> poll;
  if (arguments.has("--poll")) poll = BERTH_TRY(read_interval(arguments, "--poll"));
  if (poll && 4 * *poll >= policy.window) return fail("--poll must be shorter than a quarter of --window");
  const Finder finder = BERTH_TRY(open_finder(arguments));
  buyer::Journal journal = BERTH_TRY(open_journal());

  const auto look = [&]() -> Result<IdleReport> {
    const buyer::Accounts accounts = BERTH_TRY(identify_accounts(finder));
    IdleReport seen = BERTH_TRY(buyer::review_idle(accounts, journal, finder.regions, policy));
    for (const std::string& text : seen.notes) warn(text);
    return seen;
  };
  const auto on_wait = [] { show_progress("Watching whether the slots stay surplus..."); };
  IdleReport report =
      BERTH_TRY(poll ? look_until_due(policy, *poll, providers::system_clock(), look, on_wait) : look());
  const Exit status = BERTH_TRY(report_regions(arguments, report.regions, !report.findings.empty()));
  const bool succeeded = !arguments.flag("--apply") || BERTH_TRY(apply(arguments, finder, report, policy));
  print_idle_report(arguments, finder, report, policy);
  if (output_format(arguments) == Format::table) {
    print_activities(report.activities);
    note_what_ec2_omits(finder, report.regions);
  }
  return succeeded ? status : Exit::failed;
}

}  // namespace

Commands idle_commands() {
  return {{
      .name = "idle",
      .summary = "Show what idle reservations cost, why they are idle, and the fix",
      .description = "A slot is room for one instance. An idle one is either surplus, or missed by a running "
                     "instance whose zone, type, platform, tenancy or preference does not match, so that you "
                     "pay twice. Each run is remembered, and --apply releases only what was surplus in every "
                     "run during --window. Where a Berth server measures use, it also shows how busy "
                     "the GPUs are.",
      .options = Options{{.name = "--apply", .help = "Shrink what has stayed surplus"},
                         {.name = "--window",
                          .value = "DURATION",
                          .help = "How long it must have been",
                          .fallback = "24h"},
                         {.name = "--headroom",
                          .value = "N",
                          .help = "Idle slots to leave in each reservation",
                          .fallback = "0"},
                         {.name = "--poll",
                          .value = "DURATION",
                          .help = "Stay, and look this often until the window is over"},
                         profiles_option(),
                         yes_option()} +
                 finder_options(),
      .examples = {{"What is being wasted?", "berth idle"},
                   {"Does one account run on demand what another has idle?",
                    "berth idle --profiles research,prod"},
                   {"Hourly from cron", "berth idle --apply --window 3d --headroom 1"}},
      .run = idle,
  }};
}

}  // namespace berth::cli
