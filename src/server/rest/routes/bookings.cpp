// Bookings by GPUs and by the hour, changes to them, and the quotes for both.

#include "api/bookings.h"
#include "ledger/compute/tenure.h"
#include "ledger/products/block/block_sale.h"
#include "ledger/products/block/quotes.h"
#include "server/rest/context.h"
#include "server/rest/lookup.h"
#include "server/rest/reservation_view.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

template <typename Request>
ApiResult<ledger::BookBlocks> booking_of(const Exchange& exchange, const Request& request) {
  ledger::BookBlocks booking = BERTH_TRY(one_booking_of(exchange, request));
  if (request.every.has_value() != request.until.has_value())
    return invalid("Give every and until together.");
  booking.until = request.until.value_or(Time{});
  if (request.every) booking.every_days = *request.every == api::Repeat::week ? 7 : 1;
  return booking;
}

template <typename Request>
ledger::ChangeBlock block_change_of(const Exchange& exchange, const Request& request) {
  ledger::ChangeBlock command{exchange.caller(), exchange.in.path("id"), request.start};
  if (request.seconds) command.length = Duration(*request.seconds);
  command.gpus = request.gpus;
  return command;
}

template <typename Quote>
void add_verdict(Quote& seen, const std::optional<ledger::Refusal>& refusal) {
  seen.fits = !refusal;
  if (!refusal) return;
  seen.code = std::string(ledger::name_of(refusal->code));
  seen.reason = refusal->message;
}

api::BookingAlternative view_alternative(const ledger::Alternative& alternative) {
  const ledger::Choice& choice = alternative.plan.choice;
  const Span first = alternative.plan.dates.front().span;
  static_assert(static_cast<int>(api::AlternativeKind::smaller) ==
                static_cast<int>(ledger::Alternative::Kind::smaller));
  return {.kind = std::string(json::name_of(static_cast<api::AlternativeKind>(alternative.kind))),
          .instance_type = choice.pool->type->name,
          .zone = choice.pool->zone,
          .count = choice.count,
          .gpus = choice.gpus(),
          .start = first.start,
          .end = first.end,
          .total = alternative.plan.total()};
}

ApiResult<api::BookingQuote> get_booking_quote(const Exchange& exchange, const api::BookingQuery& query,
                                               Work& work) {
  const ledger::BookBlocks question = BERTH_TRY(booking_of(exchange, query));
  const ledger::BookingQuote found = BERTH_TRY(granted(work.preview(question)));
  const Policy& policy = work.state().policy();
  const ledger::Pool& pool = *found.plan.choice.pool;
  api::BookingQuote seen{.instance_type = pool.type->name,
                         .region = pool.region,
                         .zone = pool.zone,
                         .accelerator = pool.type->accelerator.model,
                         .count = found.plan.choice.count,
                         .gpus = found.plan.choice.gpus(),
                         .total = found.plan.total()};
  for (const auto& [span, fee, refusal] : found.plan.dates)
    seen.dates.push_back(
        {span.start, span.end, ledger::timetable_for(policy, span.end).terminate_at, fee, !refusal});
  add_verdict(seen, found.refusal);
  for (const ledger::Alternative& alternative : found.alternatives)
    seen.alternatives.push_back(view_alternative(alternative));
  seen.change_terms = view_change_terms(ledger::change_terms_for(policy, seen.dates.front().start));
  return seen;
}

ApiResult<api::BookingOrDryRun> book_blocks(const Exchange& exchange, const api::NewBooking& request,
                                            Work& work) {
  ledger::BookBlocks command = BERTH_TRY(booking_of(exchange, request));
  command.max_total = request.max_total;
  command.tags = request.tags;
  const std::vector<std::string> ids = BERTH_TRY(carry_out(exchange.in, work, command));
  if (exchange.in.is_dry_run()) return api::BookingOrDryRun();
  api::Booking booking;
  for (const std::string& id : ids)
    booking.reservations.push_back(view_for(exchange, work, work.state().get<ledger::Reservation>(id)));
  return api::BookingOrDryRun(std::move(booking));
}

ApiResult<api::ChangeQuote> get_change_quote(const Exchange& exchange, const api::BlockChangeQuery& query,
                                             Work& work) {
  const ledger::ChangeQuote found = BERTH_TRY(granted(work.preview(block_change_of(exchange, query))));
  api::ChangeQuote seen{.instance_type = found.choice.pool->type->name,
                        .count = found.choice.count,
                        .gpus = found.choice.gpus(),
                        .start = found.span.start,
                        .end = found.span.end,
                        .terminate_at = found.terminate_at,
                        .fee = found.fee,
                        .refund = found.given_back.refund,
                        .forfeit = found.given_back.forfeit,
                        .total = found.fee - found.given_back.refund};
  add_verdict(seen, found.refusal);
  return seen;
}

ApiResult<api::ReservationOrDryRun> change_block(const Exchange& exchange, const api::BlockChange& request,
                                                 Work& work) {
  ledger::ChangeBlock command = block_change_of(exchange, request);
  command.max_total = request.max_total;
  BERTH_TRY(carry_out(exchange.in, work, command));
  if (exchange.in.is_dry_run()) return api::ReservationOrDryRun();
  return api::ReservationOrDryRun(view_for(exchange, work, work.state().get(command.id)));
}

ApiResult<api::CancellationQuote> get_cancellation_quote(const Exchange& exchange,
                                                         const api::CancellationQuery& query, Work& work) {
  const std::string id = exchange.in.path("id");
  const ledger::CancelReservation question{
      exchange.caller(), query.series ? date_of_series(exchange, work, id) : id, query.series};
  const std::vector<ledger::CancelledDate> dates = BERTH_TRY(granted(work.preview(question)));
  api::CancellationQuote seen;
  for (const ledger::CancelledDate& date : dates) {
    const auto [refund, forfeit] = date.given_back;
    seen.dates.push_back(
        {date.id, date.span.start, unless_forever(date.span.end), date.used, refund, forfeit});
    seen.refund += refund;
    seen.forfeit += forfeit;
  }
  return seen;
}

}  // namespace

Routes booking_routes() {
  return {
      route<api::kQuoteBooking, get_booking_quote>(Permission::account),
      route<api::kBook, book_blocks>(Permission::member),
      route<api::kQuoteChange, get_change_quote>(Permission::account),
      route<api::kChangeBlock, change_block>(Permission::member),
      route<api::kQuoteCancellation, get_cancellation_quote>(Permission::account),
  };
}

}  // namespace berth::server::rest
