#include <algorithm>
#include <cmath>
#include <mutex>
#include <set>
#include <tuple>

#include "base/core/instance_type.h"
#include "base/core/text.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/offering_notes.h"
#include "cli/shared/queries.h"
#include "client/hardware.h"
#include "client/ultraserver.h"

namespace berth::cli {
namespace {

using client::BlockOffering;
using client::BlockSearch;
using FoundOfferings = client::Survey<BlockOffering>;

constexpr std::size_t kTableRows = 20;
constexpr int kMostHours = 182 * 24;

Result<int> asked_hours(const Arguments& arguments) {
  if (arguments.has("--days") && arguments.text("--days") != "0") {
    return BERTH_TRY(arguments.integer("--days", 1, kMostHours / 24)) * 24;
  }
  if (!arguments.has("--duration-hours")) return fail("say how long, with --days or --duration-hours");
  return arguments.integer("--duration-hours", 1, kMostHours);
}

Result<BlockSearch> read_block_search(const Arguments& arguments, int hours) {
  BlockSearch search{.instance_type = arguments.text("--instance-type"),
                     .count = BERTH_TRY(arguments.integer("--count", 1, 1'000'000)),
                     .hours = hours};
  if (arguments.has("--start-date")) {
    if (arguments.has("--start-after")) return fail("give --start-date or --start-after, not both");
    search.earliest_start = std::chrono::floor<std::chrono::days>(BERTH_TRY(arguments.time("--start-date")));
    // EC2 bounds the end, not the start.
    search.latest_end = *search.earliest_start + kDay + hours * kHour;
  }
  if (arguments.has("--start-after")) search.earliest_start = BERTH_TRY(arguments.time("--start-after"));
  if (arguments.has("--end-by")) search.latest_end = BERTH_TRY(arguments.time("--end-by"));
  if (search.earliest_start && search.latest_end && *search.latest_end <= *search.earliest_start) {
    return fail("--end-by must come after the earliest start");
  }
  return search;
}

bool length_refused(const FoundOfferings& found) {
  return std::ranges::any_of(found.regions, [](const client::RegionStatus& status) {
    return status.failure && status.failure->code == "InvalidParameterValue";
  });
}

struct Results {
  BlockSearch search;
  FoundOfferings found;
};

Result<Results> find_offerings(const Arguments& arguments, const Finder& finder) {
  const int asked = BERTH_TRY(asked_hours(arguments));
  const int whole_days = (asked + 23) / 24 * 24;
  const int usual = client::block_hours_for(asked).value_or(kMostHours);
  // A Berth server's operator may allow any number of days, which only asking reveals.
  const bool try_exact = whole_days != usual && BERTH_TRY(finder.client.is_berth_server());
  Results results{BERTH_TRY(read_block_search(arguments, try_exact ? whole_days : usual))};
  results.found = BERTH_TRY(client::find_block_offerings(finder.client, {finder.regions, results.search}));
  if (try_exact && results.found.items.empty() && length_refused(results.found)) {
    results.search = BERTH_TRY(read_block_search(arguments, usual));
    results.found = BERTH_TRY(client::find_block_offerings(finder.client, {finder.regions, results.search}));
  }
  if (arguments.text("--sort") == "start")
    std::ranges::stable_sort(results.found.items, {}, &BlockOffering::start);
  remember_offerings(results.found.items);
  return results;
}

// Empty unless the lack of offerings is down to the type.
std::string why_never_found(const Finder& finder, const Results& results) {
  const std::string& type = results.search.instance_type;
  if (!results.found.items.empty() || !client::is_ultraserver_type(type)) return "";
  const client::Outcome<bool> on_berth = finder.client.is_berth_server();
  return on_berth && *on_berth ? "" : client::ultraserver_advice(type);
}

// 0 if it cannot be learned.
int accelerators_in(const Finder& finder, const BlockOffering& offering) {
  const auto types =
      finder.client.in(offering.region).instance_types({{"instance-type", {offering.instance_type}}});
  if (types && !types->empty()) return types->front().accelerators.value_or(client::Accelerators()).count;
  const InstanceType* builtin = find_builtin_instance_type(offering.instance_type);
  return builtin == nullptr ? 0 : builtin->accelerator.count;
}

Json::Array records_of(const Finder& finder, const std::vector<BlockOffering>& offerings, Format format) {
  const int accelerators =
      offerings.empty() || format == Format::csv ? 0 : accelerators_in(finder, offerings.front());
  Json::Array records;
  for (const BlockOffering& offering : offerings) {
    const Money fee{offering.upfront_fee_micros};
    const std::int64_t gpu_seconds =
        std::int64_t{accelerators} * offering.count * (offering.end - offering.start).count();
    const Money per_gpu_hour = gpu_seconds > 0 ? fee.scaled(kHour.count(), gpu_seconds) : Money();
    Json record = offering_json(offering);
    if (format == Format::table) {
      const bool in_dollars = offering.currency == "USD";
      record.set("fee", in_dollars ? dollars(fee) : offering.upfront_fee + " " + offering.currency);
      if (gpu_seconds > 0 && in_dollars) record.set("per_gpu_hour", dollars(per_gpu_hour));
    }
    records.push_back(record.set_unless_empty("price_per_gpu_hour", as_real(per_gpu_hour)));
  }
  return records;
}

// What would fit when nothing does, from all regions. Thread-safe.
class Alternatives {
 public:
  explicit Alternatives(BlockSearch search) : search_(std::move(search)) {}

  client::Outcome<> look_in(const client::Region& region) {
    if (search_.earliest_start || search_.latest_end) {
      const auto anytime = BERTH_TRY(first(region, {search_.instance_type, search_.count, search_.hours}));
      const std::scoped_lock lock(mutex_);
      if (anytime && (!other_dates_ || anytime->start < other_dates_->start)) other_dates_ = anytime;
    }
    BlockSearch smaller = search_;
    int fits = 0;
    int too_many = search_.count;
    for (smaller.count = 1; fits + 1 < too_many; smaller.count = (fits + too_many) / 2) {
      const auto offering = BERTH_TRY(first(region, smaller));
      (offering ? fits : too_many) = smaller.count;
      const std::scoped_lock lock(mutex_);
      if (offering &&
          (!fewer_ || std::tie(fewer_->count, offering->start) < std::tie(offering->count, fewer_->start))) {
        fewer_ = offering;
      }
    }
    return {};
  }

  void suggest(bool complete) const {
    if (fewer_) {
      note(fmt::format("Fewer instances would fit: {0} in {1} from {2} (--count {0}).", fewer_->count,
                       fewer_->zone, format_time(fewer_->start)));
    }
    if (other_dates_) {
      const std::string start = format_time(other_dates_->start);
      note(fmt::format("Other dates would fit: {} in {} from {} (--start-date {}).", other_dates_->count,
                       other_dates_->zone, start, start.substr(0, 10)));
    }
    if (fewer_ || other_dates_) return;
    note(complete ? "Nothing was found with fewer instances or other dates. A shorter block may fit."
                  : "Fewer instances or other dates may fit, but that could not be asked everywhere.");
  }

 private:
  // Never waits for the budget: a hint is not worth a minute.
  static client::Outcome<std::optional<BlockOffering>> first(const client::Region& region,
                                                             BlockSearch search) {
    search.priority = client::SearchPriority::if_spare;
    const std::vector<BlockOffering> offerings = BERTH_TRY(region.block_offerings(search));
    return offerings.empty() ? std::nullopt : std::optional(offerings.front());
  }

  const BlockSearch search_;
  std::mutex mutex_;
  std::optional<BlockOffering> other_dates_;
  std::optional<BlockOffering> fewer_;
};

std::set<std::string> remarks_on(const std::vector<BlockOffering>& offerings) {
  std::set<std::string> remarks;
  for (const BlockOffering& offering : offerings) {
    for (const client::Caveat& caveat : client::caveats_of(offering)) remarks.insert(caveat.text);
  }
  return remarks;
}

void suggest_alternatives(const Finder& finder, const Results& results) {
  std::vector<std::string> regions;
  for (const client::RegionStatus& status : results.found.regions) {
    if (!status.failure) regions.push_back(status.region);
  }
  if (regions.empty()) return;
  show_progress("Looking for what would fit...");
  Alternatives alternatives(results.search);
  const auto statuses = client::for_each_region(
      finder.client, regions, [&](const client::Region& region) { return alternatives.look_in(region); });
  alternatives.suggest(results.found.complete() && statuses &&
                       std::ranges::none_of(*statuses, &client::RegionStatus::is_gap));
}

Result<Exit> capacity_blocks(const Arguments& arguments) {
  BERTH_TRY(read_block_search(arguments, BERTH_TRY(asked_hours(arguments))));
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const Results results = BERTH_TRY(find_offerings(arguments, finder));
  const auto& [search, found] = results;
  if (search.hours != BERTH_TRY(asked_hours(arguments))) {
    note(fmt::format("Blocks last whole days up to 14, then whole weeks: searching for {} hours.",
                     search.hours));
  }
  const std::string advice = why_never_found(finder, results);
  if (!advice.empty()) warn(advice);
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions, !found.items.empty()));

  const Format format = output_format(arguments);
  Json::Array records = records_of(finder, found.items, format);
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
  const std::set<std::string> remarks = remarks_on(found.items);
  if (!remarks.empty()) layout.table.push_back({"caveats"});
  print_records(format, records, layout);
  for (const std::string& remark : remarks) note("Note: an offering " + remark);
  if (shortened) note(fmt::format("{} more; --all shows them.", found.items.size() - kTableRows));
  if (found.items.empty() && advice.empty()) suggest_alternatives(finder, results);
  return status;
}

}  // namespace

Options block_search_options() {
  return Options{
             {.name = "--instance-type", .value = "TYPE", .help = "Such as p5.48xlarge", .required = true},
             {.name = "--count", .value = "N", .help = "How many instances", .fallback = "1"},
             {.name = "--days", .value = "N", .help = "How long, in days"},
             {.name = "--duration-hours", .value = "N", .help = "How long, in hours"},
             {.name = "--start-date", .value = "DATE", .help = "Start on this day, as YYYY-MM-DD in UTC"},
             {.name = "--start-after", .value = "TIME", .help = "Start no earlier than this"},
             {.name = "--end-by", .value = "TIME", .help = "End no later than this"},
             {.name = "--sort",
              .value = "KEY",
              .help = "The order",
              .fallback = "price",
              .choices = "price|start"}} +
         finder_options();
}

Result<Answer> ask_block_search(const Arguments& arguments, const Finder& finder) {
  const Results results = BERTH_TRY(find_offerings(arguments, finder));
  if (const std::string advice = why_never_found(finder, results); !advice.empty()) return fail("{}", advice);
  Answer answer{.regions = results.found.regions};
  for (const BlockOffering& offering : results.found.items) answer.records.push_back(offering_json(offering));
  return answer;
}

Commands capacity_blocks_commands() {
  return {{
      .name = "capacity-blocks",
      .summary = "Search for Capacity Blocks on sale, in every region",
      .description =
          "Without dates, searches the whole booking horizon. When nothing fits, says what would. A "
          "block that starts today is shorter or longer than you asked, since all end at one time of day.",
      .section = Section::find,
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
