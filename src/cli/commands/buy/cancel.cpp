#include "api/bookings.h"
#include "base/core/gpu_hours.h"
#include "base/core/text.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/bookings.h"
#include "cli/shared/finder.h"
#include "cli/shared/ids.h"
#include "cli/shared/wait_list.h"

namespace berth::cli {
namespace {

using client::CancellationQuote;
using client::Caveat;
using client::Reservation;

constexpr const char* kWhereCancelledShow = "berth capacity --active-only=false";

Exit show_state(const Arguments& arguments, const std::string& id, std::string_view state) {
  return show(arguments, json::Object{{"reservation_id", id}, {"state", state}});
}

Result<Exit> cancel_pod_reservation(const Arguments& arguments, const client::Client& client,
                                    const std::string& id) {
  const client::ApiClient server(client);
  const api::Reservation pods = BERTH_TRY(server.call(api::kGetReservation, {}, {id}));
  if (const std::string_view state = api::name_of(pods.state); client::is_over(client::phase_of(state))) {
    note(fmt::format("{} is {} already.", id, state));
    return show_state(arguments, id, state);
  }
  note(describe_pod_cancellation(pods));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Cancel it?"));
  const auto done = server.call(api::kCancelReservation, {.dry_run = arguments.flag("--dry-run")}, {id});
  if (!done) return report_failure(done.error(), "berth pods list");
  if (!*done) return report_dry_run(arguments, {{"reservation_id", id}}, Checked::everything);
  return show_state(arguments, id, api::name_of((*done)->state));
}

Result<> show_refund(const Arguments& arguments, const api::Reservation& block,
                     const api::CancellationQuote& quote, const FleetClock& clock) {
  const char* work_ends = block.associations.empty()
                              ? " Its machines get two minutes' notice, and are terminated."
                              : " What runs on its nodes is ended within two minutes.";
  for (const api::CancelledDate& date : quote.dates) {
    note(fmt::format("This {} {}, {}.{}", date.start > clock.now ? "cancels" : "gives back the rest of",
                     date.reservation_id, describe_span(clock.zone, date.start, date.end),
                     date.used > 0 ? work_ends : ""));
  }
  const Money refund = quote.refund.amount();
  const Money forfeit = quote.forfeit.amount();
  if (block.rate == Money() && refund == Money() && forfeit == Money()) {
    const Duration left = block.end.value_or(block.start) - std::max(block.start, clock.now);
    if (!arguments.flag("--series"))
      note(fmt::format("That frees {}.", describe_gpu_hours(block.gpus * left.count())));
    return {};
  }
  note(fmt::format("Refund: {}.", dollars(refund)));
  if (forfeit > Money())
    note(fmt::format("{} of what you paid for the time to come is not refunded.", dollars(forfeit)));
  if (!arguments.has("--max-cost") || forfeit <= BERTH_TRY(arguments.money("--max-cost"))) return {};
  return fail("not cancelled: you would lose more than --max-cost");
}

Result<Exit> cancel_block(const Arguments& arguments, const client::Client& client, const std::string& id) {
  const client::ApiClient server(client);
  std::optional<api::Reservation> block;
  if (BERTH_TRY(capabilities_of(client)).has_json_api)
    block = BERTH_TRY(server.call(api::kGetReservation, {}, {id}));
  if (!block || !block->change_terms)
    return fail("{} is a Capacity Block, which cannot be cancelled or refunded", id);
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  const bool series = arguments.flag("--series");
  if (const std::string_view state = api::name_of(block->state);
      !series && client::is_over(client::phase_of(state))) {
    note(fmt::format("{} is {} already.", id, state));
    return show_bookings(arguments, clock.zone, {*block});
  }
  const api::CancellationQuote quote = BERTH_TRY(server.call(api::kQuoteCancellation, {series}, {id}));
  BERTH_TRY(show_refund(arguments, *block, quote, clock));
  if (block->series_id && !series) note("The other dates of its series stay. --series cancels them too.");
  BERTH_TRY(confirm_unless_dry_run(arguments, quote.dates.size() > 1 ? "Cancel them?" : "Cancel it?"));

  api::Cancellation request{.dry_run = arguments.flag("--dry-run"), .series = series};
  // The refund for a block that has begun shrinks by the second. Any other changes only at a deadline.
  Money steady_refund;
  for (const api::CancelledDate& date : quote.dates) {
    if (date.start > clock.now) steady_refund += date.refund;
  }
  request.min_refund = steady_refund;
  const auto done = server.call(api::kCancelReservation, request, {id});
  if (!done) return report_failure(done.error(), "berth ls");
  std::vector<api::Reservation> blocks;
  json::Array plans;
  for (const api::CancelledDate& date : quote.dates) {
    const auto seen = *done && date.reservation_id == id
                          ? client::Outcome<api::Reservation>(**done)
                          : server.call(api::kGetReservation, {}, {date.reservation_id});
    if (!seen) return fail("{}{}", *done ? "it was cancelled, but then: " : "", seen.error().message);
    blocks.push_back(*seen);
    plans.push_back(booking_json(*seen));
  }
  return *done ? show_bookings(arguments, clock.zone, blocks) : show_rehearsal(arguments, plans);
}

Result<Exit> cancel_request(const Arguments& arguments, const client::Client& client,
                            const api::WaitingRequest& request) {
  if (arguments.flag("--series")) return fail("{} is not a block, so it has no series", request.id);
  if (request.state == api::WaitState::waiting &&
      request.account_id != BERTH_TRY(viewpoint_of(client)).account_id) {
    return fail(
        "{} is another account's request. The operator can take it off the wait list with `berth admin "
        "cancel {}`",
        request.id, request.id);
  }
  return leave_wait_list(arguments, client::ApiClient(client), request);
}

// Shows what the quote costs, and holds that to --max-cost. AWS quotes hours, so the dollars are ours.
Result<> show_charge(const Arguments& arguments, providers::Provider& provider,
                     const Reservation& reservation, const CancellationQuote& quote) {
  const Result<Money> rate =
      provider.hourly_rate(reservation.instance_type, reservation.region, reservation.zone);
  const std::int64_t instance_hours = std::int64_t{quote.instances} * quote.charged_hours;
  const bool is_linux = reservation.platform == client::kLinux;
  const Money charge = rate.value_or(Money()).scaled(instance_hours, 1);
  const std::string amount = !rate ? "at a price that is unknown (" + rate.error().message + ")"
                                   : fmt::format("{} at the on-demand rate{}", dollars(charge),
                                                 is_linux ? "" : ", and more for the operating system");
  note(instance_hours == 0
           ? "Charge for cancelling: none."
           : fmt::format("Charge for cancelling: {} for {}{}, {}.", count_of(quote.instances, "instance"),
                         count_of(quote.charged_hours, "hour"),
                         quote.charge_end ? " until " + format_time(*quote.charge_end) : "", amount));
  if (!arguments.has("--max-cost") || instance_hours == 0) return {};
  const Money limit = BERTH_TRY(arguments.money("--max-cost"));
  if (rate && is_linux && charge <= limit) return {};
  return fail("not cancelled: the charge is not known to be within --max-cost {}", dollars(limit));
}

void show_consequences(const Reservation& reservation, const client::Usability& use, bool reclaims_nodes) {
  note(fmt::format("{} {} {} x {} in {}. Capacity that you give up may not come back.", reservation.id,
                   client::is_coming(use.phase) ? "is for" : "holds", reservation.size,
                   reservation.instance_type, reservation.zone));
  note_caveats(reservation.id, use.caveats);
  if (reservation.used == 0) return;
  note(fmt::format(
      "Cancelling does not stop the {} in it, or their bill.{}", count_of(reservation.used, "instance"),
      reclaims_nodes ? " Where their nodes are sold to others, they become interruptible." : ""));
}

Result<Exit> cancel(const Arguments& arguments) {
  const std::string id = arguments.text("RESERVATION");
  BERTH_TRY(
      check_reservation_id(id, {.for_subscription = "It cannot be cancelled, and ends with its term. "
                                                    "The operator can end it with `berth admin cancel`."}));
  if (arguments.has("--max-cost")) BERTH_TRY(arguments.money("--max-cost"));
  const client::Client client = BERTH_TRY(open_client(arguments));
  const bool series = arguments.flag("--series");
  // The wait list comes first, so that a request which is filled meanwhile is still found.
  if (!names_pod_reservation(id) && BERTH_TRY(capabilities_of(client)).has_json_api) {
    if (const auto request = BERTH_TRY(find_request(client::ApiClient(client), id)))
      return cancel_request(arguments, client, *request);
  }
  if (arguments.flag("--if-waiting"))
    return fail(
        "{} is not on the wait list, so nothing was cancelled. `berth ls` shows whether it was booked", id);
  if (names_pod_reservation(id) && !series) return cancel_pod_reservation(arguments, client, id);
  if (names_pod_reservation(id)) return fail("{} is not a block, so it has no series", id);
  const Reservation reservation = BERTH_TRY(locate_reservation(arguments, client, id));
  if (reservation.is_block) return cancel_block(arguments, client, id);
  if (series) return fail("{} is not a block, so it has no series", id);
  const client::Viewpoint viewpoint = BERTH_TRY(viewpoint_of(client));
  const client::Usability use = client::usability_of(reservation, viewpoint);
  if (client::is_over(use.phase)) {
    note(fmt::format("{} is {} already.", id, reservation.state));
    return show(arguments, reservation_json(reservation));
  }
  if (use.has(Caveat::Kind::shared))
    return fail("{} belongs to account {}, which alone can cancel it", id, reservation.owner_id);
  const auto provider = BERTH_TRY(providers::open(client));
  show_consequences(reservation, use, provider->capabilities().reclaims_nodes);

  // AWS wants a quote for whatever it has scheduled, whether or not it shows the commitment yet.
  const client::Region region = client.in(reservation.region);
  std::optional<CancellationQuote> quote;
  if (provider->capabilities().has_commitments &&
      (use.has(Caveat::Kind::committed) || use.phase == client::Phase::scheduled)) {
    quote = BERTH_TRY(region.cancellation_quote(id));
    BERTH_TRY(show_charge(arguments, *provider, reservation, *quote));
  }
  BERTH_TRY(confirm_unless_dry_run(arguments, "Cancel it?"));

  const bool dry_run = arguments.flag("--dry-run");
  const client::Outcome<> done =
      quote ? region.cancel_with_quote(*quote, dry_run) : region.cancel_reservation(id, dry_run);
  if (!done) return report_failure(done.error(), kWhereCancelledShow);
  if (dry_run) return report_dry_run(arguments, reservation_json(reservation), Checked::permission);
  using enum client::ReservationState;
  const bool winds_down = quote && quote->instances > 0 && quote->charged_hours > 0;
  return show_state(arguments, id, to_string(winds_down ? cancelling : cancelled));
}

}  // namespace

Commands cancel_commands() {
  return {{
      .name = "cancel",
      .summary = "Cancel a booking, or give back the rest of it",
      .description = "Takes a capacity reservation, a pod reservation, a request on the wait list, or a "
                     "block whose operator allows it. Shows the refund or the charge, and asks first. AWS "
                     "charges for cancelling a future-dated reservation before its commitment is over.",
      .positionals = {{.name = "RESERVATION", .help = "Its id, in any region"}},
      .options =
          Options{
              {.name = "--series", .help = "Cancel every date of a repeating booking that has not ended"},
              {.name = "--if-waiting", .help = "Only take it off the wait list; fail if it has been booked"},
              {.name = "--max-cost",
               .value = "USD",
               .help = "Refuse if the charge, or what is not refunded, is higher or unknown"}} +
          acting_options(),
      .examples = {{"Stop paying for it", "berth cancel cr-0123456789abcdef0"}},
      .run = cancel,
  }};
}

}  // namespace berth::cli
