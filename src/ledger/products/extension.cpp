#include "ledger/products/extension.h"

#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {

Timetable moved_to(const Reservation& reservation, Time end) {
  const Duration more = end - reservation.span.end;
  const Timetable& old = reservation.timetable;
  return {old.warn_at + more, old.terminate_at + more, old.held_until + more};
}

Decision<> check_extendable(const State& state, const Reservation& reservation) {
  if (state.now() >= reservation.timetable.warn_at) {
    return refuse(Code::incorrect_state,
                  "{} cannot be extended after its expiration warning, which was due at {}.", reservation.id,
                  format_time(reservation.timetable.warn_at));
  }
  return check_may_buy(state, reservation.account, reservation.form());
}

std::optional<PackingPlan> plan_extension(const State& state, const Reservation& reservation, Time end) {
  const IslandState& island = state.island(reservation.placements.at(0).island);
  if (!island.sells(reservation.form())) return std::nullopt;
  const Span added{reservation.timetable.held_until, moved_to(reservation, end).held_until};
  if (reservation.placements.front().host != 0) return Packer(state).keep_slices(reservation, added, 1);
  int count = reservation.count;
  for (const Maintenance* maintenance : windows_waiting_for(state, reservation)) {
    if (maintenance->window.start < added.end) return std::nullopt;
    if (maintenance->held_from <= added.start) --count;
  }
  Packer packer(state);
  packer.freeze(reservation);
  return packer.place_on(island, added, std::max(count, 0));
}

Decision<> extend(Transaction& tx, const Reservation& reservation, const PackingPlan& plan,
                  const Period& period) {
  const Timetable timetable = moved_to(reservation, period.span.end);
  carry_out(tx, plan.moves);
  BERTH_TRY(postpone_holds(tx, reservation, timetable.held_until));
  move_end(tx, reservation, period.span.end, timetable);
  tx.edit(reservation, [&](Reservation& edited) {
    auto* block = std::get_if<BlockTerms>(&edited.terms);
    (block != nullptr ? block->periods : std::get<SubscriptionTerms>(edited.terms).periods).push_back(period);
  });
  return check_quota(tx, reservation.account, quota_use(reservation).value().quota);
}

}  // namespace berth::ledger
