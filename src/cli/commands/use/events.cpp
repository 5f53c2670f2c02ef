#include <algorithm>
#include <thread>

#include "api/events.h"
#include "base/core/text.h"
#include "base/json/yaml.h"
#include "cli/output/terminal.h"
#include "cli/shared/account_names.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/times.h"

namespace berth::cli {
namespace {

// The server sends something every 15 seconds.
constexpr std::chrono::seconds kLongestSilence{60};
constexpr std::chrono::seconds kReconnectAfter{1};

struct Filter {
  std::string resource;
  std::vector<std::string> types;
  std::optional<Time> since;

  bool takes(const api::Event& event) const {
    const auto is_ours = [&](const std::string& name) {
      return name == resource || name.ends_with("/" + resource);
    };
    if (since && event.time < *since) return false;
    if (event.detail_type == "Berth Events Pruned") return true;
    return (resource.empty() || std::ranges::any_of(event.resources, is_ours)) &&
           (types.empty() || std::ranges::count(types, event.detail_type) > 0);
  }
};

// Takes an event, and the document that it was read from.
using EventTaker = std::function<void(const api::Event&, const json::Value&)>;

json::Value as_row(const api::Event& event) {
  std::string resource;
  for (const std::string& name : event.resources) resource = name.substr(name.rfind('/') + 1);
  std::vector<std::string> details;
  for (const auto& [key, value] : json::View(event.detail).members()) {
    const std::string text = value.is_string() ? json::View(value).text() : json::compact(value);
    if (text != resource && !text.empty()) details.push_back(std::string(key) + "=" + text);
  }
  return json::Object{{"time", format_time(event.time)},
                      {"account", event.account},
                      {"event", event.detail_type},
                      {"resource", resource},
                      {"detail", join(details, " ")}};
}

void print_line(Format format, const json::Value& record) {
  if (format == Format::json) return print(json::compact(record) + "\n");
  if (format == Format::yaml) return print("---\n" + json::to_yaml(record));
  json::Array cells;
  std::vector<std::string> words;
  for (const auto& cell : record.as_object()) {
    cells.push_back(cell.value());
    words.push_back(printable(cell.value().as_string()));
  }
  print(format == Format::csv ? csv_row(cells) : join(words, "  ") + "\n");
}

// Hands over what is stored, and gives the cursor after it.
Result<std::string> read_history(const client::ApiClient& server, api::EventQuery query,
                                 const EventTaker& take) {
  for (;;) {
    const auto page = BERTH_TRY(fetch(server, api::kListEvents, query));
    for (std::size_t i = 0; i < page.events.size(); ++i)
      take(page.events[i], page.document.at("events").at(i));
    if (!page.next) return page.cursor;
    query.after = *page.next;
  }
}

// Until it is interrupted or turned away. The cursor moves only past whole events, so none is lost or
// repeated.
Result<Exit> follow(const client::ApiClient& server, api::StreamQuery query, const EventTaker& take) {
  bool warned = false;
  for (;; std::this_thread::sleep_for(kReconnectAfter)) {
    std::string id = query.after;
    json::Value document;
    std::optional<Error> unreadable;
    const auto read_line = [&](std::string_view line) {
      warned = false;
      if (line.starts_with("id: ")) id = line.substr(4);
      if (line.starts_with("data: ")) document = json::parse(line.substr(6)).value_or(json::Value());
      if (!line.empty()) return true;
      if (!document.is_null()) {
        const Result<api::Event> event = json::decode<api::Event>(document);
        if (event) take(*event, std::exchange(document, nullptr));
        if (!event) unreadable = event.error();
      }
      query.after = id;
      return !unreadable;
    };
    const auto request = client::ApiRequest::of(api::kStreamEvents, query);
    const client::Outcome<> ended =
        server.stream_lines(request.path, request.query, read_line, {}, kLongestSilence);
    if (unreadable) return fail("an event from {} made no sense: {}", request.path, unreadable->message);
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
  if (arguments.has("--since")) filter.since = BERTH_TRY(read_time(arguments, "--since"));
  const Format format = output_format(arguments);
  const bool following = arguments.flag("--follow");
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const std::vector<std::string> keys{"time", "account", "event", "resource", "detail"};
  if (following && format == Format::csv) print(csv_row(json::Array(keys.begin(), keys.end())));

  const bool all_accounts = arguments.flag("--all-accounts");
  const AccountNames names =
      all_accounts && format == Format::table ? read_account_names(server) : AccountNames();
  json::Array events;
  const auto take = [&](const api::Event& event, const json::Value& document) {
    if (!filter.takes(event)) return;
    json::Value record = format == Format::json || format == Format::yaml ? document : as_row(event);
    if (!names.empty()) record.at("account") = describe_account(names, event.account);
    if (following) return print_line(format, record);
    events.push_back(std::move(record));
  };
  const std::string cursor = BERTH_TRY(read_history(server, {filter.resource, all_accounts}, take));
  if (following) return follow(server, {all_accounts, cursor}, take);
  Layout layout{
      .table = {{"time"}, {"event"}, {"resource"}, {"detail"}}, .csv = keys, .when_empty = "No events."};
  if (all_accounts) layout.table.insert(layout.table.begin() + 1, {"account"});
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
