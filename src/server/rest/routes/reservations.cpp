// Reservations in all four forms: reading, buying and changing them.

#include "ledger/queries.h"
#include "server/offering_ids.h"
#include "server/past_start.h"
#include "server/rest/lookup.h"
#include "server/rest/parts.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::Reservation;

Json view_for(const Exchange& exchange, const Work& work, const Reservation& reservation) {
  return view_reservation(work.state(), reservation,
                          exchange.actor.is_operator || reservation.account == exchange.actor.account);
}

Answer describe(const Exchange& exchange, Work& work, const std::string& id) {
  const Reservation* found = work.state().find<Reservation>(id);
  const std::optional<Reservation> past = found == nullptr ? work.past_reservation(id) : std::nullopt;
  if (past) found = &*past;
  const service::Actor& actor = exchange.actor;
  if (found != nullptr &&
      (actor.is_operator || found->account == actor.account || found->shared_with.contains(actor.account))) {
    return view_for(exchange, work, *found);
  }
  return tl::unexpected(to_error(visible_reservation(work.state(), exchange.caller(), id).error()));
}

Answer get_reservation(const Exchange& exchange, Work& work) {
  return describe(exchange, work, exchange.in.text("id"));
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
void give_reservations(const Exchange& exchange, Work& work, store::Page& cursor, Turn<Item>& turn) {
  const std::optional<Form> form = ledger::parse_name<Form>(exchange.in.text("form"));
  const bool history = exchange.in.flag("history");
  const ledger::Serial last = work.state().counters().last_serial;
  OldestFirst live(work.state(), &ledger::Holdings::reservations, cursor.account, cursor.after);
  do {
    cursor.through = last;
    const std::vector<Reservation> past = history ? next_past(work, cursor) : std::vector<Reservation>();
    for (auto old = past.begin();;) {
      const Reservation* next = live.front();
      const bool is_past = old != past.end() && (next == nullptr || old->serial < next->serial);
      if (is_past) next = &*old++;
      if (next == nullptr || next->serial > cursor.through) break;
      if (!turn.has_time()) return;
      cursor.after = next->serial;
      if ((!form || next->form == *form) && (history || !next->finished()))
        turn.give({view_for(exchange, work, *next), next->serial});
      if (!is_past) live.pop();
    }
    cursor.after = cursor.through;
  } while (cursor.after < last && turn.has_time());
}

Answer list_reservations(const Exchange& exchange, Reader& reader) {
  const store::Page page = BERTH_TRY(chosen_page(exchange, reader));
  store::Page cursor{page.account, page.after, kStoredRowsPerRead};
  return read_page(reader, "reservations", page, [&](Work& work, Turn<Item>& turn) -> ApiResult<> {
    give_reservations(exchange, work, cursor, turn);
    return {};
  });
}

template <typename Command>
Answer create(const Exchange& exchange, Work& work, const Command& command) {
  BERTH_TRY(check_start(work, exchange.in.time("start")));
  const std::string id = BERTH_TRY(carry_out(exchange.in, work, command));
  return exchange.in.flag("dry_run") ? dry_run_reply() : describe(exchange, work, id);
}

template <typename Command>
Answer change(const Exchange& exchange, Work& work, const Command& command) {
  BERTH_TRY(carry_out(exchange.in, work, command));
  return exchange.in.flag("dry_run") ? dry_run_reply() : get_reservation(exchange, work);
}

Answer create_reservation(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  return create(
      exchange, work,
      ledger::CreateReservation{.caller = exchange.caller(),
                                .zone = in.text("zone"),
                                .instance_type = in.text("instance_type"),
                                .platform = in.has("platform") ? in.text("platform") : ledger::kLinux,
                                .count = in.integer("count"),
                                .open = !in.has("open") || in.flag("open"),
                                .start = in.time("start"),
                                .end = in.time("end").value_or(kForever),
                                .tags = in.tags()});
}

Answer purchase_block(const Exchange& exchange, Work& work) {
  const std::string& id = exchange.in.text("offering_id");
  const ledger::BlockOffering offering =
      BERTH_TRY(exchange.parts.offering_ids.decode_block(exchange.actor.account, id));
  return create(
      exchange, work,
      ledger::PurchaseBlock{
          .caller = exchange.caller(), .offering = offering, .offering_id = id, .tags = exchange.in.tags()});
}

Answer subscribe(const Exchange& exchange, Work& work) {
  return create(exchange, work, read_subscription(exchange));
}

Answer reserve_pods(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  return create(exchange, work,
                ledger::ReservePods{.caller = exchange.caller(),
                                    .cluster = in.text("cluster"),
                                    .namespaces = in.set("namespaces"),
                                    .shape = read_shape(in["shape"]),
                                    .count = in.integer("count"),
                                    .start = in.time("start"),
                                    .end = in.time("end").value_or(kForever),
                                    .tags = in.tags()});
}

Answer modify(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  ledger::ModifyReservation command{exchange.caller(), in.text("id")};
  if (in.has("count")) command.count = in.integer("count");
  if (in.mentions("end")) command.end = in.time("end").value_or(kForever);
  if (in.has("open")) command.open = in.flag("open");
  return change(exchange, work, command);
}

Answer cancel(const Exchange& exchange, Work& work) {
  return change(exchange, work, ledger::CancelReservation{exchange.caller(), exchange.in.text("id")});
}

Answer share(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  ledger::ShareReservation command{exchange.caller(), in.text("id"), {}, {}};
  for (const std::string& name : in.set("add"))
    command.add.insert(BERTH_TRY(find_account(work.state(), name))->id);
  for (const std::string& name : in.set("remove"))
    command.remove.insert(BERTH_TRY(find_account(work.state(), name))->id);
  return change(exchange, work, command);
}

Answer associate(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  return change(exchange, work,
                ledger::Associate{exchange.caller(), in.text("id"), in.text("cluster"), in.integer("count")});
}

Answer extend(const Exchange& exchange, Work& work) {
  const std::string& id = exchange.in.text("offering_id");
  const ledger::ExtensionOffering offering =
      BERTH_TRY(exchange.parts.offering_ids.decode_extension(exchange.actor.account, id));
  if (offering.reservation_id != exchange.in.text("id")) {
    return invalid(fmt::format("That offering extends {}.", offering.reservation_id));
  }
  return change(exchange, work, ledger::ExtendBlock{exchange.caller(), offering, id});
}

Answer renew(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  return change(exchange, work,
                ledger::RenewSubscription{exchange.caller(), in.text("id"), in.integer("months"),
                                          in.money("max_total")});
}

}  // namespace

Routes reservation_routes() {
  using namespace field;
  const Field dry_run = boolean("dry_run");
  const Field count = required(integer("count"));
  const Field months = required(integer("months"));
  const Field offering = required(text("offering_id"));
  return {
      {"GET", "/v1/reservations", "listReservations", Access::account, nullptr,
       paged({enum_field<Form>("form"), boolean("history"), text("account"), boolean("all_accounts")}),
       in_turns<list_reservations>},
      {"POST",
       "/v1/reservations",
       "createReservation",
       Access::account,
       create_reservation,
       {required(text("instance_type")), required(text("zone")), text("platform"), count, boolean("open"),
        instant("start"), instant("end"), tags(), dry_run}},
      {"POST", "/v1/blocks", "purchaseBlock", Access::account, purchase_block, {offering, tags(), dry_run}},
      {"POST",
       "/v1/subscriptions",
       "createSubscription",
       Access::account,
       subscribe,
       {text("instance_type"), text("zone"), text("island"), count, months, instant("start"),
        money("max_total"), tags(), dry_run}},
      {"POST",
       "/v1/pod-reservations",
       "reservePods",
       Access::account,
       reserve_pods,
       {required(text("cluster")), list("namespaces"), shape_field(), count, instant("start"), instant("end"),
        tags(), dry_run}},
      {"GET", "/v1/reservations/{id}", "getReservation", Access::account, get_reservation},
      {"PATCH",
       "/v1/reservations/{id}",
       "modifyReservation",
       Access::account,
       modify,
       {integer("count"), instant("end"), boolean("open"), dry_run}},
      {"POST", "/v1/reservations/{id}/cancel", "cancelReservation", Access::account, cancel, {dry_run}},
      {"POST",
       "/v1/reservations/{id}/share",
       "shareReservation",
       Access::account,
       share,
       {list("add"), list("remove"), dry_run}},
      {"PUT",
       "/v1/reservations/{id}/associations/{cluster}",
       "associate",
       Access::account,
       associate,
       {count, dry_run}},
      {"POST",
       "/v1/reservations/{id}/extensions",
       "extendBlock",
       Access::account,
       extend,
       {offering, dry_run}},
      {"POST",
       "/v1/reservations/{id}/renewals",
       "renewSubscription",
       Access::account,
       renew,
       {months, money("max_total"), dry_run}},
  };
}

}  // namespace berth::server::rest
