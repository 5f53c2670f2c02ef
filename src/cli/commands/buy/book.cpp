#include <algorithm>
#include <set>

#include "api/bookings.h"
#include "api/session.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/bookings.h"
#include "cli/shared/clusters.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/prices.h"
#include "cli/shared/shell_word.h"
#include "cli/shared/wait_list.h"

namespace berth::cli {
namespace {

Result<api::BookingQuery> read_booking_shape(const Arguments& arguments) {
  if (arguments.has("--gpus") == arguments.has("--instance-type"))
    return fail("say how many GPUs with --gpus, or else name an --instance-type");
  if (arguments.has("--gpus") && arguments.has("--count")) return fail("--count goes with --instance-type");
  if (!arguments.has("--gpus") && arguments.has("--accelerator"))
    return fail("--accelerator goes with --gpus");
  if (arguments.has("--every") != arguments.has("--until")) return fail("--every and --until go together");
  if (arguments.has("--every") && !arguments.has("--start"))
    return fail("--every needs --start, for the first date");
  if (arguments.has("--every") && arguments.flag("--wait-list"))
    return fail("a series cannot wait: put each date on the wait list by itself");
  if (arguments.has("--start-by") && !arguments.flag("--wait-list"))
    return fail("--start-by goes with --wait-list");
  api::BookingQuery query{.accelerator = arguments.text("--accelerator"),
                          .instance_type = arguments.text("--instance-type"),
                          .region = arguments.text("--region"),
                          .zone = arguments.text("--zone"),
                          .seconds = BERTH_TRY(read_length(arguments)),
                          .cluster = text_if_given(arguments, "--cluster")};
  if (arguments.has("--gpus")) query.gpus.emplace(BERTH_TRY(arguments.integer("--gpus", 1, 1'000'000)));
  if (arguments.has("--count")) query.count.emplace(BERTH_TRY(arguments.integer("--count", 1, 1'000'000)));
  if (const auto every = json::parse_name<api::Repeat>(arguments.text("--every")))
    query.every.emplace(*every);
  return query;
}

// The command that books it, with whatever else the user typed but --yes.
std::string booking_command(const Arguments& arguments, const TimeZone& zone, const api::BookingQuery& asked,
                            const api::BookingAlternative& other) {
  std::string line = "berth book";
  const auto add = [&](std::string_view name, const std::string& value) {
    line += fmt::format(" {} {}", name, shell_word(value));
  };
  if (asked.gpus && other.kind != api::name_of(api::AlternativeKind::scattered)) {
    add("--gpus", std::to_string(std::min(other.gpus, *asked.gpus)));
    if (!asked.accelerator.empty()) add("--accelerator", asked.accelerator);
  } else {
    add("--instance-type", other.instance_type);
    add("--count", std::to_string(other.count));
  }
  add("--start", zone.format(other.start));
  add("--for", arguments.text("--for"));
  for (const char* name : {"--every", "--until", "--region", "--zone", "--cluster", "--tag", "--max-cost"}) {
    for (const std::string& value : arguments.list(name)) add(name, value);
  }
  return line + repeat_connection_options(arguments);
}

Exit report_alternatives(const Arguments& arguments, const client::ApiClient& server, const TimeZone& zone,
                         const api::BookingQuery& asked, const api::BookingQuote& quote) {
  const Exit status = report_misfit(quote.code, quote.reason);
  if (!quote.alternatives.empty()) note("These would fit:");
  for (const api::BookingAlternative& other : quote.alternatives) {
    const Duration length = std::max<std::int64_t>(std::ssize(quote.dates), 1) * (other.end - other.start);
    note(fmt::format("  # {}: {} as {} x {}, {}, {}\n  {}", printable(other.kind),
                     count_of(other.gpus, "GPU"), other.count, printable(other.instance_type),
                     describe_span(zone, other.start, other.end),
                     describe_price(other.total.amount(), other.gpus * length.count()),
                     printable(booking_command(arguments, zone, asked, other))));
  }
  if (status == Exit::not_obtained) suggest_waiting(server, asked);
  return status;
}

// Why the times are not simply those that were asked for.
void note_rounding(const Result<api::Catalog>& catalog, const api::BookingQuery& asked,
                   const api::BookingDate& first) {
  if (!catalog) return;
  const Duration extra = first.end - first.start - Duration(asked.seconds);
  if (Duration(catalog->block_step_seconds) != kHour) {
    note(fmt::format("This server sells whole days, which begin and end at {} UTC.",
                     format_time(first.end).substr(11, 5)));
  } else if (extra > Duration()) {
    note(fmt::format(
        "The end is rounded up to the hour, and the cost includes the extra {}.",
        format_duration(extra < kMinute ? extra
                                        : Duration(std::chrono::floor<std::chrono::minutes>(extra)))));
  }
}

// Cancelling is free up to and including `free_until`. Only a sandbox's clock stays at that instant.
std::string describe_quoted_terms(const client::ApiClient& server, const api::BookingQuote& quote,
                                  const FleetClock& clock) {
  const std::optional<api::ChangeTerms>& terms = quote.change_terms;
  if (terms && terms->free_until == clock.now && quote.total.amount() != Money()) {
    if (const auto caller = server.call(api::kWhoami); caller && caller->sandbox) {
      return fmt::format(
          "You can change or cancel it for free until the sandbox's clock moves. Time that you give back "
          "later is {}.",
          describe_refund(*terms));
    }
  }
  return describe_change_terms(terms, clock, quote.total.amount());
}

void describe_booking(const Arguments& arguments, const api::BookingQuery& asked,
                      const api::BookingQuote& quote, const FleetClock& clock) {
  const std::string gpus =
      quote.gpus == 0 ? "" : fmt::format("{} ({}), as ", count_of(quote.gpus, "GPU"), quote.accelerator);
  note(fmt::format("{}{} x {} in {}:", gpus, quote.count, quote.instance_type, quote.zone));
  for (const api::BookingDate& date : quote.dates)
    note("  " + describe_span(clock.zone, date.start, date.end));
  const api::BookingDate& first = quote.dates.front();
  if (!asked.start && first.start > clock.now + kMinute)
    note("That is the soonest for which GPUs are free and your limits allow.");
  note_rounding(catalog_of(arguments), asked, first);
  note_extra_gpus(asked.gpus, quote.gpus, asked.cluster.has_value());
  if (first.terminate_at < first.end)
    note(fmt::format("{} ended {} before the end.", asked.cluster ? "Its work is" : "Machines are",
                     format_duration(first.end - first.terminate_at)));
  Duration length{};
  for (const api::BookingDate& date : quote.dates) length += date.end - date.start;
  note(fmt::format("Cost: {}{}.", describe_price(quote.total.amount(), quote.gpus * length.count()),
                   asked.every ? " for " + count_of(std::ssize(quote.dates), "date") : ""));
  if (asked.every) note("Each date is a booking of its own, with terms like those of the first.");
}

json::Array planned_dates(const api::BookingQuote& quote) {
  json::Array plans;
  for (const api::BookingDate& date : quote.dates) {
    plans.push_back(json::Object{{"instance_type", quote.instance_type},
                                 {"start_date", format_time(date.start)},
                                 {"end_date", format_time(date.end)},
                                 {"instance_count", quote.count},
                                 {"gpus", quote.gpus},
                                 {"availability_zone", quote.zone},
                                 {"fee", json::encode(date.fee)}});
  }
  return plans;
}

// Left to itself the server starts on a whole hour, but whoever names no time would rather begin at once.
client::Outcome<api::BookingQuote> best_quote(const client::ApiClient& server, const api::BookingQuery& asked,
                                              Time now) {
  if (!asked.start) {
    api::BookingQuery at_once = asked;
    at_once.start = now;
    auto quote = server.call(api::kQuoteBooking, at_once);
    if (quote ? quote->fits : quote.error().kind != client::Failure::Kind::refused) return quote;
  }
  return server.call(api::kQuoteBooking, asked);
}

// What this server sells, a line each, if the length or the type that was asked for is not among it.
std::vector<std::string> describe_what_is_sold(const api::Catalog& catalog, const api::BookingQuery& asked) {
  std::vector<std::string> lines;
  if (const std::int64_t step = catalog.block_step_seconds; step > 0 && asked.seconds % step != 0) {
    const bool hourly = Duration(step) == kHour;
    lines.push_back(fmt::format("This server sells whole {}: try --for {}{}.", hourly ? "hours" : "days",
                                asked.seconds / step + 1, hourly ? "h" : "d"));
  }
  std::set<std::string> types;
  for (const api::Pool& pool : catalog.pools) {
    if (std::ranges::count(pool.sells, api::Form::blocks) > 0) types.insert(pool.instance_type);
  }
  if (!asked.instance_type.empty() && !types.empty() && !types.contains(asked.instance_type)) {
    lines.push_back(printable(fmt::format("You can book {}. `berth search` describes them.",
                                          join({types.begin(), types.end()}, ", "))));
  }
  return lines;
}

// Follows a refusal with those lines.
Result<Exit> with_advice(const Arguments& arguments, const api::BookingQuery& asked, Result<Exit> outcome) {
  if (outcome && *outcome == Exit::done) return outcome;
  const Result<api::Catalog>& catalog = catalog_of(arguments);
  if (!catalog) return outcome;
  for (const std::string& line : describe_what_is_sold(*catalog, asked)) {
    if (outcome) {
      note(line);
    } else {
      outcome.error().message += "\n" + line;
    }
  }
  return outcome;
}

Result<Exit> book(const Arguments& arguments) {
  api::BookingQuery asked = BERTH_TRY(read_booking_shape(arguments));
  const client::Tags tags = BERTH_TRY(read_tags(arguments));
  if (arguments.has("--max-cost")) BERTH_TRY(arguments.money("--max-cost"));
  const client::ApiClient server(BERTH_TRY(open_berth_server(
      arguments,
      "AWS sells whole instances by the day: find a block with `berth capacity-blocks`, and take it "
      "with `berth buy`. `berth reserve` holds instances from now.")));
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  if (arguments.has("--start")) asked.start = BERTH_TRY(read_block_start(arguments, server));
  if (arguments.has("--until")) asked.until = BERTH_TRY(read_deadline(arguments, "--until")) + kSecond;
  if (arguments.flag("--wait-list"))
    return with_advice(arguments, asked, join_wait_list(arguments, server, asked));

  const auto quote = best_quote(server, asked, clock.now);
  if (!quote) return with_advice(arguments, asked, report_failure(quote.error(), "berth ls"));
  if (!quote->fits || quote->dates.empty())
    return report_alternatives(arguments, server, clock.zone, asked, *quote);
  describe_booking(arguments, asked, *quote, clock);
  note(describe_quoted_terms(server, *quote, clock));
  BERTH_TRY(note_idle_terms(arguments, api::Form::blocks));
  const Money total = quote->total.amount();
  BERTH_TRY(check_max_cost(arguments, total, dollars(total)));
  if (asked.cluster) BERTH_TRY(warn_if_silent(server, *asked.cluster));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Book it?"));

  // It names what was shown, so that the server cannot pick something else meanwhile.
  const auto made = server.call(api::kBook, {.instance_type = quote->instance_type,
                                             .count = quote->count,
                                             .zone = quote->zone,
                                             .start = quote->dates.front().start,
                                             .seconds = asked.seconds,
                                             .every = asked.every,
                                             .until = asked.until,
                                             .max_total = total,
                                             .tags = tags,
                                             .dry_run = arguments.flag("--dry-run"),
                                             .cluster = asked.cluster});
  if (!made && made.error().no_capacity()) {
    const auto again = server.call(api::kQuoteBooking, asked);
    if (again && !again->fits) return report_alternatives(arguments, server, clock.zone, asked, *again);
  }
  if (!made) return report_failure(made.error(), "berth ls");
  if (!*made) return show_rehearsal(arguments, planned_dates(*quote));
  const std::vector<api::Reservation>& blocks = (*made)->reservations;
  if (!blocks.empty()) note_next_step(server, blocks.front(), clock.zone);
  return show_bookings(arguments, clock.zone, blocks);
}

}  // namespace

Commands book_commands() {
  Option length = length_option("How long, such as 4h or 2d");
  length.required = true;
  const Options options{
      {.name = "--gpus", .value = "N", .help = "How many GPUs, at least"},
      {.name = "--accelerator", .value = "MODEL", .help = "Only this model, such as H100"},
      {.name = "--start",
       .value = "TIME",
       .help = "Such as \"tomorrow 14:00\", in the fleet's time zone; by default now, or else the soonest "
               "that fits"},
      length,
      {.name = "--every",
       .value = "PERIOD",
       .help = "Repeat it at the same local time",
       .choices = "day|week"},
      {.name = "--until", .value = "DATE", .help = "The last day on which a repeat may start"},
      {.name = "--instance-type", .value = "TYPE", .help = "This very type, in place of --gpus"},
      {.name = "--count", .value = "N", .help = "How many instances of that type"},
      {.name = "--zone", .value = "ZONE", .help = "Only this zone"},
      {.name = "--cluster",
       .value = "CLUSTER",
       .help = "Book whole nodes, and hand them to this Slurm or Kubernetes cluster"},
      {.name = "--wait-list", .help = "If it does not fit, wait in line, and be booked as soon as it does"},
      {.name = "--start-by",
       .value = "TIME",
       .help = "With --wait-list, the latest start that will do; by default --start, or else twice the "
               "booking horizon away"},
      tag_option(),
      max_cost_option()};
  return {{
      .name = "book",
      .summary = "Book a number of GPUs for some hours or days on a Berth server",
      .description =
          "Books by the hour where the server sells hours. Picks the instance type, shows the cost and the "
          "terms, and asks. A repeating booking is made in full or not at all. "
          "If it does not fit, it names what would and exits with status 4. With --wait-list it joins the "
          "wait list instead, and exits with status 0, unless it could never fit.",
      .options = options + acting_options(),
      .examples = {{"Two GPUs for an afternoon", "berth book --gpus 2 --start \"tomorrow 14:00\" --for 4h"},
                   {"A class, every Tuesday of a term",
                    "berth book --gpus 30 --start \"tue 10:00\" --for 2h --every week --until 2027-02-23"},
                   {"Two nodes of a Slurm cluster",
                    "berth book --gpus 16 --start \"tomorrow 9:00\" --for 8h --cluster hpc"},
                   {"Eight GPUs as soon as they come free this week",
                    "berth book --gpus 8 --for 4h --wait-list --start-by fri"}},
      .run = book,
  }};
}

}  // namespace berth::cli
