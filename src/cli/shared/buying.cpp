#include "cli/shared/buying.h"

#include <unistd.h>
#include <algorithm>
#include <chrono>

#include "base/core/text.h"
#include "base/json/codec.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/prices.h"
#include "cli/shared/times.h"
#include "cli/shared/wanted.h"
#include "net/aws/endpoint.h"

namespace berth::cli {
namespace {

using std::chrono::milliseconds;

Result<> read_dates(const Arguments& arguments, buyer::Need& need) {
  if (arguments.has("--start-after")) need.start_after = BERTH_TRY(read_time(arguments, "--start-after"));
  if (arguments.has("--start-by"))
    need.start_by = BERTH_TRY(read_deadline(arguments, "--start-by", need.start_after));
  if (arguments.has("--end-by")) need.end_by = BERTH_TRY(read_time(arguments, "--end-by", need.start_after));
  if (!need.start_after || need.may_start(*need.start_after)) return {};
  if (need.start_by && *need.start_by < *need.start_after)
    return fail("--start-by comes before --start-after");
  return fail("{} do not fit between --start-after and --end-by", count_of(need.days, "day"));
}

}  // namespace

Options need_options() {
  return wanted_options() +
         Options{
             {.name = "--days", .value = "N", .help = "For how long"},
             {.name = "--start-by", .value = "DATE", .help = "The last day, or moment, at which to start"},
             {.name = "--max-cost", .value = "USD", .help = "The most to pay in all"},
             {.name = "--prefer",
              .value = "WHAT",
              .help = "The lowest cost in all, the lowest for a GPU-hour, or the soonest start",
              .fallback = "cost",
              .choices = "cost|per-gpu-hour|start"},
             platform_option(),
             {.name = "--allow-local-zones",
              .help = "Accept blocks and reservations in Local and Wavelength Zones"}} +
         limit_options();
}

Result<buyer::Need> read_need(const Arguments& arguments, buyer::Need need) {
  const bool is_new = need.instance_types.empty() && need.gpus == 0;
  const auto given = [&](std::string_view name) { return is_new || arguments.has(name); };
  if (is_new) need.count = 0;
  const buyer::Wanted wanted = BERTH_TRY(read_wanted(arguments, need.wanted(), 10'000));
  need.instance_types = wanted.instance_types;
  need.count = wanted.count;
  need.gpus = wanted.gpus;
  need.accelerators = wanted.accelerators;
  if (given("--days")) need.days = BERTH_TRY(arguments.integer("--days", 1, 364));
  if (given("--platform")) need.platform = arguments.text("--platform");
  if (given("--prefer")) need.soonest = arguments.text("--prefer") == "start";
  if (given("--prefer")) need.by_price = arguments.text("--prefer") == "per-gpu-hour";
  if (given("--thorough")) need.thorough = arguments.flag("--thorough");
  if (given("--allow-local-zones")) need.allow_local_zones = arguments.flag("--allow-local-zones");
  if (given("--regions")) need.regions = arguments.list("--regions");
  for (const std::string& region : need.regions) BERTH_TRY(aws::check_region(region));
  if (arguments.has("--max-cost")) need.max_cost = BERTH_TRY(arguments.money("--max-cost"));
  if (const std::optional<Money> most = BERTH_TRY(read_max_price(arguments))) need.max_price = most;
  if (arguments.has("--zones")) need.zones = arguments.list("--zones");
  BERTH_TRY(read_dates(arguments, need));
  return need;
}

Result<> check_not_too_late(const buyer::Need& need, Time now) {
  if (now <= need.last_start()) return {};
  if (need.start_by && *need.start_by < now)
    return fail("--start-by has passed: it is now {}", format_time(now));
  return fail("{} from now end after --end-by: it is now {}", count_of(need.days, "day"), format_time(now));
}

Options standing_options() {
  return without("--strict", finder_options()) +
         Options{{.name = "--poll", .value = "DURATION", .help = "The pause between tries", .fallback = "5m"},
                 {.name = "--timeout", .value = "DURATION", .help = "Stop trying after this long"},
                 {.name = "--once", .help = "Try once and exit, for cron or a systemd timer"}};
}

Result<client::Client> open_standing_client(const Arguments& arguments) {
  client::Options settings = BERTH_TRY(client_settings(arguments));
  // A purchase that is cut short has an unknown outcome, so even a short run gives each call some time.
  settings.timeout =
      std::clamp<milliseconds>(settings.timeout, std::chrono::seconds(15), std::chrono::minutes(1));
  if (!arguments.list("--regions").empty()) settings.region = arguments.list("--regions").front();
  return BERTH_TRY(client::Client::open(std::move(settings)));
}

Result<buyer::Account> open_standing_account(const Arguments& arguments) {
  buyer::Account account = BERTH_TRY(open_account(BERTH_TRY(open_standing_client(arguments))));
  if (arguments.has("--account") && arguments.text("--account") != account.id) {
    return fail("the credentials are for account {}, not {}", account.id, quote(arguments.text("--account")));
  }
  return account;
}

Result<buyer::Account> open_account(const client::Client& client) {
  return BERTH_TRY(buyer::Account::open(BERTH_TRY(providers::open(client))));
}

Result<buyer::Journal> open_journal() {
  return buyer::Journal::open(BERTH_TRY(buyer::Journal::default_folder()));
}

Result<buyer::Schedule> read_schedule(const Arguments& arguments) {
  buyer::Schedule::Options options{.poll = BERTH_TRY(read_interval(arguments, "--poll")),
                                   .once = arguments.flag("--once")};
  if (arguments.has("--timeout")) options.timeout = BERTH_TRY(read_interval(arguments, "--timeout"));
  return buyer::Schedule(options, providers::system_clock());
}

void ProgressLog::say(const std::string& line) {
  if (now_.insert(line).second && !before_.contains(line)) note(line);
}

void ProgressLog::next_pass() {
  before_ = std::exchange(now_, {});
}

Result<> confirm_if_attended(const Arguments& arguments, std::string_view question) {
  return isatty(STDIN_FILENO) == 0 ? Result<>() : confirm(arguments, question);
}

json::Value amount_json(Format format, std::optional<Money> amount) {
  if (format == Format::table) return json::Value(amount ? describe_price(*amount) : "unknown");
  return json::encode(amount);
}

std::string describe_plan(const buyer::Plan& plan) {
  std::vector<std::string> counts;
  for (const buyer::PlanStep& step : plan.steps) counts.push_back(std::to_string(step.count));
  const bool side_by_side = plan.strategy != buyer::Plan::Strategy::extension &&
                            plan.strategy != buyer::Plan::Strategy::consecutive_blocks;
  std::vector<std::string> zones = plan.other_zones;
  zones.insert(zones.begin(), plan.steps.front().zone);
  // The present time would make each pass's line a new one.
  const std::string start = plan.starts_now ? "now" : format_time(plan.span.start);
  const std::string when = plan.starts_now && plan.strategy != buyer::Plan::Strategy::extension
                               ? "from now for " + format_duration(plan.span.length())
                               : fmt::format("from {} until {}", start, format_time(plan.span.end));
  return fmt::format("{}: {} x {} in {}, {}, {}", to_string(plan.strategy),
                     side_by_side ? join(counts, " + ") : counts.front(), plan.steps.front().instance_type,
                     join(zones, " or "), when,
                     !plan.cost()              ? "at an unknown price"
                     : *plan.cost() == Money() ? "free"
                                               : dollars(*plan.cost()));
}

json::Object step_json(Format format, const buyer::PlanStep& step) {
  json::Object record{{"action", to_string(step.action)},
                      {"reservation_id", unless_empty(step.reservation_id)},
                      {"offering_id", unless_empty(step.offering_id)},
                      {"instance_type", step.instance_type},
                      {"instance_count", step.count},
                      {"region", step.region},
                      {"availability_zone", step.zone},
                      {"start_date", format_time(step.span.start)},
                      {"end_date", format_time(step.span.end)},
                      {"cost", amount_json(format, step.cost)}};
  if (!step.shared_by.empty()) record["shared_by"] = step.shared_by;
  if (!step.sibling_ids.empty()) {
    const bool has_columns = format == Format::table || format == Format::csv;
    record[has_columns ? "reservation_id" : "reservation_ids"] = json::encode(step.reservation_ids());
  }
  return record;
}

json::Object order_json(Format format, const buyer::Order& order) {
  json::Array purchases;
  for (const buyer::Purchase& purchase : order.purchases) {
    json::Object record = step_json(format, purchase.step);
    record["state"] = to_string(purchase.state);
    record["token"] = purchase.token;
    purchases.emplace_back(std::move(record));
  }
  const buyer::Need& need = order.need;
  return {{"name", order.name},
          {"state", to_string(order.state())},
          {"account", order.account},
          {"instance_types", json::encode(need.instance_types)},
          {"instance_count", need.gpus > 0 ? json::Value() : json::Value(need.count)},
          {"days", need.days},
          {"regions", json::encode(need.regions)},
          {"start_by", json::encode(need.start_by)},
          {"max_cost", amount_json(format, need.max_cost)},
          {"spent", amount_json(format, order.spent())},
          {"placed", format_time(order.placed)},
          {"reservation_ids", json::encode(order.reservation_ids())},
          {"purchases", std::move(purchases)},
          {"gpus", need.gpus > 0 ? json::Value(need.gpus) : json::Value()},
          {"accelerators", json::encode(need.accelerators)},
          {"start_after", json::encode(need.start_after)},
          {"end_by", json::encode(need.end_by)},
          {"zones", json::encode(need.zones)},
          {"max_price_per_gpu_hour", json::encode(need.max_price)},
          {"tags", json::encode(need.tags)}};
}

void print_order(Format format, const buyer::Order& order) {
  const json::Object record = order_json(format, order);
  if (format == Format::json || format == Format::yaml) return print_record(format, record);
  print_records(format, record.at("purchases").get_array(),
                {.table = {{"reservation_id", "RESERVATION"},
                           {"action"},
                           {"state"},
                           {"instance_type", "TYPE"},
                           {"instance_count", "COUNT"},
                           {"availability_zone", "ZONE"},
                           {"start_date", "START"},
                           {"end_date", "END"},
                           {"cost"}},
                 .when_empty = fmt::format("Order {} holds nothing.", order.name)});
}

}  // namespace berth::cli
