// Capacity reservations: making them, and changing their size and end.

#include <algorithm>

#include "base/core/text.h"
#include "ledger/billing/lots.h"
#include "ledger/compute/reclaim.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/holding.h"
#include "ledger/placement/leased_room.h"
#include "ledger/products/pod/pods.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

// Returns how many it found room for.
int add_idle_slots(Transaction& tx, const Reservation& reservation, const Pool& pool, int count) {
  if (count == 0) return 0;
  Packer packer(tx.state());
  packer.freeze(reservation);
  const PackingPlan plan = packer.spread(tx, pool, Form::reservations,
                                         hold_span(reservation).intersect({tx.now(), kForever}), count);
  adopt_plan(tx, reservation, plan);
  return plan.count();
}

// The reservation's count already includes the `more` slots.
Decision<> grow(Transaction& tx, const Reservation& reservation, const Pool& pool, int more) {
  int found = grow_by_absorbing(tx, reservation, more);
  BERTH_TRY(check_quota(tx, reservation.account, Quota::instances));
  found += add_idle_slots(tx, reservation, pool, more - found);
  if (found == more) return check_notice_fits(tx.state(), reservation);
  return no_capacity(
      pool, Form::reservations, reservation.count, reservation.count - more + found,
      leases_in_the_way(tx.state(), pool, Form::reservations, hold_span(reservation), more - found));
}

void shrink_capacity(Transaction& tx, const Reservation& reservation, int count) {
  const int fewer = reservation.count - count;
  const int idle =
      std::clamp(reservation.count - reservation.used() - reservation.owed_to_clusters(), 0, fewer);
  tx.edit(reservation, [&](Reservation& edited) {
    edited.count = count;
    drop_idle(edited, idle);
  });
  // Those that are leaving anyway give up their slots first, then the newest.
  std::vector<const Instance*> instances = snapshot(tx.state().instances_in(reservation.id));
  std::erase_if(instances, [](const Instance* it) { return it->role() != Role::machine && it->live(); });
  std::sort(instances.begin(), instances.end(), [](const Instance* a, const Instance* b) {
    return std::pair{a->leaving(), a->serial} > std::pair{b->leaving(), b->serial};
  });
  instances.resize(fewer - idle);
  displace(tx, std::move(instances), Slots::go_too);
  drop_from_lots(tx, reservation, fewer);
}

Decision<> set_capacity_end(Transaction& tx, const Reservation& reservation, Time end) {
  const Pool& pool = pool_of(tx.state(), reservation);
  const Timetable timetable = timetable_for_new_end(tx.policy(), reservation, end);
  if (end < reservation.span.end) {
    move_end(tx, reservation, end, timetable);
    return {};
  }
  const Span added{reservation.timetable.held_until, timetable.held_until};
  BERTH_TRY(check_may_buy(tx.state(), reservation.account, Form::reservations));
  if (!added.empty()) BERTH_TRY(postpone_holds(tx, reservation, added.end));
  move_end(tx, reservation, end, timetable);
  BERTH_TRY(check_quota(tx, reservation.account, Quota::instances));
  if (added.empty()) return {};
  if (pool.whole != nullptr) {
    if (find_room(tx, reservation)) return {};
    return refuse(Code::insufficient_capacity, "There is not enough {} capacity in {} to keep {} that long.",
                  pool.type->name, pool.zone, reservation.id);
  }

  // Idle slots that cannot stay look for another island. For those in use, others must move.
  int uprooted = 0;
  int stuck = 0;
  for (const Placement& placement : std::vector(reservation.placements)) {
    const IslandState& island = tx.state().island(placement.island);
    const int leaving = std::clamp(-tx.room(island, added), 0, placement.idle());
    if (leaving > 0)
      tx.edit(reservation, [&](Reservation& edited) { add_slots(edited, placement.site(), -leaving); });
    uprooted += leaving;
    if (tx.room(island, added) >= 0) continue;
    Packer packer(tx.state());
    packer.freeze(reservation);
    if (const std::optional<PackingPlan> plan = packer.place_on(island, added, 0)) carry_out(tx, plan->moves);
    stuck += std::max(0, -tx.room(island, added));
  }
  const int missing = stuck + uprooted - add_idle_slots(tx, reservation, pool, uprooted);
  if (missing == 0) return {};
  return no_capacity(pool, Form::reservations, reservation.count, std::max(0, reservation.count - missing));
}

Decision<> check_modifiable(const State& state, const Reservation& reservation,
                            const ModifyReservation& command) {
  if (reservation.prepaid()) {
    return refuse(Code::unsupported_operation, "{} is a {}, which cannot be modified.", reservation.id,
                  reservation.form() == Form::blocks ? "capacity block" : "node subscription");
  }
  const Span span{reservation.span.start, command.end.value_or(reservation.span.end)};
  if (command.end) BERTH_TRY(reservation_span(state, span.start, span.end));
  // One that was sold before the limit is kept, and may shrink.
  const bool grows = span.end > reservation.span.end || command.count > reservation.count;
  return grows ? check_booking_length(state.policy(), span) : Decision<>();
}

Decision<> modify_capacity(Transaction& tx, const Reservation& reservation,
                           const ModifyReservation& command) {
  const int count = command.count.value_or(reservation.count);
  BERTH_TRY(check_count("The instance count", count, kMaxInstanceCount));
  if (count < reservation.associated()) {
    return refuse(Code::incorrect_state, "{} of {} are associated with clusters. Dissociate them first.",
                  count_of(reservation.associated(), "node"), reservation.id);
  }
  if (command.open && *command.open != reservation.open()) {
    if (reservation.used() > 0) {
      return refuse(Code::incorrect_state, "The match criteria of {} cannot change while it is in use.",
                    reservation.id);
    }
    tx.edit(reservation,
            [&](Reservation& edited) { std::get<CapacityTerms>(edited.terms).options.open = *command.open; });
  }
  // Fewer slots, then the new end, then more: no step needs room that the outcome does not.
  if (count < reservation.count) shrink_capacity(tx, reservation, count);
  if (command.end && *command.end != reservation.span.end)
    BERTH_TRY(set_capacity_end(tx, reservation, *command.end));
  const int more = count - reservation.count;
  if (more == 0) return {};
  BERTH_TRY(check_may_buy(tx.state(), reservation.account, Form::reservations));
  const Pool& pool = pool_of(tx.state(), reservation);
  const Money price = price_for(tx.state(), reservation.account, pool);
  tx.edit(reservation, [&](Reservation& edited) { add_lot(edited, {more, 0, price, price}); });
  return grow(tx, reservation, pool, more);
}

}  // namespace

Decision<std::string> decide(Transaction& tx, const CreateReservation& command) {
  const State& state = tx.state();
  BERTH_TRY(check_count("The instance count", command.count, kMaxInstanceCount));
  BERTH_TRY(check_platform(command.options.platform, command.options.tenancy));
  BERTH_TRY(check_tags(command.tags));
  const Span span = BERTH_TRY(reservation_span(state, command.start, command.end));
  BERTH_TRY(check_booking_length(state.policy(), span));
  const Pool& pool = *BERTH_TRY(pool_for(state, command.caller, command.zone, command.instance_type));
  BERTH_TRY(check_tenancy(pool, command.options.tenancy));
  BERTH_TRY(check_may_buy(state, command.caller.account, Form::reservations));

  Reservation draft =
      draft_reservation(tx, command.caller, CapacityTerms{command.options}, span, command.count);
  place_in(draft, pool);
  draft.tags = command.tags;
  draft.rate = price_for(state, draft.account, pool);
  const Reservation& reservation = tx.put(std::move(draft));
  BERTH_TRY(grow(tx, reservation, pool, command.count));
  update(tx, reservation);
  return reservation.id;
}

Decision<> decide(Transaction& tx, const ModifyReservation& command) {
  const Reservation& reservation = *BERTH_TRY(own_live_reservation(tx.state(), command.caller, command.id));
  BERTH_TRY(check_modifiable(tx.state(), reservation, command));
  BERTH_TRY(reservation.form() == Form::pods ? modify_pods(tx, reservation, command)
                                             : modify_capacity(tx, reservation, command));
  update(tx, reservation);
  return {};
}

}  // namespace berth::ledger
