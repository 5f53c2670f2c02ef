#include "ledger/engine/lifecycle.h"

#include <algorithm>

#include "ledger/billing/metering.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/announcements.h"
#include "ledger/idle/no_shows.h"
#include "ledger/model/names.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/leases.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/shortfall.h"
#include "ledger/products/pod/pod_slots.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {
namespace {

// EC2's own thresholds for telling an owner that a reservation goes to waste.
constexpr Duration kFirstReview = kDay;
constexpr Duration kLaterReviews = 7 * kDay;
constexpr int kUnderusedPercent = 20;

constexpr int kDormantOnAnyFleet = 1000;

void review_use(Transaction& tx, const Reservation& reservation) {
  const auto* terms = std::get_if<CapacityTerms>(&reservation.terms);
  if (terms == nullptr || terms->review.period.end > tx.now()) return;
  const Review last = terms->review;
  const Review next{{tx.now(), tx.now() + kLaterReviews},
                    unit_seconds(reservation.meter, ChargeKind::reserved_use, tx.now()),
                    unit_seconds(reservation.meter, ChargeKind::reserved_idle, tx.now())};
  const std::int64_t used = next.used_seconds - last.used_seconds;
  const std::int64_t total = used + next.idle_seconds - last.idle_seconds;
  if (used * 100 < total * kUnderusedPercent) {
    announce_underuse(tx, reservation, last.period, static_cast<int>(used * 100 / total));
  }
  tx.edit(reservation, [&](Reservation& edited) { std::get<CapacityTerms>(edited.terms).review = next; });
}

void run_active(Transaction& tx, const Reservation& reservation) {
  tx.edit(reservation, [&](Reservation& edited) {
    edited.state = ReservationState::active;
    for (const Period& period : edited.periods()) {
      if (period.span.contains(tx.now())) edited.rate = period.rate;
    }
    auto* subscription = std::get_if<SubscriptionTerms>(&edited.terms);
    if (subscription == nullptr) return;
    for (Instalment& due : subscription->instalments) {
      if (due.charged || due.month.start > tx.now()) continue;
      charge_once(tx, edited, ChargeKind::instalment, due.month, edited.rate, due.amount);
      due.charged = true;
    }
  });
  if (!reservation.warned && tx.now() >= reservation.timetable.warn_at) {
    tx.edit(reservation, [](Reservation& edited) { edited.warned = true; });
  }
  // The time alone decides which payment is being used, and whether slots that were taken back are billed.
  if (reservation.periods().size() > 1 || reservation.hourly().taken_back > 0) remeter(tx, reservation);
  review_use(tx, reservation);
}

const char* id_prefix(const Terms& terms) {
  return std::visit(
      Each{[](const CapacityTerms&) { return "cr"; }, [](const BlockTerms&) { return "cr"; },
           [](const SubscriptionTerms&) { return "sub"; }, [](const PodTerms&) { return "pr"; }},
      terms);
}

}  // namespace

Reservation draft_reservation(Transaction& tx, const Caller& buyer, Terms terms, Span span, int count) {
  retire_surplus(tx, buyer.account);
  Reservation draft{.serial = tx.next_serial(),
                    .account = buyer.account,
                    .terms = std::move(terms),
                    .user = buyer.user,
                    .personal = buyer.member};
  draft.id = tx.id_for(id_prefix(draft.terms), draft.serial);
  // A block is announced as delivered when it turns active, so each begins as scheduled.
  if (span.start <= tx.now() && draft.form() != Form::blocks) draft.state = ReservationState::active;

  draft.count = count;
  draft.span = span;
  draft.timetable = timetable_for(tx.policy(), span.end);
  draft.created_at = tx.now();
  const bool dated = span.start > tx.now() || span.end != kForever;
  if (dated && draft.form() != Form::subscriptions) draft.no_show_after = tx.policy().no_show_after;
  if (draft.form() != Form::subscriptions) draft.activity.reclaim_after = tx.policy().reclaim_idle_after;
  if (draft.form() != Form::pods)
    draft.lending = {tx.policy().lend_by_default ? kMaxInstanceCount : 0,
                     tx.policy().lending_credit_permille};
  if (auto* capacity = std::get_if<CapacityTerms>(&draft.terms))
    capacity->review.period = {span.start, span.start + kFirstReview};
  return draft;
}

void place_in(Reservation& draft, const Pool& pool) {
  draft.region = pool.region;
  draft.zone = pool.zone;
  draft.instance_type = pool.type->name;
}

Timetable timetable_for_new_end(const Policy& policy, const Reservation& reservation, Time end) {
  const Timetable next = timetable_for(policy, end);
  if (end > reservation.span.end) return next;
  const Timetable& sold = reservation.timetable;
  return {std::min(next.warn_at, sold.warn_at), std::min(next.terminate_at, sold.terminate_at),
          std::min(next.held_until, sold.held_until)};
}

void update(Transaction& tx, const Reservation& reservation) {
  for (const Placement& placement : reservation.placements) {
    const IslandState& island = tx.state().island(placement.island);
    tx.mark_dirty(island, shifts_shortfall(reservation, island, tx.now()));
    tx.mark_host_dirty(placement.site());
  }
  for (const auto& [serial, slot] : tx.state().slots_of(reservation.id)) {
    tx.mark_host_dirty(slot->site);
    if (slot->is_future()) tx.mark_dirty(tx.state().island(slot->site.island));
  }
  if (!reservation.finished()) {
    if (tx.now() >= reservation.span.end) {
      finish_reservation(tx, reservation, ReservationState::expired);
    } else if (tx.now() >= reservation.span.start) {
      run_active(tx, reservation);
      watch_for_no_show(tx, reservation);
    }
    return;
  }
  if (tx.now() >= reservation.timetable.held_until) {
    tx.edit(reservation, [](Reservation& edited) { edited.placements.clear(); });
  }
  if (tx.now() >= retirement_time(reservation)) tx.retire(reservation);
}

void update(Transaction& tx, const Instance& instance) {
  if (instance.state == InstanceState::terminated) {
    if (tx.now() >= instance.changed_at + kRetention) tx.retire(instance);
    return;
  }
  tx.mark_dirty(instance);
  if (instance.live() && tx.now() >= instance.terminate_at)
    terminate(tx, instance, cause_of_notice(instance));
  if (instance.live() && instance.is_lease() && tx.now() >= instance.hold.end) end_lease(tx, instance);
}

void update(Transaction& tx, const Maintenance& maintenance) {
  tx.mark_dirty(tx.state().island(maintenance.island));
}

void update(Transaction& tx, const Budget& budget) {
  tx.mark_dirty(Spender{budget.account, budget.user});
}

void update(Transaction& tx, const WaitingRequest& request) {
  if (tx.now() <= request.latest_start) return tx.note_opening(request);
  finish_request(tx, request, RequestState::expired,
                 request.passed_over ? fmt::format("There was room, but it was passed over for its {}.",
                                                   name_of(*request.passed_over))
                                     : "No room came free by its latest start.");
}

int most_dormant(const State& state) {
  return std::max(kDormantOnAnyFleet, state.node_count());
}

void retire_surplus(Transaction& tx, const AccountId& account) {
  const Holdings& holdings = tx.state().holdings(account);
  const int most = most_dormant(tx.state());
  while (std::ssize(holdings.terminated) > most) tx.retire(*holdings.terminated.begin()->second);
  while (std::ssize(holdings.cancelled) > most) tx.retire(*holdings.cancelled.begin()->second);
}

void finish_reservation(Transaction& tx, const Reservation& reservation, ReservationState outcome,
                        Ending ending) {
  tx.edit(reservation, [&](Reservation& edited) {
    edited.state = outcome;
    edited.finished_at = tx.now();
    if (ending != Ending::no_show) edited.no_show_after.reset();
    if (auto* pods = std::get_if<PodTerms>(&edited.terms)) pods->used = pods->short_by = pods->at_risk = 0;
    // Idle slots go first, so that the displaced can have their room. Only a turnaround outlasts the end.
    const bool turning_around =
        outcome == ReservationState::expired && edited.timetable.held_until > tx.now();
    for (Placement& placement : edited.placements) {
      if (!turning_around) placement.count = placement.used;
      placement.short_by = placement.at_risk = 0;
    }
    std::erase_if(edited.placements, [](const Placement& placement) { return placement.count == 0; });
    if (auto* subscription = std::get_if<SubscriptionTerms>(&edited.terms))
      std::erase_if(subscription->instalments, [](const Instalment& due) { return !due.charged; });
  });
  displace(tx, snapshot(tx.state().instances_in(reservation.id)), Slots::go_too);
  displace_pods(tx, snapshot(tx.state().slots_of(reservation.id)));
}

}  // namespace berth::ledger
