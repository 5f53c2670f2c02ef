#include "buyer/watch/watch.h"

#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include "base/core/text.h"
#include "base/json/yaml.h"
#include "buyer/watch/alerts.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/block_alerts.h"
#include "cli/shared/notify.h"
#include "cli/shared/queries.h"

namespace berth::cli {
namespace {

constexpr std::size_t kLinesInMessage = 20;

// A record as JSON shows it, and in a few words.
struct Shown {
  json::Object record;
  std::string label;
};

// " (shared, interruptible)", or nothing.
std::string caveats_label(const std::vector<client::Caveat>& caveats) {
  std::vector<std::string> kinds;
  for (const client::Caveat& caveat : caveats) kinds.emplace_back(to_string(caveat.kind));
  return kinds.empty() ? "" : fmt::format(" ({})", join(kinds, ", "));
}

Shown shown(const Arguments& arguments, const buyer::ListedReservation& listed) {
  const auto& [r, usability, origin] = listed;
  const std::string counts = arguments.flag("--blocks") || r.size != r.total
                                 ? count_of(r.size, "instance")
                                 : fmt::format("{} of {} free", usability.free, r.total);
  return {capacity_json(arguments, listed),
          fmt::format("{}, {} in {}{}, {}, {}{}", r.id, r.instance_type, r.zone, account_label(origin),
                      r.state, counts, caveats_label(usability.caveats))};
}

Shown shown(const Arguments& /*arguments*/, const client::TypeInRegion& type) {
  return {type_json(type), type.hardware.instance_type + " in " + type.region};
}

Shown shown(const Arguments& /*arguments*/, const client::BlockOffering& o) {
  return {offering_json(o), fmt::format("{} x {} in {} from {} until {} for {}, {}{}", o.count,
                                        o.instance_type, o.zone, format_time(o.start), format_time(o.end),
                                        describe_fee(o), o.id, caveats_label(client::caveats_of(o)))};
}

// "state from scheduled to active"
std::string describe_differences(const json::Object& before, const json::Object& after) {
  std::set<std::string> keys;
  for (const json::Object* record : {&before, &after}) {
    for (const auto& field : *record) keys.emplace(field.key());
  }
  std::vector<std::string> parts;
  for (const std::string& key : keys) {
    const auto text_in = [&](const json::Object& record) {
      const json::View value = record.contains(key) ? json::View(record.at(key)) : json::View();
      return value.text().empty() ? json::compact(value.value()) : value.text();
    };
    if (text_in(before) != text_in(after))
      parts.push_back(fmt::format("{} from {} to {}", key, text_in(before), text_in(after)));
  }
  return join(parts, ", ");
}

// One poll's report, for programs and for people.
struct WatchEvent {
  json::Object document;
  std::vector<std::pair<std::string, std::string>> lines;  // the kind of change, and what changed
};

template <typename Record>
WatchEvent event_of(const Arguments& arguments, std::string_view query,
                    const buyer::WatchReport<Record>& report) {
  WatchEvent event{{{"time", format_time(report.time)}, {"query", query}}};
  const auto add = [&](const char* key, const std::vector<Record>& records, std::string_view change) {
    json::Array& items = event.document[key].emplace_array();
    for (const Record& record : records) {
      const Shown item = shown(arguments, record);
      items.push_back(item.record);
      if (!change.empty()) event.lines.emplace_back(change, item.label);
    }
  };
  add("initial", report.initial, "initial");
  add("added", report.added, "added");
  add("removed", report.removed, "removed");
  json::Array& changed = event.document["changed"].emplace_array();
  for (const auto& pair : report.changed) {
    const Shown before = shown(arguments, pair.first);
    const Shown after = shown(arguments, pair.second);
    changed.push_back(json::Object{{"before", before.record}, {"after", after.record}});
    event.lines.emplace_back("changed",
                             after.label + ": " + describe_differences(before.record, after.record));
  }
  // A region that failed midway has no changes, but what it offered was found.
  if (!report.found.empty()) add("found", report.found, event.lines.empty() ? "added" : "");
  if (arguments.declares("--unused-for") && arguments.has("--unused-for"))
    add("unused", report.unused, "unused");
  return event;
}

void print_watch_event(Format format, const std::string& time, const WatchEvent& event) {
  if (event.lines.empty()) return;
  if (format == Format::json) return print(json::compact(event.document) + "\n");
  if (format == Format::yaml) return print("---\n" + json::to_yaml(event.document));
  for (const auto& [change, detail] : event.lines) {
    print(format == Format::csv ? csv_row({time, change, detail})
                                : fmt::format("{}  {}: {}\n", time, change, printable(detail)));
  }
}

std::string message_of(std::string_view query, const WatchEvent& event) {
  std::string text = fmt::format("berth watch {}", query);
  const std::size_t count = std::min(event.lines.size(), kLinesInMessage);
  for (const auto& [change, detail] : std::span(event.lines).first(count))
    text += fmt::format("\n{}: {}", change, detail);
  if (count < event.lines.size()) text += fmt::format("\nand {} more", event.lines.size() - count);
  return text;
}

std::string describe_gaps(const buyer::WatchGaps& gaps, const std::string& heading = "") {
  if (!gaps.empty() && gaps.front().region.empty() && gaps.front().profile.empty())
    return gaps.front().failure->message;
  return heading + join(describe_failures(gaps), "\n  ");
}

void note_gaps(const buyer::WatchGaps& gaps) {
  if (gaps.empty()) return note("Every region answers again.");
  warn("still watching, but could not ask:\n  " + describe_gaps(gaps));
}

Result<Exit> status_at(const buyer::WatchEnd& end, bool until_found, bool told) {
  using enum buyer::WatchEnd::Cause;
  const std::string gaps = describe_gaps(end.gaps);
  if (end.cause == refused) return fail("{}", describe_gaps(end.gaps, "no region answered\n  "));
  if (end.cause == never_answered) return fail("no region answered within --max-wait");
  if (end.cause == found) return told ? Exit::done : Exit::failed;
  if (!until_found) return Exit::done;
  if (end.cause == last_poll_failed)
    return fail("at the end of --max-wait no region could be asked:\n  {}", gaps);
  const std::string but = gaps.empty() ? "" : ", but some regions could not be asked:\n  " + gaps;
  return stop(Exit::not_obtained, "nothing was found within --max-wait" + but);
}

Result<buyer::WatchOptions> read_watch_options(const Arguments& arguments) {
  buyer::WatchOptions options{.interval = BERTH_TRY(read_interval(arguments, "--interval")),
                              .until_found = arguments.flag("--until-found")};
  if (arguments.has("--max-wait")) options.max_wait = BERTH_TRY(read_interval(arguments, "--max-wait"));
  if (arguments.declares("--unused-for") && arguments.has("--unused-for"))
    options.unused_for = BERTH_TRY(read_interval(arguments, "--unused-for"));
  return options;
}

// An event of its own, with every key that a hook expects of one.
WatchEvent alert_event(const Arguments& arguments, Time time, const std::vector<buyer::BlockAlert>& alerts) {
  WatchEvent event = event_of<buyer::ListedReservation>(arguments, "capacity", {.time = time});
  json::Array& items = event.document["alerts"].emplace_array();
  for (const buyer::BlockAlert& alert : alerts) {
    items.push_back(alert_json(arguments, alert));
    // Each tells of both moments, so people need only one.
    const auto is_its_cutoff = [&](const buyer::BlockAlert& other) {
      return other.moment == buyer::Moment::cutoff &&
             other.block.reservation.id == alert.block.reservation.id;
    };
    if (alert.moment == buyer::Moment::end && std::ranges::any_of(alerts, is_its_cutoff)) continue;
    event.lines.emplace_back("alert", describe_alert(arguments, alert));
  }
  return event;
}

buyer::BlockAlerts block_alerts(const Arguments& arguments, buyer::AlertLeads leads, const Finder& finder,
                                const Notifier& notifier) {
  const providers::Clock& clock = providers::system_clock();
  std::vector<buyer::BlockAlerts::Listener> listeners{[&](const std::vector<buyer::BlockAlert>& alerts) {
    const Time time = clock.now();
    print_watch_event(output_format(arguments), format_time(time), alert_event(arguments, time, alerts));
    return true;
  }};
  for (const Notifier& hook : notifier.apart()) {
    listeners.emplace_back([&, hook](const std::vector<buyer::BlockAlert>& alerts) {
      const WatchEvent event = alert_event(arguments, clock.now(), alerts);
      return hook.send(message_of("capacity", event), event.document);
    });
  }
  return {std::move(leads), block_seller(finder), std::move(listeners), clock};
}

template <typename Record>
Result<Exit> watch(const Arguments& arguments, std::string_view name, const FinderQuery<Record>& query,
                   bool (*same)(const Record&, const Record&), const buyer::AlertLeads& leads = {}) {
  const buyer::WatchOptions options = BERTH_TRY(read_watch_options(arguments));
  const Notifier notifier = BERTH_TRY(Notifier::from(arguments));
  const Finder finder = BERTH_TRY(open_finder(arguments));
  if (output_format(arguments) == Format::csv) print("time,change,detail\n");
  const auto ask = [&]() -> client::Outcome<client::Survey<Record>> {
    // A server that is down is one failure, not one a region.
    if (finder.profiles.empty()) BERTH_TRY(providers::open(finder.client));
    return query(finder);
  };
  bool told = true;
  const auto on_poll = [&](const buyer::WatchReport<Record>& report) {
    const WatchEvent event = event_of(arguments, name, report);
    print_watch_event(output_format(arguments), format_time(report.time), event);
    told = !report.has_news() || notifier.send(message_of(name, event), event.document);
    if (report.found.empty()) show_progress("Watching. Last asked at " + format_time(report.time) + ".");
  };
  buyer::Watch<Record> watched{ask, same, on_poll, note_gaps};
  buyer::BlockAlerts alerts = block_alerts(arguments, leads, finder, notifier);
  if constexpr (std::same_as<Record, buyer::ListedReservation>) {
    if (!leads.empty()) watched.after_poll = std::bind_front(&buyer::BlockAlerts::update, &alerts);
  }
  const buyer::WatchEnd end = buyer::run_watch(watched, options, providers::system_clock());
  if (!alerts.all_heard()) return fail("the watch has ended, and a hook has yet to hear of an alert");
  return status_at(end, options.until_found, told);
}

Result<Exit> watch_capacity(const Arguments& arguments) {
  return watch(arguments, "capacity", BERTH_TRY(capacity_query(arguments)),
               arguments.flag("--blocks") ? buyer::same_block : buyer::same_reservation,
               BERTH_TRY(read_alert_leads(arguments)));
}

Result<Exit> watch_search(const Arguments& arguments) {
  return watch(arguments, "search", BERTH_TRY(search_query(arguments)), buyer::same_type);
}

Result<Exit> watch_blocks(const Arguments& arguments) {
  return watch(arguments, "capacity-blocks", BERTH_TRY(block_query(arguments)), buyer::same_offering);
}

Options watching(const Options& query) {
  return Options{{.name = "--interval",
                  .value = "DURATION",
                  .help = "How often to ask",
                  .fallback = "1m",
                  .alias = "--poll"},
                 {.name = "--until-found", .help = "Stop as soon as anything matches"},
                 {.name = "--max-wait", .value = "DURATION", .help = "Stop after this long"}} +
         notify_options() + without("--strict", query);
}

}  // namespace

Commands watch_commands() {
  return {
      {.name = "watch",
       .summary = "Repeat a search or a listing, and report what changes",
       .description =
           "Prints what is there at the start, and then only changes. --exec and --webhook hear of changes, "
           "and of whatever ends --until-found. A region that cannot be asked has not changed.",
       .examples =
           {{"Wait for a block of 16",
             "berth watch capacity-blocks --instance-type p5.48xlarge --count 16 --days 7 --until-found"}}},
      {.name = "watch capacity",
       .summary = "Watch your reservations",
       .options = watching(Options{{.name = "--unused-for",
                                    .value = "DURATION",
                                    .help = "Report what stays active for this long with nothing running"}} +
                           alert_options() + capacity_options()),
       .examples =
           {{"Run a script when four nodes are free",
             "berth watch capacity --gpu-only --min-capacity 4 --until-found --exec ./start-training"},
            {"Hear when a block starts, and if nobody uses it",
             "berth watch capacity --blocks --unused-for 15m --webhook \"$SLACK_URL\""},
            {"Hear an hour before a block starts, and in time to extend it",
             "berth watch capacity --blocks --before-start 1h --before-end 1d,2h --webhook \"$SLACK_URL\""}},
       .run = watch_capacity},
      {.name = "watch search",
       .summary = "Watch where instance types are sold",
       .positionals = {search_pattern()},
       .options = watching(search_options()),
       .examples = {{"Hear when P6 reaches a new zone", "berth watch search 'p6.*' --interval 6h"}},
       .run = watch_search},
      {.name = "watch capacity-blocks",
       .summary = "Watch the blocks on sale",
       .options = watching(block_search_options()),
       .examples =
           {{"Tell Slack when a block appears",
             "berth watch capacity-blocks --instance-type p5.48xlarge --days 7 --webhook \"$SLACK_URL\""}},
       .run = watch_blocks},
  };
}

}  // namespace berth::cli
