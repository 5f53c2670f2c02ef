#include "cli/shared/wait_list.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "api/market.h"
#include "api/session.h"
#include "base/core/text.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/bookings.h"
#include "cli/shared/clusters.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

bool is_unknown(const client::Failure& failure) {
  return failure.code == "UnknownRoute" || failure.code == "NotFound";
}

api::WaitQuery wait_query_for(const api::BookingQuery& booking) {
  return {.gpus = booking.gpus,
          .accelerator = booking.accelerator,
          .instance_type = booking.instance_type,
          .count = booking.count,
          .region = booking.region,
          .zone = booking.zone,
          .start = booking.start,
          .seconds = booking.seconds,
          .cluster = booking.cluster};
}

// Of a request, or of its quote.
template <typename Wish>
json::Object wish_json(const Wish& wish) {
  const api::WaitChoice& first = wish.choices.at(0);
  return {{"instance_type", first.instance_type},
          {"start_date", format_time(wish.start)},
          {"end_date", format_time(wish.start + Duration(wish.seconds))},
          {"instance_count", first.count},
          {"gpus", wish.gpus},
          {"availability_zone", first.zone},
          {"start_by", format_time(wish.start_by)},
          {"highest_total", json::encode(wish.highest_total)},
          {"place", json::encode(wish.place)}};
}

json::Object plan_json(const api::WaitQuote& quote) {
  json::Object plan = wish_json(quote);
  plan["fee"] = nullptr;
  if (const std::optional<api::WaitBooking>& block = quote.booked) {
    plan["instance_type"] = block->instance_type;
    plan["start_date"] = format_time(block->start);
    plan["end_date"] = format_time(block->end);
    plan["instance_count"] = block->count;
    plan["availability_zone"] = block->zone;
    plan["fee"] = json::encode(block->fee);
  }
  return plan;
}

template <typename Wish>
std::string window_of(const FleetClock& clock, const Wish& wish) {
  const Duration length(wish.seconds);
  if (wish.start == wish.start_by) return describe_span(clock.zone, wish.start, wish.start + length);
  const std::string from =
      wish.start > clock.now + kMinute ? "between " + describe_time(clock.zone, wish.start) + " and" : "by";
  return fmt::format("{}, starting {} {}", format_duration(length), from,
                     describe_time(clock.zone, wish.start_by));
}

std::string describe_choices(const std::vector<api::WaitChoice>& choices) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (const api::WaitChoice& it : std::span(choices).first(std::min(choices.size(), kMostNamed)))
    names.push_back(fmt::format("{} x {} in {}", it.count, it.instance_type, it.zone));
  if (choices.size() > kMostNamed) names.push_back(count_of(std::ssize(choices) - kMostNamed, "other"));
  return printable(join(names, " or "));
}

// Its start is not known yet, so a deadline can only be given from that.
std::string describe_later_terms(const api::Catalog& catalog, const FleetClock& clock, Money fee) {
  std::optional<api::ChangeTerms> terms;
  if (refunds_blocks(catalog)) terms.emplace().refund_percent = catalog.give_back_refund_percent;
  if (!catalog.free_cancellation_seconds || fee == Money()) return describe_change_terms(terms, clock, fee);
  const Duration notice(*catalog.free_cancellation_seconds);
  return fmt::format(
      "Once it is booked, you can change or cancel it for free until {}its start. Time that you give back "
      "later is {}. If it is booked at the last moment, there is no free period.",
      notice > Duration() ? format_duration(notice) + " before " : "", describe_refund(terms.value()));
}

void describe_wait(const api::WaitQuote& quote) {
  note(
      fmt::format("It would be number {} in line. It is booked as soon as it fits, which may be now, without "
                  "asking again.",
                  quote.place.value_or(1)));
  note(fmt::format("Cost: {}{}, when it is booked. Until then you can leave the list for free.",
                   quote.highest_total > Money() ? "at most " : "",
                   describe_price(quote.highest_total, quote.gpus * quote.seconds)));
}

void describe_booking_at_once(const FleetClock& clock, const api::WaitQuote& quote,
                              const api::WaitBooking& block) {
  note(fmt::format("It would not wait. It would be booked at once, as {}:\n  {}",
                   describe_choices({{block.instance_type, block.zone, block.count}}),
                   describe_span(clock.zone, block.start, block.end)));
  if (block.start > quote.start + kHour) {
    note(
        "That is the first start with room, and it would not move if an earlier one came free. To wait for "
        "an earlier one instead, give the latest start that will do with --start-by.");
  }
  note(fmt::format("Cost: {}.", describe_price(block.fee, quote.gpus * (block.end - block.start).count())));
  note("If someone takes that time before you answer, you get the next free time, or wait for one.");
  if (quote.highest_total > block.fee) {
    note(fmt::format("Another time may cost more, up to {}. --max-cost sets a lower limit.",
                     dollars(quote.highest_total)));
  }
}

// Each request is filled by itself, so whoever joins twice may pay twice.
Result<> warn_of_twins(const client::ApiClient& server, const api::WaitQuote& quote) {
  const auto is_same = [](const api::WaitChoice& one, const api::WaitChoice& other) {
    return std::tie(one.instance_type, one.zone, one.count) ==
           std::tie(other.instance_type, other.zone, other.count);
  };
  for (const api::WaitingRequest& it : BERTH_TRY(waiting_requests(server))) {
    if (it.seconds != quote.seconds || it.start > quote.start_by || quote.start > it.start_by ||
        !std::ranges::equal(it.choices, quote.choices, is_same) ||
        it.user != BERTH_TRY(server.call(api::kWhoami)).user)
      continue;
    warn(fmt::format("{} already waits for the same. This would be another request, and both may be booked",
                     printable(it.id)));
  }
  return {};
}

Result<> describe_joining(const Arguments& arguments, const api::WaitQuery& asked,
                          const api::WaitQuote& quote) {
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  const api::Catalog catalog = BERTH_TRY(catalog_of(arguments));
  const std::string gpus = quote.gpus == 0 ? "" : count_of(quote.gpus, "GPU") + ", as ";
  note(fmt::format("{}{}:\n  {}", gpus, describe_choices(quote.choices), window_of(clock, quote)));
  note_extra_gpus(asked.gpus, quote.gpus, asked.cluster.has_value());
  if (quote.booked) {
    describe_booking_at_once(clock, quote, *quote.booked);
  } else {
    describe_wait(quote);
  }
  note(describe_later_terms(catalog, clock, quote.highest_total));
  if (catalog.terminate_before_seconds > 0)
    note(fmt::format("{} ended {} before the end.", asked.cluster ? "Its work is" : "Machines are",
                     format_duration(Duration(catalog.terminate_before_seconds))));
  return note_idle_terms(arguments, api::Form::blocks);
}

Exit show_request(const Arguments& arguments, const FleetClock& clock, const api::WaitingRequest& request) {
  json::Object row = request_json(request);
  if (output_format(arguments) != Format::table) return show(arguments, json::Array{std::move(row)});
  row["when"] = window_of(clock, request);
  return show(
      arguments, json::Array{std::move(row)},
      {.table = {{"reservation_id", "ID"}, {"state"}, {"instance_type", "TYPE"}, {"gpus"}, {"when"}}});
}

Exit show_joined(const Arguments& arguments, const client::ApiClient& server, const FleetClock& clock,
                 const api::WaitOutcome& outcome) {
  if (const std::optional<api::Reservation>& block = outcome.reservation) {
    const Duration length = block->end.value_or(block->start) - block->start;
    note(fmt::format("There is room already, for {}.",
                     describe_price(block->fee.amount(), block->gpus * length.count())));
    note_next_step(server, *block, clock.zone);
    return show_bookings(arguments, clock.zone, {*block});
  }
  const api::WaitingRequest& request = outcome.request.value();
  note(fmt::format(
      "On the wait list. `berth ls` shows its place, and `berth cancel {} --if-waiting` takes it off.",
      printable(request.id)));
  note_passed_over(request);
  return show_request(arguments, clock, request);
}

}  // namespace

json::Object request_json(const api::WaitingRequest& request) {
  json::Object row{{"reservation_id", request.id}, {"state", api::name_of(request.state)}};
  for (const auto& [key, value] : wish_json(request)) row[key] = value;
  row["series_id"] = nullptr;
  row["passed_over"] = json::encode(request.passed_over);
  return row;
}

std::string describe_window(const FleetClock& clock, const api::WaitingRequest& request) {
  return window_of(clock, request);
}

void note_passed_over(const api::WaitingRequest& request) {
  if (!request.passed_over) return;
  std::string why = "of its " + *request.passed_over;
  if (const auto obstacle = json::parse_name<api::Obstacle>(*request.passed_over)) {
    why = *obstacle == api::Obstacle::price    ? "it would have cost more than its limit"
          : *obstacle == api::Obstacle::quota  ? "a quota did not allow it"
          : *obstacle == api::Obstacle::budget ? "a budget did not allow it"
          : request.cluster                    ? "the account could not buy blocks, or use that cluster"
                                               : "the account could not buy blocks";
  }
  warn(printable(fmt::format("there was room for {}, but {}. It keeps its place", request.id, why)));
}

client::Outcome<std::vector<api::WaitingRequest>> waiting_requests(const client::ApiClient& server) {
  auto requests = server.list(api::kListWaitingRequests);
  if (!requests && is_unknown(requests.error())) return std::vector<api::WaitingRequest>();
  return requests;
}

client::Outcome<std::optional<api::WaitingRequest>> find_request(const client::ApiClient& server,
                                                                 const std::string& id) {
  const auto outcome = server.call(api::kGetWaitOutcome, {}, {id});
  if (!outcome && is_unknown(outcome.error())) return std::optional<api::WaitingRequest>();
  return BERTH_TRY(outcome).request;
}

void suggest_waiting(const client::ApiClient& server, const api::BookingQuery& booking) {
  if (booking.every) return;
  const auto quote = server.call(api::kQuoteWait, wait_query_for(booking));
  if (!quote || !quote->place) return;
  note(fmt::format("To wait for room, add --wait-list. You would be number {} in line.", *quote->place));
  note(booking.start ? "You would wait for that exact start. To accept a later one too, add --start-by TIME."
                     : "Add --start-by TIME too, for the latest start that would do.");
}

Result<Exit> join_wait_list(const Arguments& arguments, const client::ApiClient& server,
                            const api::BookingQuery& booking) {
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  api::WaitQuery asked = wait_query_for(booking);
  if (arguments.has("--start-by"))
    asked.start_by = BERTH_TRY(read_deadline(arguments, "--start-by", asked.start));
  if (arguments.has("--max-cost")) asked.max_total = BERTH_TRY(arguments.money("--max-cost"));
  const auto quote = server.call(api::kQuoteWait, asked);
  if (!quote && quote.error().code == "UnknownRoute")
    return fail("this server is too old to have a wait list");
  if (!quote) return report_failure(quote.error(), "berth ls");
  BERTH_TRY(describe_joining(arguments, asked, *quote));
  BERTH_TRY(warn_of_twins(server, *quote));
  if (asked.cluster) BERTH_TRY(warn_if_silent(server, *asked.cluster));
  BERTH_TRY(confirm_unless_dry_run(arguments, quote->booked ? "Book it?" : "Join the wait list?"));

  // The cost that was shown binds the server, however prices move while it waits.
  const auto made = server.call(api::kJoinWaitList, {.gpus = asked.gpus,
                                                     .accelerator = asked.accelerator,
                                                     .instance_type = asked.instance_type,
                                                     .count = asked.count,
                                                     .region = asked.region,
                                                     .zone = asked.zone,
                                                     .start = asked.start,
                                                     .start_by = quote->start_by,
                                                     .seconds = asked.seconds,
                                                     .max_total = quote->highest_total,
                                                     .tags = BERTH_TRY(read_tags(arguments)),
                                                     .dry_run = arguments.flag("--dry-run"),
                                                     .cluster = asked.cluster});
  if (!made) return report_failure(made.error(), "berth ls");
  if (!*made) return show_rehearsal(arguments, json::Array{plan_json(*quote)});
  return show_joined(arguments, server, clock, **made);
}

Result<Exit> leave_wait_list(const Arguments& arguments, const client::ApiClient& server,
                             const api::WaitingRequest& request) {
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  if (request.state != api::WaitState::waiting) {
    note(printable(fmt::format("{} is {} already.{}", request.id, api::name_of(request.state),
                               request.reason ? " " + *request.reason : "")));
    return show_request(arguments, clock, request);
  }
  note(fmt::format("This takes {} off the wait list, where it is number {}. That costs nothing.",
                   printable(request.id), request.place.value_or(1)));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Cancel it?"));
  const auto left = server.call(api::kLeaveWaitList, {arguments.flag("--dry-run")}, {request.id});
  if (!left) return report_failure(left.error(), "berth ls");
  if (!*left) return show_rehearsal(arguments, json::Array{request_json(request)});
  return show_request(arguments, clock, **left);
}

}  // namespace berth::cli
