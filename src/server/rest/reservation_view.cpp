#include "server/rest/reservation_view.h"

#include "ledger/billing/billing.h"
#include "ledger/idle/lending.h"
#include "ledger/model/commands.h"
#include "ledger/queries.h"
#include "ledger/reports/status.h"
#include "server/rest/views.h"
#include "service/clusters/sbatch.h"

namespace berth::server::rest {
namespace {

using ledger::Reservation;

// A past reservation's type may have left the fleet.
int gpus_per_slot(const ledger::State& state, const Reservation& reservation) {
  if (reservation.form() == Form::pods) return reservation.pods().shape.gpus;
  const auto type = state.fleet().instance_types.find(reservation.instance_type);
  return type == state.fleet().instance_types.end() ? 0 : type->second.accelerator.count;
}

api::Lending view_lending(const ledger::State& state, const Reservation& reservation) {
  const auto& [count, credit_permille] = reservation.lending;
  return {.count = count < ledger::kMaxInstanceCount ? std::optional(count) : std::nullopt,
          .credit_percent = credit_permille.value_or(state.policy().lending_credit_permille) / 10.0,
          .borrowed_gpus = borrowed_gpus(state, reservation)};
}

// All of them for the owner. A guest learns nothing of the others.
std::vector<api::Guest> view_guests(const service::Principal& viewer, const ledger::State& state,
                                    const Reservation& reservation) {
  if (reservation.shared_with().empty()) return {};
  std::map<ledger::AccountId, int> used;
  for (const auto& [serial, instance] : state.instances_in(reservation.id)) ++used[instance->account];
  std::vector<api::Guest> guests;
  for (const ledger::AccountId& guest : reservation.shared_with()) {
    const ledger::GuestTerms terms = reservation.terms_for(guest);
    if (viewer.reaches(reservation.account) || viewer.reaches(guest))
      guests.push_back({guest, terms.max_count, terms.rate, used[guest]});
  }
  return guests;
}

void add_owners_part(api::Reservation& seen, const ledger::State& state, const Reservation& reservation) {
  for (const ledger::Period& period : reservation.periods()) {
    seen.fee += period.fee;
    seen.periods.push_back({period.span.start, period.span.end, period.rate, period.fee, period.bought_at});
  }
  for (const ledger::Association& association : reservation.associations) {
    const std::string waits =
        reservation.finished() ? "" : association_waits_for(state, reservation, association);
    const std::string sbatch = service::sbatch_line(state, reservation, association);
    seen.associations.push_back({.cluster = association.cluster,
                                 .count = association.count,
                                 .delivered = association.delivered,
                                 .ready = nodes_ready_in(state, reservation, association.cluster),
                                 .waiting_for = unless_empty(waits),
                                 .sbatch = unless_empty(sbatch)});
    if (sbatch.empty()) continue;
    for (const auto& node : nodes_of(state, reservation, association))
      seen.associations.back().nodes.push_back(node);
  }
  seen.idle_cost = idle_cost(reservation, state.now());
  seen.instalments = to_api(reservation.instalments());
  seen.shared_with.assign(reservation.shared_with().begin(), reservation.shared_with().end());
  seen.user = unless_empty(reservation.user);
  seen.personal = reservation.personal;
  seen.tags = reservation.tags;
  seen.account_name = account_name(state, reservation.account);
  if (reservation.form() != Form::pods) seen.lending = view_lending(state, reservation);
}

}  // namespace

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
  seen.gpus = reservation.count * gpus_per_slot(work.state(), reservation);
  const ledger::Pool* pool = work.state().find_pool(reservation.zone, reservation.instance_type);
  if (pool != nullptr && pool->whole != nullptr) seen.part_of = pool->whole->type->name;
  if (reservation.no_show_at() < reservation.span.end) seen.no_show_at = reservation.no_show_at();
  seen.no_show_warned = seen.no_show_at && reservation.no_show_warned;
  seen.reclaim_idle_after_seconds = seconds_of(reservation.activity.reclaim_after);
  seen.activity = view_activity(reservation.activity, work.state().now());
  if (seen.activity && reservation.finished()) seen.activity->reclaim_at.reset();
  seen.guests = view_guests(exchange.principal, work.state(), reservation);
  if (const auto* block = std::get_if<ledger::BlockTerms>(&reservation.terms)) {
    seen.series_id = unless_empty(block->series_id);
    seen.change_terms = view_change_terms(block->changes);
  }
  if (exchange.principal.reaches(reservation.account)) add_owners_part(seen, work.state(), reservation);
  return seen;
}

std::optional<api::ChangeTerms> view_change_terms(const ledger::ChangeTerms& terms) {
  if (!terms.allow_changes()) return std::nullopt;
  return api::ChangeTerms{terms.free_until, terms.refund_permille / 10.0};
}

std::string date_of_series(const Exchange& exchange, Work& work, const std::string& id) {
  if (work.state().find<Reservation>(id) != nullptr) return id;
  const std::optional<Reservation> past = work.past_reservation(id);
  if (!past || past->account != exchange.principal.account || past->series_id().empty()) return id;
  for (const auto& [serial, date] : work.state().holdings(past->account).reservations) {
    if (date->series_id() == past->series_id()) return date->id;
  }
  return id;
}

}  // namespace berth::server::rest
