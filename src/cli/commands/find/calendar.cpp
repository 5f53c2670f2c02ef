#include "cli/api_calls.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

Json::Array days_of(const Json& pool) {
  Json::Array days;
  for (const Json& day : pool["days"].items()) {
    Json row = Json::object(
        {{"instance_type", pool["instance_type"]}, {"region", pool["region"]}, {"zone", pool["zone"]}});
    for (const auto& [key, value] : day.members()) row.set(key, value);
    days.push_back(std::move(row));
  }
  return days;
}

// A row for each pool and a column for each day, a fortnight to a table. A day of blocks spans two dates,
// so each column is headed by both.
void print_grid(const Json::Array& pools) {
  constexpr std::size_t kDaysAcross = 14;
  const Json::Array& days = pools.front()["days"].items();
  const auto date_of = [](const Json& time) { return time.text().substr(5, 5); };
  for (std::size_t first = 0; first < days.size(); first += kDaysAcross) {
    const std::size_t last = std::min(days.size(), first + kDaysAcross);
    const std::string hour = days[first]["end"].text().substr(11, 5) + " UTC";
    Layout layout{.table = {{"instance_type", "FROM"}, {"zone", hour}}};
    Json until = Json::object({{"instance_type", "UNTIL"}, {"zone", hour}});
    for (std::size_t day = first; day < last; ++day) {
      layout.table.push_back({std::to_string(day), day == 0 ? "NOW" : date_of(days[day]["start"])});
      until.set(std::to_string(day), date_of(days[day]["end"]));
    }
    Json::Array rows(1, until);
    for (const Json& pool : pools) {
      Json row = Json::object({{"instance_type", pool["instance_type"]}, {"zone", pool["zone"]}});
      for (std::size_t day = first; day < last; ++day)
        row.set(std::to_string(day), pool["days"].items().at(day)["free"]);
      rows.push_back(std::move(row));
    }
    if (first > 0) print("\n");
    print_records(Format::table, rows, layout);
  }
}

Result<Exit> show_calendar(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const Json::Array pools =
      BERTH_TRY(fetch_all(api, "/v1/calendar",
                          query_of(arguments, {"--instance-type", "--region", "--zone", "--days"}), "pools"));
  if (output_format(arguments) == Format::table && pools.size() > 1) {
    note(
        "Nodes that are free for the whole of each column. Name a type and a zone to see the largest block "
        "and its rate.");
    print_grid(pools);
    return Exit::done;
  }
  Json::Array days;
  for (const Json& pool : pools) {
    for (Json& day : days_of(pool)) days.push_back(std::move(day));
  }
  return show(arguments, days,
              {.table = {{"instance_type", "TYPE"},
                         {"zone"},
                         {"start"},
                         {"end"},
                         {"sellable"},
                         {"free"},
                         {"largest_block"},
                         {"block_rate"}},
               .csv = {"instance_type", "region", "zone", "start", "end", "sellable", "free", "largest_block",
                       "block_rate"},
               .when_empty = "That type is not offered there."},
              {"block_rate"});
}

}  // namespace

Commands calendar_commands() {
  return {{
      .name = "calendar",
      .summary = "Show a Berth server's free capacity by day",
      .description =
          "A day runs from one block boundary to the next, and the first starts now. The largest block "
          "is what one island has free, and its rate is per node-hour.",
      .section = Section::find,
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
