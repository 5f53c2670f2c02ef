#include "ledger/waiting/openings.h"

#include <algorithm>

#include "ledger/nodes/handover.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/holding.h"

namespace berth::ledger {
namespace {

// Up to so many requests for one pool's nodes, it is quick enough to try every start of each.
constexpr std::size_t kShortLine = 200;

}  // namespace

// Another hold may move into the span, and so leave room at any other time.
void note_freed(const State& state, const Pool& pool, Span span, Openings& openings) {
  if (span.end <= state.now()) return;
  const bool holds_can_move = pool.islands.size() > 1 || !pool.islands.front()->hosts.empty();
  openings.add(pool,
               holds_can_move && pool.waiting.size() <= kShortLine ? Span{state.now(), kForever} : span);
}

void note_eased(const State& state, const AccountId& account, Openings& openings) {
  if (!state.holdings(account).requests.empty()) openings.accounts.insert(account);
}

void note_openings(const State& state, const Account& account, Openings& openings) {
  note_eased(state, account.id, openings);
}

void note_openings(const State& state, const Reservation& reservation, Openings& openings) {
  const auto* after = state.find<Reservation>(reservation.id);
  if (after == nullptr) return;
  // A node that it leaves may become a host in the same decision. Then no node is freed, but GPUs are.
  for (const Placement& placement : reservation.placements) {
    const auto is_there = [&](const Placement& it) { return it.is_at(placement.site()); };
    if (placement.host == 0 && std::ranges::none_of(after->placements, is_there))
      note_freed(state, *state.island(placement.island).pool, hold_span(reservation), openings);
  }
  // Its cluster may have been what was full.
  if (!std::ranges::equal(reservation.associations, after->associations, {}, &Association::count,
                          &Association::count) &&
      !reservation.associations.empty())
    note_freed(state, pool_of(state, reservation), hold_span(reservation), openings);
  if (after->lending.count == 0) return;
  // Interruptible work that could not be given notice in time may now stay, as a borrower.
  for (const Placement& placement : after->placements) {
    const IslandState& island = state.island(placement.island);
    if (!island.interruptible.empty())
      openings.add(*island.pool, reclaim_lookahead(state.policy(), state.now()));
  }
}

// Work that needs notice stands in the way of a block that starts soon, and a host in some states takes no
// slices.
void note_openings(const State& state, const Instance& instance, Openings& openings) {
  if (instance.is_slice() && is_overdue(instance))
    return openings.add(*state.island(instance.island).pool, {state.now(), kForever});
  const bool needs_notice =
      instance.tenure == Tenure::interruptible ||
      (instance.tenure != Tenure::none && !instance.ends_with_slot && !instance.holds_for_ever());
  if (!needs_notice && (instance.role() != Role::host || instance.island.empty())) return;
  Span span = reclaim_lookahead(state.policy(), state.now());
  if (instance.role() == Role::host) span.end = std::max(span.end, instance.hold.end + kSecond);
  openings.add(*state.island(instance.island).pool, span);
}

// Forced maintenance is among no holds. A host takes no later slices while its node is earmarked.
void note_openings(const State& state, const Maintenance& maintenance, Openings& openings) {
  const Pool& pool = *state.island(maintenance.island).pool;
  if (maintenance.forced) openings.add(pool, {maintenance.held_from, maintenance.window.end});
  if (!maintenance.node.empty()) openings.add(pool, {state.now(), kForever});
}

// A request to book into a cluster waits for the cluster's nodes, and needs a grant.
void note_openings(const State& state, const Node& node, Openings& openings) {
  const IslandState* island = state.island_of_node(node.id);
  if (island != nullptr && !has_driver(state) && state.node(node.id).cluster != node.cluster)
    openings.add(*island->pool, {state.now(), kForever});
}

void note_openings(const State& state, const Cluster& cluster, Openings& openings) {
  if (state.get(cluster.id) == cluster) return;
  for (const auto& [serial, request] : state.waiting()) {
    if (request->cluster == cluster.id) openings.requests.insert(request->id);
  }
}

// Its new owner has another budget.
void note_openings(const State& state, const WaitingRequest& request, Openings& openings) {
  const auto* after = state.find<WaitingRequest>(request.id);
  if (after != nullptr && after->user != request.user) openings.requests.insert(request.id);
}

}  // namespace berth::ledger
