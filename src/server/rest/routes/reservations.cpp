// Reservations in all four forms: reading, buying and changing them.

#include "api/reservations.h"
#include "ledger/billing/billing.h"
#include "ledger/queries.h"
#include "ledger/reports/status.h"
#include "server/offering_ids.h"
#include "server/past_start.h"
#include "server/rest/context.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::Reservation;
using Changed = ApiResult<api::ReservationOrDryRun>;

void add_owners_part(api::Reservation& seen, const ledger::State& state, const Reservation& reservation) {
  for (const ledger::Period& period : reservation.periods()) {
    seen.fee += period.fee;
    seen.periods.push_back({period.span.start, period.span.end, period.rate, period.fee, period.bought_at});
  }
  for (const ledger::Association& association : reservation.associations) {
    const std::string waits =
        reservation.finished() ? "" : association_waits_for(state, reservation, association);
    seen.associations.push_back({.cluster = association.cluster,
                                 .count = association.count,
                                 .delivered = association.delivered,
                                 .ready = nodes_ready_in(state, reservation, association.cluster),
                                 .waiting_for = unless_empty(waits)});
  }
  seen.idle_cost = idle_cost(reservation, state.now());
  seen.instalments = to_api(reservation.instalments());
  seen.shared_with.assign(reservation.shared_with().begin(), reservation.shared_with().end());
  seen.tags = reservation.tags;
  seen.account_name = account_name(state, reservation.account);
}

// An account with which it is only shared sees none of the owner's tags, payments, clusters or other guests.
api::Reservation view_for(const Exchange& exchange, const Work& work, const Reservation& reservation) {
  const ledger::DailyIdleCost idle = daily_idle_cost(reservation);
  api::Reservation seen{.id = reservation.id,
                        .arn = arn_of(reservation),
                        .account_id = reservation.account,
                        .form = to_api<api::Form>(reservation.form()),
                        .state = to_api<api::State>(reservation.state),
                        .instance_type = reservation.instance_type,
                        .region = reservation.region,
                        .zone = reservation.zone,
                        .open = reservation.open(),
                        .count = reservation.count,
                        .used = reservation.used(),
                        .available = reservation.available(),
                        .short_by = reservation.short_by(),
                        .at_risk = reservation.at_risk(),
                        .created_at = reservation.created_at,
                        .start = reservation.span.start,
                        .end = unless_forever(reservation.span.end),
                        .finished_at = unless_forever(reservation.finished_at),
                        .warn_at = unless_forever(reservation.timetable.warn_at),
                        .terminate_at = unless_forever(reservation.timetable.terminate_at),
                        .rate = reservation.rate,
                        .set_aside = to_api(reservation.set_aside),
                        .platform = reservation.options().platform,
                        .daily_idle_cost = api::DailyIdleCost{idle.amount, idle.exact}};
  for (const ledger::Lot& lot : lots_of(reservation))
    seen.rates.push_back({lot.count, lot.rate, lot.idle_rate});
  for (const ledger::Placement& placement : reservation.placements)
    seen.islands.push_back({placement.island, placement.count});
  if (reservation.form() == Form::pods) {
    const ledger::PodTerms& pods = reservation.pods();
    seen.pods = {pods.cluster, to_api(pods.namespaces), to_api(pods.shape), pods.idle_rate};
  }
  if (exchange.principal.reaches(reservation.account)) add_owners_part(seen, work.state(), reservation);
  return seen;
}

ApiResult<api::Reservation> find_reservation(const Exchange& exchange, Work& work, const std::string& id) {
  const Reservation* found = work.state().find<Reservation>(id);
  const std::optional<Reservation> past = found == nullptr ? work.past_reservation(id) : std::nullopt;
  if (past) found = &*past;
  const service::Principal& principal = exchange.principal;
  if (found != nullptr &&
      (principal.reaches(found->account) || found->shared_with().contains(principal.account))) {
    return view_for(exchange, work, *found);
  }
  return tl::unexpected(to_error(visible_reservation(work.state(), exchange.caller(), id).error()));
}

ApiResult<api::Reservation> get_reservation(const Exchange& exchange, api::Empty, Work& work) {
  return find_reservation(exchange, work, exchange.in.path("id"));
}

// The past reservations that follow the cursor. It sets the cursor's `through` to how far they are complete.
std::vector<Reservation> next_past(Work& work, store::Page& cursor) {
  // Only one account's have an index. Everyone's may lie among millions of instances.
  constexpr ledger::Serial kSerialsPerRead = 4096;
  if (cursor.account.empty()) cursor.through = std::min(cursor.through, cursor.after + kSerialsPerRead);
  std::vector<Reservation> past = work.past_reservations(cursor);
  if (past.size() == cursor.limit) cursor.through = past.back().serial;
  return past;
}

// Merges the live with the past, from after the cursor's serial, and moves the cursor on.
void give_reservations(const Exchange& exchange, const api::ReservationQuery& query, Work& work,
                       store::Page& cursor, Turn<Item<api::Reservation>>& turn) {
  const ledger::Serial last = work.state().counters().last_serial;
  OldestFirst live(work.state(), &ledger::Holdings::reservations, cursor.account, cursor.after);
  do {
    cursor.through = last;
    const std::vector<Reservation> past =
        query.history ? next_past(work, cursor) : std::vector<Reservation>();
    for (auto old = past.begin();;) {
      const Reservation* next = live.front();
      const bool is_past = old != past.end() && (next == nullptr || old->serial < next->serial);
      if (is_past) next = &*old++;
      if (next == nullptr || next->serial > cursor.through) break;
      if (!turn.has_time()) return;
      cursor.after = next->serial;
      if ((!query.form || to_api<api::Form>(next->form()) == *query.form) &&
          (query.history || !next->finished()))
        turn.give({view_for(exchange, work, *next), next->serial});
      if (!is_past) live.pop();
    }
    cursor.after = cursor.through;
  } while (cursor.after < last && turn.has_time());
}

PageOf<api::Reservation> list_reservations(const Exchange& exchange, const api::ReservationQuery& query,
                                           Reader& reader) {
  const std::string account =
      BERTH_TRY(chosen_account(exchange, reader, {query.account, query.all_accounts}));
  const store::Page page = BERTH_TRY(chosen_page(query, account));
  store::Page cursor{page.account, page.after, kStoredRowsPerRead};
  return read_page<api::Reservation>(reader, page, [&](Work& work, auto& turn) -> ApiResult<> {
    give_reservations(exchange, query, work, cursor, turn);
    return {};
  });
}

Changed after_change(const Exchange& exchange, Work& work, const std::string& id) {
  if (exchange.in.is_dry_run()) return api::ReservationOrDryRun();
  return api::ReservationOrDryRun(BERTH_TRY(find_reservation(exchange, work, id)));
}

template <typename Command>
Changed create(const Exchange& exchange, Work& work, const Command& command) {
  if constexpr (requires { command.start; }) BERTH_TRY(check_start(work, command.start));
  return after_change(exchange, work, BERTH_TRY(carry_out(exchange.in, work, command)));
}

template <typename Command>
Changed change(const Exchange& exchange, Work& work, const Command& command) {
  BERTH_TRY(carry_out(exchange.in, work, command));
  return after_change(exchange, work, exchange.in.path("id"));
}

Changed create_reservation(const Exchange& exchange, const api::NewReservation& request, Work& work) {
  return create(exchange, work,
                ledger::CreateReservation{
                    .caller = exchange.caller(),
                    .zone = request.zone,
                    .instance_type = request.instance_type,
                    .count = request.count,
                    .start = request.start,
                    .end = request.end.value_or(kForever),
                    .options = {.platform = request.platform.value_or(ledger::kLinux), .open = request.open},
                    .tags = request.tags});
}

Changed purchase_block(const Exchange& exchange, const api::NewBlock& request, Work& work) {
  const std::string& id = request.offering_id;
  const ledger::BlockOffering offering =
      BERTH_TRY(exchange.context.offering_ids.decode_block(exchange.principal.account, id));
  return create(
      exchange, work,
      ledger::PurchaseBlock{
          .caller = exchange.caller(), .offering = offering, .offering_id = id, .tags = request.tags});
}

Changed subscribe(const Exchange& exchange, const api::NewSubscription& request, Work& work) {
  return create(exchange, work,
                ledger::Subscribe{.caller = exchange.caller(),
                                  .zone = request.zone,
                                  .instance_type = request.instance_type,
                                  .island = request.island,
                                  .count = request.count,
                                  .months = request.months,
                                  .start = request.start,
                                  .max_total = request.max_total,
                                  .tags = request.tags});
}

Changed reserve_pods(const Exchange& exchange, const api::NewPodReservation& request, Work& work) {
  return create(exchange, work,
                ledger::ReservePods{.caller = exchange.caller(),
                                    .cluster = request.cluster,
                                    .namespaces = {request.namespaces.begin(), request.namespaces.end()},
                                    .shape = to_ledger(request.shape),
                                    .count = request.count,
                                    .start = request.start,
                                    .end = request.end.value_or(kForever),
                                    .tags = request.tags});
}

Changed modify(const Exchange& exchange, const api::ReservationChange& request, Work& work) {
  ledger::ModifyReservation command{exchange.caller(), exchange.in.path("id")};
  command.count = request.count;
  if (request.end) command.end = request.end->value_or(kForever);
  command.open = request.open;
  return change(exchange, work, command);
}

Changed cancel(const Exchange& exchange, const api::Cancellation& /*request*/, Work& work) {
  return change(exchange, work, ledger::CancelReservation{exchange.caller(), exchange.in.path("id")});
}

Changed share(const Exchange& exchange, const api::Sharing& request, Work& work) {
  ledger::ShareReservation command{exchange.caller(), exchange.in.path("id"), {}, {}};
  for (const std::string& name : std::set(request.add.begin(), request.add.end()))
    command.add.insert(BERTH_TRY(find_account(work.state(), name))->id);
  for (const std::string& name : std::set(request.remove.begin(), request.remove.end()))
    command.remove.insert(BERTH_TRY(find_account(work.state(), name))->id);
  return change(exchange, work, command);
}

Changed associate(const Exchange& exchange, const api::NewAssociation& request, Work& work) {
  return change(exchange, work,
                ledger::Associate{exchange.caller(), exchange.in.path("id"), exchange.in.path("cluster"),
                                  request.count});
}

Changed extend(const Exchange& exchange, const api::NewExtension& request, Work& work) {
  const std::string& id = request.offering_id;
  const ledger::ExtensionOffering offering =
      BERTH_TRY(exchange.context.offering_ids.decode_extension(exchange.principal.account, id));
  if (offering.reservation_id != exchange.in.path("id")) {
    return invalid(fmt::format("That offering extends {}.", offering.reservation_id));
  }
  return change(exchange, work, ledger::ExtendBlock{exchange.caller(), offering, id});
}

Changed renew(const Exchange& exchange, const api::NewRenewal& request, Work& work) {
  return change(exchange, work,
                ledger::RenewSubscription{exchange.caller(), exchange.in.path("id"), request.months,
                                          request.max_total});
}

}  // namespace

Routes reservation_routes() {
  return {
      route<api::kListReservations, list_reservations>(Permission::account),
      route<api::kCreateReservation, create_reservation>(Permission::account),
      route<api::kPurchaseBlock, purchase_block>(Permission::account),
      route<api::kCreateSubscription, subscribe>(Permission::account),
      route<api::kReservePods, reserve_pods>(Permission::account),
      route<api::kGetReservation, get_reservation>(Permission::account),
      route<api::kModifyReservation, modify>(Permission::account),
      route<api::kCancelReservation, cancel>(Permission::account),
      route<api::kShareReservation, share>(Permission::account),
      route<api::kAssociate, associate>(Permission::account),
      route<api::kExtendBlock, extend>(Permission::account),
      route<api::kRenewSubscription, renew>(Permission::account),
  };
}

}  // namespace berth::server::rest
