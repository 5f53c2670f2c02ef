#include <algorithm>
#include <set>

#include "base/core/gpu_hours.h"
#include "base/core/instance_type.h"
#include "buyer/finder/blocks.h"
#include "buyer/finder/offering_notes.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/queries.h"
#include "cli/shared/times.h"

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
  const int hours = BERTH_TRY(asked_hours(arguments));
  client::BlockSearch search{arguments.text("--instance-type"),
                             BERTH_TRY(arguments.integer("--count", 1, 1'000'000)), hours};
  if (arguments.has("--start-date")) {
    if (arguments.has("--start-after")) return fail("give --start-date or --start-after, not both");
    const Time day = BERTH_TRY(read_time(arguments, "--start-date"));
    search.earliest_start = BERTH_TRY(fleet_clock(arguments)).zone.start_of_day(day);
  }
  if (arguments.has("--start-after"))
    search.earliest_start = BERTH_TRY(read_time(arguments, "--start-after"));
  if (arguments.has("--end-by")) search.latest_end = BERTH_TRY(read_time(arguments, "--end-by"));
  if (search.earliest_start && search.latest_end && *search.latest_end <= *search.earliest_start) {
    return fail("--end-by must come after the earliest start");
  }
  return buyer::BlockRequest{arguments.list("--regions"), search,
                             arguments.has("--start-date") && !search.latest_end};
}

client::Outcome<buyer::FoundBlocks> find_offerings(const Arguments& arguments, const Finder& finder,
                                                   const buyer::BlockRequest& request) {
  const auto provider = BERTH_TRY(providers::open(finder.client));
  buyer::FoundBlocks found = BERTH_TRY(buyer::find_blocks(*provider, request));
  if (arguments.text("--sort") == "start") std::ranges::stable_sort(found.items, {}, &BlockOffering::start);
  buyer::remember_offerings(buyer::cache_folder(), found.items);
  return found;
}

// 0 if it cannot be learned.
int accelerators_in(const Finder& finder, const BlockOffering& offering) {
  const auto types =
      finder.client.in(offering.region).instance_types({{"instance-type", {offering.instance_type}}});
  if (types && !types->empty()) return types->front().accelerators.value_or(client::Accelerators()).count;
  const InstanceType* builtin = find_builtin_instance_type(offering.instance_type);
  return builtin == nullptr ? 0 : builtin->accelerator.count;
}

json::Array records_of(const Finder& finder, const std::vector<BlockOffering>& offerings, Format format) {
  const int accelerators =
      offerings.empty() || format == Format::csv ? 0 : accelerators_in(finder, offerings.front());
  json::Array records;
  for (const BlockOffering& offering : offerings) {
    const Money fee{offering.upfront_fee_micros};
    const std::int64_t gpu_seconds =
        std::int64_t{accelerators} * offering.count * (offering.end - offering.start).count();
    const Money per_gpu_hour = gpu_seconds > 0 ? fee.scaled(kHour.count(), gpu_seconds) : Money();
    json::Object& record = records.emplace_back(offering_json(offering)).get_object();
    if (per_gpu_hour != Money()) record["price_per_gpu_hour"] = as_real(per_gpu_hour);
    if (format != Format::table) continue;
    record["fee"] = describe_fee(offering);
    record["gpu_hours"] = in_hours(gpu_seconds);
    if (gpu_seconds > 0 && offering.currency == "USD") record["per_gpu_hour"] = dollars(per_gpu_hour);
  }
  return records;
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
  if (fewer) {
    note(fmt::format("Fewer instances would fit: {0} in {1} from {2} (--count {0}).", fewer->count,
                     fewer->zone, zone.format(fewer->start)));
  }
  if (other_dates) {
    const std::string start = zone.format(other_dates->start);
    note(fmt::format("Other dates would fit: {} in {} from {} (--start-date {}).", other_dates->count,
                     other_dates->zone, start, start.substr(0, 10)));
  }
  if (fewer || other_dates) return;
  note(complete ? "Nothing was found with fewer instances or other dates. A shorter block may fit."
                : "Fewer instances or other dates may fit, but that could not be asked everywhere.");
}

Result<Exit> capacity_blocks(const Arguments& arguments) {
  const buyer::BlockRequest request = BERTH_TRY(read_block_request(arguments));
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const buyer::FoundBlocks found = BERTH_TRY(find_offerings(arguments, finder, request));
  const client::BlockSearch& search = found.search;
  if (search.hours != request.search.hours) {
    note(fmt::format("Blocks last whole days up to 14, then whole weeks: searching for {} hours.",
                     search.hours));
  }
  if (!found.advice.empty()) warn(found.advice);
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions, !found.items.empty()));

  const Format format = output_format(arguments);
  json::Array records = records_of(finder, found.items, format);
  const bool shortened = format == Format::table && !arguments.flag("--all") && records.size() > kTableRows;
  if (shortened) records.resize(kTableRows);
  const std::string none = fmt::format("No capacity block offerings for {} x {} ({}h)", search.count,
                                       search.instance_type, search.hours);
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
  if (std::ranges::all_of(found.items, [](const BlockOffering& it) { return it.upfront_fee_micros == 0; })) {
    std::erase_if(layout.table, [](const Column& column) { return column.key == "fee"; });
    *std::ranges::find(layout.table, "per_gpu_hour", &Column::key) = {"gpu_hours", "GPU-HOURS"};
    layout.hours = {"gpu_hours"};
  }
  const std::set<std::string> remarks = remarks_on(found.items);
  if (!remarks.empty()) layout.table.push_back({"caveats"});
  print_records(format, records, layout);
  for (const std::string& remark : remarks) note("Note: an offering " + remark);
  if (shortened) note(fmt::format("{} more; --all shows them.", found.items.size() - kTableRows));
  if (found.items.empty() && found.advice.empty())
    suggest_alternatives(*BERTH_TRY(providers::open(finder.client)), BERTH_TRY(fleet_clock(arguments)).zone,
                         found);
  return status;
}

}  // namespace

Options block_search_options() {
  return Options{
             {.name = "--instance-type", .value = "TYPE", .help = "Such as p5.48xlarge", .required = true},
             {.name = "--count", .value = "N", .help = "How many instances", .fallback = "1"},
             {.name = "--days", .value = "N", .help = "How long, in days"},
             {.name = "--duration-hours", .value = "N", .help = "How long, in hours"},
             {.name = "--start-date", .value = "DATE", .help = "Start on this day, such as 2027-01-31"},
             {.name = "--start-after", .value = "TIME", .help = "Start no earlier than this"},
             {.name = "--end-by", .value = "TIME", .help = "End no later than this"},
             {.name = "--sort",
              .value = "KEY",
              .help = "The order",
              .fallback = "price",
              .choices = "price|start"}} +
         finder_options();
}

Result<FinderQuery<BlockOffering>> block_query(const Arguments& arguments) {
  const buyer::BlockRequest request = BERTH_TRY(read_block_request(arguments));
  return [&arguments, request](const Finder& finder) -> client::Outcome<client::Survey<BlockOffering>> {
    const buyer::FoundBlocks found = BERTH_TRY(find_offerings(arguments, finder, request));
    if (found.advice.empty()) return found;
    return client::Failure{client::Failure::Kind::refused, "", found.advice};
  };
}

Commands capacity_blocks_commands() {
  return {{
      .name = "capacity-blocks",
      .summary = "Search for Capacity Blocks on sale, in every region",
      .description =
          "Without dates, searches the whole booking horizon. When nothing fits, says what would. A "
          "block that starts today is shorter or longer than you asked, since all end at one time of day. "
          "Where a Berth server sells blocks by the hour, any number of hours can be asked for; after the "
          "first "
          "200 or so offerings, only a few of each day's are listed.",
      .options =
          Options{{.name = "--all", .help = "Show every offering in the table, not just the first 20"}} +
          block_search_options(),
      .examples = {{"16 H100 nodes for a week",
                    "berth capacity-blocks --instance-type p5.48xlarge --count 16 --days 7"},
                   {"The soonest day on one node",
                    "berth capacity-blocks --instance-type p5.48xlarge --days 1 --sort start -o json"}},
      .run = capacity_blocks,
  }};
}

}  // namespace berth::cli
