#include "ledger/engine/lifecycle.h"

#include <algorithm>

#include "ledger/billing/metering.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/announcements.h"
#include "ledger/nodes/handover.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/shortfall.h"
#include "ledger/products/pod/pod_slots.h"

namespace berth::ledger {
namespace {

// EC2's own thresholds for telling an owner that a reservation goes to waste.
constexpr Duration kFirstReview = kDay;
constexpr Duration kLaterReviews = 7 * kDay;
constexpr int kUnderusedPercent = 20;

constexpr int kDormantOnAnyFleet = 1000;

void review_use(Transaction& tx, const Reservation& reservation) {
  const Review last = reservation.review;
  if (last.period.end > tx.now()) return;
  const Review next{{tx.now(), tx.now() + kLaterReviews},
                    unit_seconds(reservation.meter, ChargeKind::reserved_use, tx.now()),
                    unit_seconds(reservation.meter, ChargeKind::reserved_idle, tx.now())};
  const std::int64_t used = next.used_seconds - last.used_seconds;
  const std::int64_t total = used + next.idle_seconds - last.idle_seconds;
  if (used * 100 < total * kUnderusedPercent) {
    announce_underuse(tx, reservation, last.period, static_cast<int>(used * 100 / total));
  }
  tx.edit(reservation, [&](Reservation& edited) { edited.review = next; });
}

void run_active(Transaction& tx, const Reservation& reservation) {
  tx.edit(reservation, [&](Reservation& edited) {
    edited.state = ReservationState::active;
    for (const Period& period : edited.periods) {
      if (period.span.contains(tx.now())) edited.rate = period.rate;
    }
    for (Instalment& due : edited.instalments) {
      if (due.charged || due.month.start > tx.now()) continue;
      charge_once(tx, edited, ChargeKind::instalment, due.month, edited.rate, due.amount);
      due.charged = true;
    }
  });
  if (!reservation.warned && tx.now() >= reservation.timetable.warn_at) {
    tx.edit(reservation, [](Reservation& edited) { edited.warned = true; });
  }
  // The time alone decides which payment is being used, and whether slots that were taken back are billed.
  if (reservation.periods.size() > 1 || reservation.taken_back > 0) remeter(tx, reservation);
  review_use(tx, reservation);
}

const char* id_prefix(Form form) {
  if (form == Form::subscriptions) return "sub";
  return form == Form::pods ? "pr" : "cr";
}

}  // namespace

Reservation draft_reservation(Transaction& tx, const std::string& account, Form form, Span span, int count) {
  retire_surplus(tx, account);
  Reservation draft{.serial = tx.next_serial(), .account = account, .form = form};
  draft.id = tx.id_for(id_prefix(form), draft.serial);
  // A block is announced as delivered when it turns active, so each begins as scheduled.
  if (span.start <= tx.now() && form != Form::blocks) draft.state = ReservationState::active;
  draft.platform = kLinux;
  draft.tenancy = "default";
  draft.count = count;
  draft.span = span;
  draft.timetable = timetable_for(tx.policy(), span.end);
  draft.created_at = tx.now();
  if (form == Form::reservations) draft.review.period = {span.start, span.start + kFirstReview};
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
  for (const Share& share : reservation.shares) {
    const IslandState& island = tx.state().island(share.island);
    tx.disturb(island, shifts_shortfall(reservation, island, tx.now()));
  }
  for (const auto& [serial, slot] : tx.state().slots_of(reservation.id)) tx.disturb_pods(slot->host);
  if (!reservation.finished()) {
    if (tx.now() >= reservation.span.end) {
      finish_reservation(tx, reservation, ReservationState::expired);
    } else if (tx.now() >= reservation.span.start) {
      run_active(tx, reservation);
    }
    return;
  }
  if (tx.now() >= reservation.timetable.held_until) {
    tx.edit(reservation, [](Reservation& edited) { edited.shares.clear(); });
  }
  if (tx.now() >= retirement_time(reservation)) tx.retire(reservation);
}

void update(Transaction& tx, const Instance& instance) {
  if (instance.state == InstanceState::terminated) {
    if (tx.now() >= instance.changed_at + kRetention) tx.retire(instance);
    return;
  }
  tx.disturb(instance);
  if (instance.live() && tx.now() >= instance.terminate_at)
    terminate(tx, instance, cause_of_notice(instance));
}

void update(Transaction& tx, const Maintenance& maintenance) {
  tx.disturb(tx.state().island(maintenance.island));
}

int most_dormant(const State& state) {
  return std::max(kDormantOnAnyFleet, state.node_count());
}

void retire_surplus(Transaction& tx, const std::string& account) {
  const Holdings& holdings = tx.state().holdings(account);
  const int most = most_dormant(tx.state());
  while (std::ssize(holdings.terminated) > most) tx.retire(*holdings.terminated.begin()->second);
  while (std::ssize(holdings.cancelled) > most) tx.retire(*holdings.cancelled.begin()->second);
}

void finish_reservation(Transaction& tx, const Reservation& reservation, ReservationState outcome) {
  tx.edit(reservation, [&](Reservation& edited) {
    edited.state = outcome;
    edited.finished_at = tx.now();
    edited.pods.used = 0;
    edited.pods.short_by = 0;
    edited.pods.at_risk = 0;
    // Idle slots go first, so that the displaced can have their room. Only a turnaround outlasts the end.
    const bool turning_around =
        outcome == ReservationState::expired && edited.timetable.held_until > tx.now();
    for (Share& share : edited.shares) {
      share = {share.island, turning_around ? share.count : share.used, share.used};
    }
    std::erase_if(edited.shares, [](const Share& share) { return share.count == 0; });
    std::erase_if(edited.instalments, [](const Instalment& due) { return !due.charged; });
  });
  displace(tx, snapshot(tx.state().instances_in(reservation.id)), Slots::go_too);
  displace_pods(tx, snapshot(tx.state().slots_of(reservation.id)));
}

}  // namespace berth::ledger
