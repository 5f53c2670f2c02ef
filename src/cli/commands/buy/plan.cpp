#include <algorithm>
#include <set>
#include <tuple>

#include "base/core/text.h"
#include "base/json/codec.h"
#include "cli/output/ec2_json.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/shared/buying.h"
#include "cli/shared/coverage.h"
#include "cli/shared/wanted.h"

namespace berth::cli {
namespace {

// A number, as capacity-blocks gives it.
json::Value price_json(Format format, std::optional<Money> price) {
  return format == Format::table || !price ? amount_json(format, price) : json::Value(as_real(*price));
}

json::Object plan_json(Format format, const buyer::Plan& plan, std::int64_t rank, bool search_complete) {
  const buyer::PlanStep& first = plan.steps.front();
  std::vector<std::string> zones = plan.other_zones;
  zones.insert(zones.begin(), first.zone);
  json::Array steps;
  for (const buyer::PlanStep& step : plan.steps) steps.push_back(step_json(format, step));
  const std::int64_t tenths = plan.usable().count() / 360;
  return {{"rank", rank},
          {"way", to_string(plan.strategy)},
          {"instance_type", first.instance_type},
          {"region", first.region},
          {"availability_zones", json::encode(zones)},
          {"start_date", format_time(plan.span.start)},
          {"end_date", format_time(plan.span.end)},
          {"usable_hours", static_cast<double>(tenths) / 10},
          {"cost", amount_json(format, plan.cost())},
          {"purchases", plan.purchases()},
          {"risks", json::encode(plan.risks)},
          {"obstacle", unless_empty(plan.obstacle)},
          {"steps", std::move(steps)},
          {"instance_count", plan.instances()},
          {"gpus", plan.instances() * first.gpus_each},
          {"price_per_gpu_hour", price_json(format, plan.price_per_gpu_hour())},
          {"search_complete", search_complete}};
}

// Each remark once, with the ranks of the plans that it is about.
void print_remarks(const std::vector<buyer::Plan>& plans) {
  std::vector<std::pair<std::string, std::vector<std::string>>> remarks;
  const auto add = [&](std::size_t index, const std::string& text) {
    auto known = std::ranges::find_if(remarks, [&](const auto& remark) { return remark.first == text; });
    if (known == remarks.end()) known = remarks.insert(known, {text, {}});
    known->second.push_back(std::to_string(index + 1));
  };
  for (std::size_t i = 0; i < plans.size(); ++i) {
    if (plans[i].steps.size() > 1) add(i, describe_plan(plans[i]));
    if (plans[i].strategy == buyer::Plan::Strategy::owned ||
        plans[i].strategy == buyer::Plan::Strategy::extension) {
      for (const buyer::PlanStep& step : plans[i].steps)
        add(i, fmt::format("{} {}", to_string(step.action), step.reservation_id));
    }
    if (!plans[i].obstacle.empty()) add(i, "ruled out: " + plans[i].obstacle);
    for (const std::string& risk : plans[i].risks) add(i, "risk: " + risk);
  }
  if (!remarks.empty()) print("\n");
  for (const auto& [text, ranks] : remarks)
    print(wrap_for_terminal(fmt::format("[{}] {}", join(ranks, ", "), printable(text)), 0) + "\n");
}

// A row of like blocks on later dates must not crowd out the other strategies: the best of each stays.
void keep_best(std::vector<buyer::Plan>& plans, int limit) {
  std::set<buyer::Plan::Strategy> strategies;
  int kept = 0;
  std::erase_if(plans, [&](const buyer::Plan& plan) {
    const bool is_first_of_strategy = strategies.insert(plan.strategy).second;
    return ++kept > limit && !is_first_of_strategy;
  });
}

// Of single blocks that differ only in their hour, the best ranked stays. Says whether any went.
bool keep_best_of_each_day(std::vector<buyer::Plan>& plans) {
  std::set<std::tuple<Time, std::string, std::string, std::int64_t, std::string>> seen;
  return std::erase_if(plans, [&](const buyer::Plan& plan) {
           const buyer::PlanStep& step = plan.steps.front();
           return plan.strategy == buyer::Plan::Strategy::block &&
                  !seen.emplace(std::chrono::floor<std::chrono::days>(plan.span.start), step.zone,
                                step.instance_type, plan.cost().value_or(Money()).micros, plan.obstacle)
                       .second;
         }) > 0;
}

Result<Exit> plan(const Arguments& arguments) {
  buyer::Need need = BERTH_TRY(read_need(arguments, {}));
  need.allow_split = true;
  const int limit = BERTH_TRY(arguments.integer("--limit", 1));
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const buyer::Account account = BERTH_TRY(open_account(finder.client));
  const Time now = BERTH_TRY(account.provider_time());
  BERTH_TRY(check_not_too_late(need, now));
  if (!need.zones.empty()) {
    const buyer::Places places = BERTH_TRY(buyer::find_zones(*account.provider, need.regions, need.zones));
    need.regions = places.regions;
    need.zones = places.zones;
  }

  buyer::Claims claims;
  if (const Result<std::string> folder = buyer::Journal::default_folder(); folder && os::exists(*folder)) {
    claims = BERTH_TRY(BERTH_TRY(buyer::Journal::open(*folder)).claims(account.name(), "", now));
  }
  const auto owned = BERTH_TRY(account.provider->find_reservations(need.regions, {}));
  buyer::Plans plans =
      BERTH_TRY(buyer::make_plans(account, need, owned, claims, {.tell_progress = progress_teller()}));
  for (const std::string& text : plans.notes) warn(text);
  if (!plans.other_sizes.empty()) note(plans.other_sizes);
  const Exit status = BERTH_TRY(report_regions(arguments, plans.regions, !plans.ranked.empty()));
  if (!is_complete(plans.coverage) && !sells_hours(finder.client)) note(coverage_details(plans.coverage));
  const bool complete =
      is_complete(plans.coverage) && std::ranges::none_of(plans.regions, &client::RegionStatus::is_gap);

  const Format format = output_format(arguments);
  const bool hides_hours =
      format == Format::table && sells_hours(finder.client) && keep_best_of_each_day(plans.ranked);
  keep_best(plans.ranked, limit);
  json::Array records;
  for (const buyer::Plan& found : plans.ranked)
    records.push_back(plan_json(format, found, std::ssize(records) + 1, complete));
  print_records(format, records,
                {.table = {{"rank", "#"},
                           {"way"},
                           {"instance_type", "TYPE"},
                           {"gpus"},
                           {"availability_zones", "ZONE"},
                           {"start_date", "START"},
                           {"end_date", "FINISH"},
                           {"usable_hours"},
                           {"cost"},
                           {"price_per_gpu_hour", "PER GPU-HOUR"}},
                 .csv = {"rank", "way", "instance_type", "region", "availability_zones", "start_date",
                         "end_date", "usable_hours", "cost", "purchases", "risks", "obstacle",
                         "instance_count", "gpus", "price_per_gpu_hour", "search_complete"},
                 .when_empty = nothing_found("No way to get that was found", plans.regions)});
  if (format == Format::table) print_remarks(plans.ranked);
  if (hides_hours)
    note("Each block is the first start found for its day, zone and price. Other hours are on sale too.");
  if (!plans.coverage.empty()) note(coverage_summary(plans.coverage, account.capabilities()));
  if (plans.ranked.empty()) note_narrow_dates(account.capabilities(), need.start_after, need.last_start());
  return status;
}

}  // namespace

Commands plan_commands() {
  Options options = need_options();
  for (Option& option : options) option.required = option.name == "--days";
  options.push_back({.name = "--limit",
                     .value = "N",
                     .help = "How many plans to show, beside the best of each way",
                     .fallback = "10"});
  return {{
      .name = "plan",
      .summary = "Compare blocks, reservations and what you hold; buy nothing",
      .description =
          "Weighs what you own or is shared with you, an extension, one block, smaller or consecutive blocks "
          "and a capacity reservation. Plans that quota or the budget rule out come last, with the reason. "
          "It buys nothing; `berth acquire` does, with the same options.\n\n"
          "AWS allows few searches for blocks, so it says which start dates the answer covers.",
      .options = options + finder_options(),
      .examples = {{"A week of 128 H100s or H200s in February",
                    "berth plan --gpus 128 --accelerator H100,H200 --days 7 --start-after 2027-02-01 "
                    "--end-by 2027-03-01"},
                   {"By type, on every date",
                    "berth plan --instance-type p5.48xlarge --count 16 --days 7 --thorough"}},
      .run = plan,
  }};
}

}  // namespace berth::cli
