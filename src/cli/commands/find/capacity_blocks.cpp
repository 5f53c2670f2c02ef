#include <algorithm>
#include <set>
#include <tuple>

#include "base/core/gpu_hours.h"
#include "base/os/clock.h"
#include "buyer/finder/blocks.h"
#include "buyer/finder/offering_notes.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/picture/options.h"
#include "cli/shared/coverage.h"
#include "cli/shared/queries.h"
#include "cli/shared/times.h"
#include "cli/shared/training_plans.h"
#include "cli/shared/wanted.h"

namespace berth::cli {
namespace {

using client::BlockOffering;

constexpr std::size_t kTableRows = 20;

Result<int> asked_hours(const Arguments& arguments) {
  if (arguments.has("--days") && arguments.text("--days") != "0") {
    return BERTH_TRY(arguments.integer("--days", 1, client::kLongestBlockDays)) * 24;
  }
  if (!arguments.has("--duration-hours")) return fail("say how long, with --days or --duration-hours");
  return arguments.integer("--duration-hours", 1, client::kLongestBlockDays * 24);
}

Result<buyer::BlockRequest> read_block_request(const Arguments& arguments) {
  buyer::BlockRequest request{.regions = arguments.list("--regions"),
                              .wanted = BERTH_TRY(read_wanted(arguments, {}, 1'000'000)),
                              .hours = BERTH_TRY(asked_hours(arguments)),
                              .zones = arguments.list("--zones"),
                              .max_price = BERTH_TRY(read_max_price(arguments))};
  if (arguments.has("--start-date")) {
    if (arguments.has("--start-after")) return fail("give --start-date or --start-after, not both");
    const Time day = BERTH_TRY(read_time(arguments, "--start-date"));
    request.earliest_start = BERTH_TRY(fleet_clock(arguments)).zone.start_of_day(day);
    if (!arguments.has("--end-by")) request.last_start = *request.earliest_start + kDay - kSecond;
  }
  if (arguments.has("--start-after"))
    request.earliest_start = BERTH_TRY(read_time(arguments, "--start-after"));
  if (arguments.has("--end-by")) request.latest_end = BERTH_TRY(read_time(arguments, "--end-by"));
  if (request.earliest_start && request.latest_end && *request.latest_end <= *request.earliest_start) {
    return fail("--end-by must come after the earliest start");
  }
  if (arguments.flag("--thorough")) request.effort.may_wait = [] { return true; };
  return request;
}

client::Outcome<buyer::FoundBlocks> find_offerings(const Arguments& arguments, providers::Provider& provider,
                                                   buyer::BlockRequest request) {
  if (!request.zones.empty()) {
    const buyer::Places places = BERTH_TRY(buyer::find_zones(provider, request.regions, request.zones));
    request.regions = places.regions;
    request.zones = places.zones;
  }
  buyer::FoundBlocks found = BERTH_TRY(buyer::find_blocks(provider, request, os::wall_time()));
  if (arguments.text("--sort") == "start") std::ranges::stable_sort(found.items, {}, &BlockOffering::start);
  if (arguments.text("--sort") == "per-gpu-hour") {
    std::ranges::stable_sort(found.items, {}, [&](const BlockOffering& offering) {
      const std::optional<Money> price = found.price_per_gpu_hour(offering);
      return std::pair(!price, price);
    });
  }
  buyer::remember_offerings(buyer::cache_folder(), found.items);
  return found;
}

// Every order has the earliest of such offerings first.
void keep_first_of_each_day(std::vector<BlockOffering>& offerings) {
  std::set<std::tuple<Time, std::string, std::string, std::int64_t>> seen;
  std::erase_if(offerings, [&](const BlockOffering& it) {
    return !seen.emplace(std::chrono::floor<std::chrono::days>(it.start), it.zone, it.instance_type,
                         it.upfront_fee_micros)
                .second;
  });
}

json::Array records_of(const buyer::FoundBlocks& found, const std::vector<BlockOffering>& listed,
                       Format format) {
  json::Array records;
  for (const BlockOffering& offering : listed) {
    const std::optional<Money> price = found.price_per_gpu_hour(offering);
    json::Object& record = records.emplace_back(offering_json(offering)).get_object();
    if (price > Money()) record["price_per_gpu_hour"] = as_real(*price);
    if (format != Format::table) continue;
    record["fee"] = describe_fee(offering);
    record["gpu_hours"] = in_hours(found.gpu_seconds(offering));
    if (price) record["per_gpu_hour"] = dollars(*price);
  }
  return records;
}

Layout layout_of(const buyer::FoundBlocks& found) {
  const buyer::BlockRequest& request = found.request;
  const std::string none =
      fmt::format("No capacity block offerings for {} ({}h){}{}", describe(request.wanted), request.hours,
                  request.max_price ? " at that price" : "",
                  is_complete(found.coverage) ? "" : " on the dates that were covered");
  Layout layout{
      .table = {{"availability_zone", "ZONE"},
                {"instance_count", "COUNT"},
                {"start_date", "START"},
                {"end_date", "END"},
                {"duration_hours", "HOURS"},
                {"fee"},
                {"per_gpu_hour", "PER GPU-HOUR"},
                {"offering_id"}},
      .csv = {"offering_id", "instance_type", "instance_count", "availability_zone", "region", "start_date",
              "end_date", "duration_hours", "upfront_fee", "currency_code", "tenancy"},
      .when_empty = nothing_found(none, found.regions)};
  if (std::ranges::all_of(found.regions, [](const auto& status) { return status.failure.has_value(); }))
    layout.when_empty = "No region answered about blocks.";
  // A question that only the newer options can put has no older script to suit.
  if (request.wanted.gpus > 0 || request.wanted.instance_types.size() > 1) {
    layout.table.insert(layout.table.begin() + 1, {"instance_type", "TYPE"});
    layout.csv.emplace_back("price_per_gpu_hour");
  }
  if (std::ranges::all_of(found.items, [](const BlockOffering& it) { return it.upfront_fee_micros == 0; })) {
    std::erase_if(layout.table, [](const Column& column) { return column.key == "fee"; });
    *std::ranges::find(layout.table, "per_gpu_hour", &Column::key) = {"gpu_hours", "GPU-HOURS"};
    layout.hours = {"gpu_hours"};
  }
  return layout;
}

std::set<std::string> remarks_on(const std::vector<BlockOffering>& offerings) {
  std::set<std::string> remarks;
  for (const BlockOffering& offering : offerings) {
    for (const client::Caveat& caveat : client::caveats_of(offering)) remarks.insert(caveat.text);
  }
  return remarks;
}

void suggest_alternatives(providers::Provider& provider, const TimeZone& zone,
                          const buyer::FoundBlocks& found) {
  show_progress("Looking for what would fit...");
  const std::optional<buyer::BlockAlternatives> alternatives = buyer::find_alternatives(provider, found);
  if (!alternatives) return;
  const auto& [fewer, other_dates, complete] = *alternatives;
  const buyer::Wanted& wanted = found.request.wanted;
  const auto what = [&](const BlockOffering& offering) {
    const bool is_plain = wanted.gpus == 0 && wanted.instance_types.size() == 1;
    return is_plain ? std::to_string(offering.count)
                    : fmt::format("{} x {}", offering.count, offering.instance_type);
  };
  if (fewer) {
    const int gpus = fewer->count * found.shapes.at(fewer->instance_type).gpus_each();
    note(fmt::format(
        "Fewer instances would fit: {} in {} from {} ({}).", what(*fewer), fewer->zone,
        zone.format(fewer->start),
        wanted.gpus > 0 ? fmt::format("--gpus {}", gpus) : fmt::format("--count {}", fewer->count)));
  }
  if (other_dates) {
    const std::string start = zone.format(other_dates->start);
    note(fmt::format("Other dates would fit: {} in {} from {} (--start-date {}).", what(*other_dates),
                     other_dates->zone, start, start.substr(0, 10)));
  }
  if (fewer || other_dates) return;
  note(complete ? "Nothing was found with fewer instances or other dates. A shorter block may fit."
                : "Fewer instances or other dates may fit, but that could not be asked everywhere.");
}

Result<Exit> capacity_blocks(const Arguments& arguments) {
  buyer::BlockRequest request = BERTH_TRY(read_block_request(arguments));
  request.effort.tell_progress = progress_teller();
  if (wants_training_plans(arguments)) accept_sagemaker_names(request.wanted.instance_types);
  BERTH_TRY(check_picture_options(arguments));
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const auto provider = BERTH_TRY(providers::open(finder.client));
  const buyer::FoundBlocks found = BERTH_TRY(find_offerings(arguments, *provider, request));
  if (found.request.hours != request.hours) {
    note(fmt::format("Blocks last whole days up to 14, then whole weeks: searching for {} hours.",
                     found.request.hours));
  }
  if (!found.advice.empty()) warn(found.advice);
  if (!found.other_sizes.empty()) note(found.other_sizes);
  const ListedPlans plans = list_training_plans(arguments, finder, found, request.hours);
  const Exit status =
      BERTH_TRY(report_regions(arguments, found.regions, !found.items.empty() || !plans.items.empty()));
  if (!is_complete(found.coverage) && !sells_hours(finder.client)) note(coverage_details(found.coverage));

  const Format format = output_format(arguments);
  const bool is_brief = format == Format::table && !arguments.flag("--all");
  std::vector<BlockOffering> listed = found.items;
  if (is_brief && listed.size() > 1 && sells_hours(finder.client)) keep_first_of_each_day(listed);
  const std::size_t rows = listed.size();
  if (is_brief && listed.size() > kTableRows) listed.resize(kTableRows);
  Layout layout = layout_of(found);
  const std::set<std::string> remarks = remarks_on(found.items);
  if (!remarks.empty()) layout.table.push_back({"caveats"});
  print_with_training_plans(arguments, records_of(found, listed, format), layout, plans);
  for (const std::string& remark : remarks) note("Note: an offering " + remark);
  if (rows < found.items.size())
    note("Each row is the first start found for its day, zone and price. --all shows the other hours.");
  if (listed.size() < rows) note(fmt::format("{} more; --all shows them.", rows - listed.size()));
  if (!found.coverage.empty()) note(coverage_summary(found.coverage, provider->capabilities()));
  if (found.items.empty() && found.lowest_price_refused) {
    note(fmt::format("The lowest price that was seen is {} a GPU-hour.",
                     dollars(*found.lowest_price_refused)));
  } else if (found.items.empty() && found.advice.empty()) {
    if (request.latest_end) {
      note_narrow_dates(provider->capabilities(), request.earliest_start,
                        *request.latest_end - found.request.hours * kHour);
    }
    suggest_alternatives(*provider, BERTH_TRY(fleet_clock(arguments)).zone, found);
  }
  BERTH_TRY(show_pictures(arguments, finder.client, found));
  return std::max(status, plans.status);
}

// One look of `watch capacity-blocks`.
class BlockWatch {
 public:
  BlockWatch(const Arguments& arguments, buyer::BlockRequest request)
      : arguments_(&arguments), request_(std::move(request)) {
    if (request_.effort.may_wait) request_.effort.tell_progress = progress_teller();
    if (request_.effort.may_wait) return;
    request_.effort = {.may_wait = [] { return true; }, .most_searches = client::kSearchesAtOnce};
  }

  client::Outcome<client::Survey<BlockOffering>> operator()(const Finder& finder) {
    const auto provider = BERTH_TRY(providers::open(finder.client));
    buyer::FoundBlocks found = BERTH_TRY(find_offerings(*arguments_, *provider, request_));
    if (found.is_hopeless) return client::Failure{client::Failure::Kind::refused, "", found.advice};
    if (is_first_ && !found.advice.empty()) warn(found.advice);
    if (is_first_ && !found.other_sizes.empty()) note(found.other_sizes);
    if (is_first_ && !is_complete(found.coverage)) note(coverage_details(found.coverage));
    if (is_first_ && !found.coverage.empty())
      note(coverage_summary(found.coverage, provider->capabilities()));
    is_first_ = false;
    buyer::keep_unsearched(last_, found);
    last_ = found.items;
    return found;
  }

 private:
  const Arguments* arguments_;
  buyer::BlockRequest request_;
  std::vector<BlockOffering> last_;
  bool is_first_ = true;
};

}  // namespace

Options block_search_options() {
  return wanted_options() +
         Options{{.name = "--instance-type", .value = "TYPES", .help = "Or the types, such as p5.48xlarge"},
                 {.name = "--count",
                  .value = "N",
                  .help = "How many instances, in place of --gpus",
                  .fallback = "1"},
                 {.name = "--days", .value = "N", .help = "How long, in days"},
                 {.name = "--duration-hours", .value = "N", .help = "How long, in hours"},
                 {.name = "--start-date", .value = "DATE", .help = "Start on this day, such as 2027-01-31"}} +
         limit_options() +
         Options{{.name = "--sort",
                  .value = "KEY",
                  .help = "The order",
                  .fallback = "price",
                  .choices = "price|per-gpu-hour|start"}} +
         finder_options();
}

Result<FinderQuery<BlockOffering>> block_query(const Arguments& arguments) {
  return BlockWatch(arguments, BERTH_TRY(read_block_request(arguments)));
}

Commands capacity_blocks_commands() {
  return {{
      .name = "capacity-blocks",
      .summary = "Search for Capacity Blocks on sale, in every region",
      .description =
          "Without dates, searches the whole booking horizon. When nothing fits, says what would. A block "
          "that starts today is shorter or longer than you asked, since all blocks end at the same time of "
          "day. "
          "Where a Berth server sells blocks by the hour, any number of hours can be asked for, and "
          "the table has one row for each day, zone and price.\n\n"
          "AWS allows few searches, so it says which start dates the answer covers.",
      .options =
          Options{{.name = "--all", .help = "Show every offering in the table, not just the first 20"}} +
          picture_options() + training_plan_options() + block_search_options(),
      .examples = {{"128 H100s or H200s for a week",
                    "berth capacity-blocks --gpus 128 --accelerator H100,H200 --days 7"},
                   {"The same, with SageMaker's training plans",
                    "berth capacity-blocks --gpus 128 --accelerator H100,H200 --days 7 --training-plans"},
                   {"Drawn by day and region, and saved as a page to send",
                    "berth capacity-blocks --gpus 128 --days 7 --chart --html blocks.html"},
                   {"The soonest day on one node",
                    "berth capacity-blocks --instance-type p5.48xlarge --days 1 --sort start -o json"}},
      .run = capacity_blocks,
  }};
}

}  // namespace berth::cli
