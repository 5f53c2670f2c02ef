#include <algorithm>
#include <thread>

#include "base/core/text.h"
#include "cli/api_calls.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

// The server sends something every 15 seconds.
constexpr std::chrono::seconds kLongestSilence{60};
constexpr std::chrono::seconds kReconnectAfter{1};

struct Filter {
  std::string resource;
  std::vector<std::string> types;
  std::string since;  // formatted, so that it orders as text

  bool takes(const Json& event) const {
    const auto is_ours = [&](const Json& name) {
      return name.text() == resource || name.text().ends_with("/" + resource);
    };
    if (event["detail-type"].text() == "Berth Events Pruned") return event["time"].text() >= since;
    return (resource.empty() || std::ranges::any_of(event["resources"].items(), is_ours)) &&
           (types.empty() || std::ranges::count(types, event["detail-type"].text()) > 0) &&
           event["time"].text() >= since;
  }
};

Json as_row(const Json& event) {
  std::string resource;
  for (const Json& name : event["resources"].items())
    resource = name.text().substr(name.text().rfind('/') + 1);
  std::vector<std::string> details;
  for (const auto& [key, value] : event["detail"].members()) {
    const std::string text = value.kind() == Json::Kind::text ? value.text() : value.compact();
    if (text != resource && !text.empty()) details.push_back(fmt::format("{}={}", key, text));
  }
  return Json::object({{"time", event["time"]},
                       {"account", event["account"]},
                       {"event", event["detail-type"]},
                       {"resource", resource},
                       {"detail", join(details, " ")}});
}

void print_line(Format format, const Json& event) {
  if (format == Format::json) return print(event.compact() + "\n");
  if (format == Format::yaml) return print("---\n" + to_yaml(event));
  const Json row = as_row(event);
  Json::Array cells;
  std::vector<std::string> words;
  for (const auto& [key, value] : row.members()) {
    cells.push_back(value);
    words.push_back(printable(value.text()));
  }
  print(format == Format::csv ? csv_line(cells) : join(words, "  ") + "\n");
}

// Hands over what is stored, and gives the cursor after it.
Result<std::string> read_history(const client::ApiClient& api, const Arguments& arguments,
                                 const std::function<void(const Json&)>& take) {
  Query query = query_of(arguments, {"--resource"}, {"--all-accounts"});
  query.emplace_back("after", "");
  for (;;) {
    const Json page = BERTH_TRY(api.get("/v1/events", query));
    if (page["cursor"].is_null()) return fail("the reply has no cursor. Is the endpoint a Berth server?");
    for (const Json& event : page["events"].items()) take(event);
    if (page["next"].is_null()) return page["cursor"].text();
    query.back().second = page["next"].text();
  }
}

// Until it is interrupted or turned away. The cursor moves only past whole events, so none is lost or
// repeated.
Result<Exit> follow(const client::ApiClient& api, const Arguments& arguments, std::string cursor,
                    const std::function<void(const Json&)>& take) {
  bool warned = false;
  for (;; std::this_thread::sleep_for(kReconnectAfter)) {
    std::string id = cursor;
    Json event;
    const auto read_line = [&](std::string_view line) {
      warned = false;
      if (line.starts_with("id: ")) id = line.substr(4);
      if (line.starts_with("data: ")) event = Json::parse(line.substr(6)).value_or(Json());
      if (!line.empty()) return true;
      if (!event.is_null()) take(std::exchange(event, {}));
      cursor = id;
      return true;
    };
    Query query = query_of(arguments, {}, {"--all-accounts"});
    query.emplace_back("after", cursor);
    const client::Outcome<> ended =
        api.stream_lines("/v1/events/stream", query, read_line, {}, kLongestSilence);
    if (ended) continue;
    using enum client::Failure::Kind;
    const client::Failure& failure = ended.error();
    if (failure.kind == denied || failure.kind == refused || failure.kind == unsupported)
      return fail("{}", failure.message);
    if (!std::exchange(warned, true)) warn(failure.message + "; trying again until it answers");
  }
}

Result<Exit> list_events(const Arguments& arguments) {
  Filter filter{arguments.text("--resource"), arguments.list("--type")};
  if (arguments.has("--since")) filter.since = format_time(BERTH_TRY(arguments.time("--since")));
  const Format format = output_format(arguments);
  const bool following = arguments.flag("--follow");
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const std::vector<std::string> keys{"time", "account", "event", "resource", "detail"};
  if (following && format == Format::csv) print(csv_line(Json(keys).items()));

  Json::Array events;
  const auto take = [&](const Json& event) {
    if (!filter.takes(event)) return;
    if (following) return print_line(format, event);
    events.push_back(format == Format::json || format == Format::yaml ? event : as_row(event));
  };
  const std::string cursor = BERTH_TRY(read_history(api, arguments, take));
  if (following) return follow(api, arguments, cursor, take);
  Layout layout{
      .table = {{"time"}, {"event"}, {"resource"}, {"detail"}}, .csv = keys, .when_empty = "No events."};
  if (arguments.flag("--all-accounts")) layout.table.insert(layout.table.begin() + 1, {"account"});
  return show(arguments, std::move(events), layout);
}

}  // namespace

Commands events_commands() {
  return {{
      .name = "events",
      .summary = "List what has happened to your capacity on a Berth server",
      .description =
          "Oldest first. With -o json each is an EventBridge envelope. --follow goes on to print new "
          "events, one per line, and carries on where it left off when the server restarts.",
      .section = Section::use,
      .options =
          Options{
              {.name = "--follow", .help = "Keep printing events as they happen", .alias = "-f"},
              {.name = "--resource", .value = "ID", .help = "Only this reservation or instance"},
              {.name = "--type", .value = "NAME", .help = "Only this detail-type", .repeat = Repeat::each},
              {.name = "--since", .value = "TIME", .help = "Only from this time on"},
              all_accounts_option()} +
          client_options(),
      .examples = {{"Wait for warnings",
                    "berth events --follow --type 'Capacity Block Expiration Warning' -o json"}},
      .run = list_events,
  }};
}

}  // namespace berth::cli
