#include <algorithm>
#include <thread>
#include <utility>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "cli/output/terminal.h"
#include "cli/shared/changes.h"
#include "cli/shared/notify.h"
#include "cli/shared/queries.h"
#include "cli/shared/unused_alarm.h"

namespace berth::cli {
namespace {

using client::Failure;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kLinesInMessage = 20;

struct Query {
  std::string_view name;
  Result<Answer> (*ask)(const Arguments&, const Finder&);
  RecordKind kind;
  std::optional<UnusedAlarm> alarm;
};

bool equal(const Json& before, const Json& after) {
  return before == after;
}

std::string reservation_identity(const Json& record) {
  return record["reservation_id"].text() + record["capacity_block_id"].text();
}

// " (shared, interruptible)", or nothing.
std::string caveats_label(const Json& record) {
  std::vector<std::string> kinds;
  for (const Json& kind : record["caveats"].items()) kinds.push_back(kind.text());
  return kinds.empty() ? "" : fmt::format(" ({})", join(kinds, ", "));
}

std::string reservation_label(const Json& record) {
  const Json& size =
      record["instance_count"].is_null() ? record["requested_capacity"] : record["instance_count"];
  const std::string counts = size.is_null()
                                 ? fmt::format("{} of {} free", record["available_capacity"].integer(),
                                               record["total_capacity"].integer())
                                 : count_of(size.integer(), "instance");
  return fmt::format("{}, {} in {}, {}, {}{}", reservation_identity(record), record["instance_type"].text(),
                     record["availability_zone"].text(), record["state"].text(), counts,
                     caveats_label(record));
}

std::string type_identity(const Json& record) {
  return record["instance_type"].text();
}

std::string type_label(const Json& record) {
  return fmt::format("{} in {}", record["instance_type"].text(), record["region"].text());
}

// AWS may give one window a new id in each search, and a block that starts at once starts later each time.
// So an offering is known by its end, and a lower fee for less time is no news.
std::string offering_identity(const Json& record) {
  return record["end_date"].text() + " " + record["availability_zone"].text();
}

bool same_offering(const Json& before, const Json& after) {
  return before["start_date"] != after["start_date"] || before["upfront_fee"] == after["upfront_fee"];
}

std::string offering_label(const Json& record) {
  const std::string& currency = record["currency_code"].text();
  const Result<Money> fee = parse_money(record["upfront_fee"].text());
  const std::string amount =
      fee && currency == "USD" ? dollars(*fee) : record["upfront_fee"].text() + " " + currency;
  return fmt::format("{} x {} in {} from {} until {} for {}, {}{}", record["instance_count"].integer(),
                     record["instance_type"].text(), record["availability_zone"].text(),
                     record["start_date"].text(), record["end_date"].text(), amount,
                     record["offering_id"].text(), caveats_label(record));
}

bool may_pass(const Failure& failure) {
  return failure.kind == Failure::Kind::throttled || failure.kind == Failure::Kind::timed_out ||
         failure.kind == Failure::Kind::unreachable;
}

class Watch {
 public:
  Watch(const Arguments& arguments, Query query, Finder finder, Notifier notifier)
      : arguments_(arguments),
        query_(std::move(query)),
        finder_(std::move(finder)),
        notifier_(std::move(notifier)),
        tracker_(query_.kind) {}

  // Gives an exit status once the watch is over.
  Result<std::optional<Exit>> poll() {
    const Answer answer = BERTH_TRY(ask());
    const Changes changes = tracker_.update(answer);
    const bool found = arguments_.flag("--until-found") && !answer.records.empty();
    const std::string time = format_time(os::wall_time());
    Json event = Json::object({{"time", time},
                               {"query", query_.name},
                               {"initial", changes.initial},
                               {"added", changes.added},
                               {"removed", changes.removed},
                               {"changed", changes.changed}});
    std::vector<std::string> lines = tracker_.describe(changes);
    if (found) {
      event.set("found", answer.records);
      // A region that failed midway has no changes, but what it offered was found.
      if (lines.empty()) lines = tracker_.describe({.added = answer.records});
    }
    const Json::Array unused = query_.alarm ? query_.alarm->update(answer) : Json::Array();
    if (query_.alarm) event.set("unused", unused);
    for (const Json& record : unused) lines.push_back("unused: " + query_.kind.label(record));
    if (!lines.empty()) show(event, lines);
    const bool news = changes.any() || found || !unused.empty();
    const bool told = !news || notifier_.send(message(lines), event);
    return found ? std::optional(told ? Exit::done : Exit::failed) : std::nullopt;
  }

  // How it ends at --max-wait.
  Result<Exit> give_up() const {
    if (!ever_answered_) return fail("no region answered within --max-wait");
    if (!arguments_.flag("--until-found")) return Exit::done;
    if (!answered_) return fail("at the end of --max-wait no region could be asked:\n  {}", trouble_);
    const std::string gaps = trouble_.empty() ? "" : ", but some regions could not be asked:\n  " + trouble_;
    return stop(Exit::not_obtained, "nothing was found within --max-wait" + gaps);
  }

 private:
  // Until something has answered, what waiting cannot cure ends the watch. Afterwards nothing does.
  Result<Answer> ask() {
    answered_ = false;
    if (const std::optional<Failure> failure = reach(); failure && may_pass(*failure)) {
      note_trouble(failure->message);
      return Answer();
    }
    Result<Answer> answer = query_.ask(arguments_, finder_);
    if (!answer && !ever_answered_) return answer;
    if (!answer) {
      note_trouble(answer.error().message);
      return Answer();
    }
    const auto answered = [](const client::RegionStatus& status) { return !status.failure; };
    const auto hopeless = [](const client::RegionStatus& status) { return !may_pass(*status.failure); };
    answered_ = std::ranges::any_of(answer->regions, answered);
    ever_answered_ = ever_answered_ || answered_;
    if (!ever_answered_ && answer->records.empty() && std::ranges::all_of(answer->regions, hopeless)) {
      return fail("no region answered\n  {}", join(describe_failures(answer->regions), "\n  "));
    }
    std::vector<client::RegionStatus> gaps = answer->regions;
    std::erase_if(gaps, [](const client::RegionStatus& status) { return !status.is_gap(); });
    note_trouble(join(describe_failures(gaps), "\n  "));
    return answer;
  }

  // What a query must learn before it can ask any region. The client remembers it.
  std::optional<Failure> reach() const {
    if (finder_.regions.empty()) {
      const auto regions = finder_.client.regions();
      return regions ? std::nullopt : std::optional(regions.error());
    }
    const auto known = finder_.client.is_berth_server();
    return known ? std::nullopt : std::optional(known.error());
  }

  void note_trouble(const std::string& trouble) {
    // The same trouble comes with other timings each time.
    const auto gist = [](std::string text) {
      std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
      return text;
    };
    if (gist(std::exchange(trouble_, trouble)) == gist(trouble)) return;
    if (trouble.empty()) return note("Every region answers again.");
    warn("still watching, but could not ask:\n  " + trouble);
  }

  void show(const Json& event, const std::vector<std::string>& lines) const {
    const Format format = output_format(arguments_);
    if (format == Format::json) return print(event.compact() + "\n");
    if (format == Format::yaml) return print("---\n" + to_yaml(event));
    for (const std::string& line : lines) {
      const auto colon = line.find(": ");
      print(format == Format::csv ? csv_line({event["time"], line.substr(0, colon), line.substr(colon + 2)})
                                  : fmt::format("{}  {}\n", event["time"].text(), printable(line)));
    }
  }

  std::string message(std::vector<std::string> lines) const {
    if (const std::size_t all = lines.size(); all > kLinesInMessage) {
      lines.resize(kLinesInMessage);
      lines.push_back(fmt::format("and {} more", all - kLinesInMessage));
    }
    return fmt::format("berth watch {}\n{}", query_.name, join(lines, "\n"));
  }

  const Arguments& arguments_;
  Query query_;
  Finder finder_;
  Notifier notifier_;
  ChangeTracker tracker_;
  bool ever_answered_ = false;
  bool answered_ = false;  // the last time, by any region
  std::string trouble_;    // why the others did not
};

Result<Exit> watch(const Arguments& arguments, const Query& query) {
  const std::chrono::milliseconds interval = BERTH_TRY(read_interval(arguments, "--interval"));
  const Clock::time_point until = arguments.has("--max-wait")
                                      ? Clock::now() + BERTH_TRY(read_interval(arguments, "--max-wait"))
                                      : Clock::time_point::max();
  Notifier notifier = BERTH_TRY(Notifier::from(arguments));
  Watch watch(arguments, query, BERTH_TRY(open_finder(arguments)), std::move(notifier));
  if (output_format(arguments) == Format::csv) print("time,change,detail\n");
  do {
    const Clock::time_point next = Clock::now() + interval;
    if (const std::optional<Exit> status = BERTH_TRY(watch.poll())) return *status;
    show_progress(fmt::format("Watching. Last asked at {}.", format_time(os::wall_time())));
    std::this_thread::sleep_until(std::min(next, until));
  } while (Clock::now() < until);
  return watch.give_up();
}

Result<Exit> watch_capacity(const Arguments& arguments) {
  Query query{"capacity", ask_capacity, {reservation_identity, reservation_label, equal}};
  if (arguments.has("--unused-for")) {
    query.alarm.emplace(query.kind, BERTH_TRY(read_interval(arguments, "--unused-for")));
  }
  return watch(arguments, query);
}

Result<Exit> watch_search(const Arguments& arguments) {
  return watch(arguments, {"search", ask_search, {type_identity, type_label, equal}});
}

Result<Exit> watch_blocks(const Arguments& arguments) {
  return watch(arguments,
               {"capacity-blocks", ask_block_search, {offering_identity, offering_label, same_offering}});
}

Options watching(Options query) {
  std::erase_if(query, [](const Option& option) { return option.name == "--strict"; });
  return Options{{.name = "--interval",
                  .value = "DURATION",
                  .help = "How often to ask",
                  .fallback = "1m",
                  .alias = "--poll"},
                 {.name = "--until-found", .help = "Stop as soon as anything matches"},
                 {.name = "--max-wait", .value = "DURATION", .help = "Stop after this long"}} +
         notify_options() + query;
}

}  // namespace

Commands watch_commands() {
  return {
      {.name = "watch",
       .summary = "Repeat a query, and report what changes",
       .description = "Prints what is there at the start, and then only changes. --exec and --webhook hear "
                      "of changes, and "
                      "of whatever ends --until-found. A region that cannot be asked has not changed.",
       .section = Section::find,
       .examples =
           {{"Wait for a block of 16",
             "berth watch capacity-blocks --instance-type p5.48xlarge --count 16 --days 7 --until-found"}}},
      {.name = "watch capacity",
       .summary = "Watch your reservations",
       .section = Section::find,
       .options = watching(Options{{.name = "--unused-for",
                                    .value = "DURATION",
                                    .help = "Report what stays active for this long with nothing running"}} +
                           capacity_options()),
       .examples =
           {{"Run a script when four nodes are free",
             "berth watch capacity --gpu-only --min-capacity 4 --until-found --exec ./start-training"},
            {"Hear when a block starts, and if nobody uses it",
             "berth watch capacity --blocks --unused-for 15m --webhook \"$SLACK_URL\""}},
       .run = watch_capacity},
      {.name = "watch search",
       .summary = "Watch where instance types are sold",
       .section = Section::find,
       .positionals = {search_pattern()},
       .options = watching(search_options()),
       .examples = {{"Hear when P6 reaches a new zone", "berth watch search 'p6.*' --interval 6h"}},
       .run = watch_search},
      {.name = "watch capacity-blocks",
       .summary = "Watch the blocks on sale",
       .section = Section::find,
       .options = watching(block_search_options()),
       .examples =
           {{"Tell Slack when a block appears",
             "berth watch capacity-blocks --instance-type p5.48xlarge --days 7 --webhook \"$SLACK_URL\""}},
       .run = watch_blocks},
  };
}

}  // namespace berth::cli
