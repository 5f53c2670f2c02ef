#include "api/market.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/prices.h"
#include "cli/shared/times.h"

namespace berth::cli {
namespace {

using ReceivedPool = Received<api::PoolCalendar>;

// Each day as the server sent it, after the name of its pool.
void add_days(const ReceivedPool& pool, json::Array& rows) {
  for (const json::Value& day : pool.document.at("days").as_array()) {
    json::Object row{{"instance_type", pool.instance_type}, {"region", pool.region}, {"zone", pool.zone}};
    for (const auto& [key, value] : day.as_object()) row[key] = value;
    rows.push_back(std::move(row));
  }
}

// A fortnight, or as much of it as the terminal has room for beside each pool's type and zone.
std::size_t days_across(const std::vector<ReceivedPool>& pools, const TimeZone& zone) {
  constexpr std::size_t kFortnight = 14;
  constexpr std::size_t kDayWidth = std::string_view("  01-31").size();
  const std::optional<std::size_t> width = terminal_width();
  if (!width) return kFortnight;
  std::size_t types = std::string_view("UNTIL").size();
  std::size_t zones = std::string_view("00:00 ").size() + zone.name().size();
  for (const ReceivedPool& pool : pools) {
    types = std::max(types, pool.instance_type.size());
    zones = std::max(zones, pool.zone.size());
  }
  const std::size_t room = *width - std::min(*width, types + 2 + zones);
  const std::size_t most = std::clamp<std::size_t>(room / kDayWidth, 1, kFortnight);
  return most < kFortnight ? std::min(most, kFortnight / 2) : most;  // Weeks stay whole where they can.
}

// A row for each pool and a column for each day. A day of blocks spans two dates, so each column is headed by
// both.
void print_grid(const std::vector<ReceivedPool>& pools, const TimeZone& zone) {
  const std::size_t across = days_across(pools, zone);
  const std::vector<api::Day>& days = pools.front().days;
  const auto date_of = [&](Time time) { return zone.format(time).substr(5, 5); };
  for (std::size_t first = 0; first < days.size(); first += across) {
    const std::size_t last = std::min(days.size(), first + across);
    const std::string hour = zone.format(days[first].end).substr(11, 5) + " " + zone.name();
    Layout layout{.table = {{"instance_type", "FROM"}, {"zone", hour}}};
    json::Object until{{"instance_type", "UNTIL"}, {"zone", hour}};
    for (std::size_t day = first; day < last; ++day) {
      layout.table.push_back({std::to_string(day), day == 0 ? "NOW" : date_of(days[day].start)});
      until[std::to_string(day)] = date_of(days[day].end);
    }
    json::Array rows(1, until);
    for (const ReceivedPool& pool : pools) {
      json::Object row{{"instance_type", pool.instance_type}, {"zone", pool.zone}};
      for (std::size_t day = first; day < last; ++day) row[std::to_string(day)] = pool.days.at(day).free;
      rows.push_back(std::move(row));
    }
    if (first > 0) print("\n");
    print_records(Format::table, rows, layout);
  }
}

Result<Exit> show_calendar(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const int count = BERTH_TRY(arguments.integer("--days", 1, 366));
  const std::vector<ReceivedPool> pools = BERTH_TRY(fetch_all(
      server, api::kGetCalendar,
      {arguments.text("--instance-type"), arguments.text("--region"), arguments.text("--zone"), count}));
  if (output_format(arguments) == Format::table && pools.size() > 1) {
    note(
        fmt::format("Nodes that are free for the whole of each column. Name a type and a zone to see the "
                    "largest block{}.",
                    is_all_free(arguments) ? "" : " and its rate"));
    print_grid(pools, BERTH_TRY(fleet_clock(arguments)).zone);
    return Exit::done;
  }
  json::Array days;
  for (const ReceivedPool& pool : pools) add_days(pool, days);
  return show_amounts(arguments, days,
                      {.table = {{"instance_type", "TYPE"},
                                 {"zone"},
                                 {"start"},
                                 {"end"},
                                 {"sellable"},
                                 {"free"},
                                 {"largest_block"},
                                 {"block_rate"}},
                       .csv = {"instance_type", "region", "zone", "start", "end", "sellable", "free",
                               "largest_block", "block_rate"},
                       .when_empty = "That type is not offered there.",
                       .amounts = {"block_rate"}});
}

}  // namespace

Commands calendar_commands() {
  return {{
      .name = "calendar",
      .summary = "Show a Berth server's free capacity by day",
      .description = "A day starts at the time of day when blocks do, and the first starts now. The largest "
                     "block is the most nodes that are free on one fabric, and its rate is per node-hour. A "
                     "type that is part of a node, such as h100.8x-2g, shares its GPUs with the whole node's "
                     "type, so their rows do not add up.",
      .options =
          client_options() +
          Options{{.name = "--instance-type", .value = "TYPE", .help = "Only this type"},
                  {.name = "--region", .value = "REGION", .help = "Only this region"},
                  {.name = "--zone", .value = "ZONE", .help = "Only this zone"},
                  {.name = "--days", .value = "N", .help = "How far ahead, up to 366", .fallback = "14"}},
      .examples = {{"Four weeks of H100 nodes", "berth calendar --instance-type p5.48xlarge --days 28"}},
      .run = show_calendar,
  }};
}

}  // namespace berth::cli
