#include "ledger/placement/holding.h"

#include <algorithm>

#include "base/core/invariant.h"
#include "ledger/compute/hosts.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

int count_placed(const Reservation& reservation) {
  int count = 0;
  for (const Placement& placement : reservation.placements) count += placement.count;
  return count;
}

bool may_change_island(const Reservation& reservation) {
  return reservation.state == ReservationState::scheduled && reservation.associations.empty() &&
         !reservation.tied_to_island();
}

// The time that it did not hold before this decision, as one span.
Span added_time(const Transaction& tx, const Reservation& reservation) {
  const Span hold = hold_span(reservation).intersect({tx.now(), kForever});
  const Reservation* original = tx.original(reservation.id);
  if (original == nullptr) return hold;
  const Span old = hold_span(*original);
  return hold.intersect(
      {hold.start < old.start ? hold.start : old.end, hold.end > old.end ? hold.end : old.start});
}

bool is_completed_by(Transaction& tx, const Reservation& reservation,
                     const std::optional<PackingPlan>& plan) {
  if (plan) adopt_plan(tx, reservation, *plan);
  return plan && count_placed(reservation) == reservation.count;
}

bool find_nodes(Transaction& tx, const Reservation& reservation, const Pool& pool, Span hold) {
  invariant(!reservation.spans_islands(), "a capacity reservation of nodes finds its own room");
  if (!reservation.placements.empty()) {
    const IslandState& island = tx.state().island(reservation.placements.front().island);
    const int more = reservation.count - count_placed(reservation);
    const bool asks_for_more = more > 0 || !added_time(tx, reservation).empty();
    tx.edit(reservation, [&](Reservation& edited) { add_slots(edited, {island.name()}, more); });
    if (!asks_for_more) return true;
    if (island.sells(reservation.form()) && postpone_holds(tx, reservation, hold.end)) {
      if (tx.room(island, hold) >= 0) return true;
      Packer packer(tx.state());
      packer.freeze(reservation);
      if (is_completed_by(tx, reservation, packer.place_on(island, hold, 0))) return true;
    }
    if (!may_change_island(reservation)) return false;
    tx.edit(reservation, [](Reservation& edited) { edited.placements.clear(); });
  }
  return is_completed_by(tx, reservation,
                         Packer(tx.state()).place_whole(pool, reservation.form(), hold, reservation.count));
}

bool fits_where_it_is(const Transaction& tx, const Reservation& reservation, Span added) {
  return std::ranges::all_of(reservation.placements, [&](const Placement& placement) {
    const IslandState& island = tx.state().island(placement.island);
    const HostState& host = island.host(placement.host);
    return island.sells(reservation.form()) && host.gpus.peak(added) <= island.node_gpus() &&
           tx.room(island, added) >= 0 && island.calendar.peak(added) <= island.healthy() &&
           may_keep_host(tx.state(), host, added);
  });
}

bool find_slices(Transaction& tx, const Reservation& reservation, const Pool& pool, Span hold) {
  const Span added = added_time(tx, reservation);
  const bool bound =
      !reservation.spans_islands() && !reservation.placements.empty() && !may_change_island(reservation);
  const IslandState* home = bound ? &tx.state().island(reservation.placements.front().island) : nullptr;
  if (!added.empty() && !fits_where_it_is(tx, reservation, added)) {
    tx.edit(reservation, [](Reservation& edited) { drop_idle(edited, edited.count); });
    if (!fits_where_it_is(tx, reservation, added)) {
      const auto sells = [&](const Placement& it) {
        return tx.state().island(it.island).sells(reservation.form());
      };
      const std::optional<PackingPlan> plan = Packer(tx.state()).keep_slices(reservation, added, 0);
      if (!plan || !std::ranges::all_of(reservation.placements, sells)) return false;
      carry_out(tx, plan->moves);
    }
  }
  if (count_placed(reservation) == reservation.count) return true;
  if (!reservation.spans_islands() && !bound)
    tx.edit(reservation, [](Reservation& edited) { edited.placements.clear(); });

  SliceRequest request =
      slices_of(pool, reservation.form(), hold, reservation.count - count_placed(reservation));
  request.one_island = !reservation.spans_islands();
  if (bound) std::erase_if(request.islands, [&](const IslandState* island) { return island != home; });
  Packer packer(tx.state());
  packer.freeze(reservation);
  return is_completed_by(tx, reservation, packer.place_slices(request));
}

}  // namespace

const Pool& pool_of(const State& state, const Reservation& reservation) {
  const Pool* pool = state.find_pool(reservation.zone, reservation.instance_type);
  invariant(pool != nullptr, "a reservation is of a type that its zone does not have");
  return *pool;
}

void add_slots(Reservation& draft, const PackingPlan& plan) {
  for (const IslandCount& part : plan.islands) add_slots(draft, {part.island->name(), part.host}, part.count);
}

void drop_idle(Reservation& draft, int count) {
  for (const bool only_short : {true, false}) {
    for (const Placement& placement : std::vector(draft.placements.rbegin(), draft.placements.rend())) {
      const int dropped = std::min(count, only_short ? placement.short_by : placement.idle());
      if (dropped > 0) add_slots(draft, placement.site(), -dropped);
      count -= dropped;
    }
  }
}

void adopt_plan(Transaction& tx, const Reservation& reservation, const PackingPlan& plan) {
  carry_out(tx, plan.moves);
  tx.edit(reservation, [&](Reservation& edited) { add_slots(edited, plan); });
}

bool find_room(Transaction& tx, const Reservation& reservation) {
  if (reservation.used() > reservation.count) return false;
  tx.edit(reservation,
          [](Reservation& edited) { drop_idle(edited, std::max(0, count_placed(edited) - edited.count)); });
  const Pool& pool = pool_of(tx.state(), reservation);
  const Span hold = hold_span(reservation).intersect({tx.now(), kForever});
  return (pool.whole != nullptr ? find_slices : find_nodes)(tx, reservation, pool, hold);
}

bool may_hold_node(const Transaction& tx, const Site& host, Span span) {
  const IslandState& island = tx.state().island(host.island);
  return std::ranges::all_of(island.host(host.host).gaps(span),
                             [&](Span gap) { return tx.room(island, gap) > 0; });
}

int room_at(const Transaction& tx, const Pool& pool, const Site& site, Span span) {
  const IslandState& island = tx.state().island(site.island);
  if (site.host == 0) return tx.room(island, span);
  const HostState& host = island.host(site.host);
  if (!may_hold_node(tx, site, span) || !may_keep_host(tx.state(), host, span)) return 0;
  return (island.node_gpus() - host.gpus.peak(span)) / pool.gpus();
}

int room_on(const State& state, const Pool& pool, const IslandState& island, Span hold) {
  if (pool.whole == nullptr) return std::max(0, island.unsold(hold));
  const int most = free_gpus(island, hold) / pool.gpus();
  if (most <= 0) return 0;
  // Whole nodes are counted, so that the cost does not grow with the room.
  const int per_node = island.node_gpus() / pool.gpus();
  int room = std::max(0, island.unsold(hold)) * per_node;
  int on_partly_held = 0;
  for (const auto& [number, host] : island.hosts) {
    const int count = host.left_of({island.node_gpus()}, hold).fits(Resources{pool.gpus()});
    if (count == 0 || !host.cluster().empty() || !takes_slices(state, host, hold)) continue;
    const std::vector<Span> gaps = host.gaps(hold);
    if (gaps.empty()) {
      room += count;
    } else if (std::ranges::all_of(gaps, [&](Span gap) { return island.unsold(gap) > 0; })) {
      on_partly_held = std::max(on_partly_held, count);
    }
  }
  return island.calendar.peak(hold) > island.healthy() ? 0 : std::max(room, on_partly_held);
}

int room_in(const State& state, const Pool& pool, Form form, Span hold) {
  int most = 0;
  for (const IslandState* island : pool.islands) {
    if (island->sells(form)) most = std::max(most, room_on(state, pool, *island, hold));
  }
  return most;
}

int largest_free_part(const State& state, const IslandState& island, Span span) {
  if (island.unsold(span) > 0) return island.node_gpus();
  const std::vector<int>& sizes = island.spec->sizes;
  const auto largest = std::find_if(sizes.rbegin(), sizes.rend(), [&](int gpus) {
    const SliceRequest request{{&island}, {island.node_gpus()}, {gpus}, span, 1};
    return free_gpus(island, span) >= gpus &&
           Packer(state).place_slices(request, Packer::Moving::nothing).count() > 0;
  });
  return largest != sizes.rend() ? *largest : 0;
}

}  // namespace berth::ledger
