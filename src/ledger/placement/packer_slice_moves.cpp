// How the packer moves idle slices from one host to another.

#include <algorithm>

#include "ledger/compute/hosts.h"
#include "ledger/nodes/handover.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {
namespace {

constexpr int kHostsTried = 4;  // to clear one overloaded instant

}  // namespace

int Packer::movable_slices(const Reservation& reservation, const IslandState& island, HostNumber host) const {
  if (reservation.finished() || frozen_.contains(reservation.serial)) return 0;
  // Its slices are what counts a node that is earmarked for maintenance.
  const Instance* instance = island.host(host).instance;
  if (instance != nullptr && is_earmarked(state_, instance->node)) return 0;
  // Work that is in its way on another host could no longer be given notice in time.
  const bool imminent = reservation.span.start < state_.now() + reclaim_lead(state_.policy());
  if (imminent && !spared_ && !(island.interruptible.empty() && island.interruptible_slices.empty()))
    return 0;
  int count = std::ranges::find(reservation.placements, Site{island.name(), host}, &Placement::site)->idle();
  for (const Move& made : moves_) {
    if (made.reservation == &reservation && made.from == &island && made.from_host == host)
      count -= made.count;
  }
  return count;
}

bool Packer::move_slices(const Reservation& reservation, const IslandState& from, HostNumber host,
                         int count) {
  const Pool& size = *state_.find_pool(reservation.zone, reservation.instance_type);
  SliceRequest request = slices_of(size, reservation.form(), remaining_hold(reservation), count);
  const bool whole = count == reservation.count && reservation.state == ReservationState::scheduled;
  const bool may_leave = reservation.spans_islands() || (whole && !reservation.tied_to_island());
  std::erase_if(request.islands, [&](const IslandState* island) {
    return island == &from || !may_leave || !may_receive(*island, reservation);
  });
  request.islands.insert(std::ranges::upper_bound(request.islands, from.position, {}, &IslandState::position),
                         &from);
  request.one_island = !reservation.spans_islands();
  request.leaving = {&from, count, host};

  const Mark before = mark();
  add_slices(from, host, request.span, -count * size.gpus());
  const PackingPlan plan{{}, find_hosts(request)};
  if (plan.count() < count) {
    roll_back(before);
    return false;
  }
  for (const IslandCount& to : plan.islands)
    moves_.push_back({&reservation, &from, to.island, to.count, host, to.host});
  return true;
}

bool Packer::clear_host(const IslandState& island, HostNumber host, Span span, int limit) {
  const BySerial<Reservation>& reservations = island.host(host).reservations;
  while (!exhausted()) {
    const std::vector<Piece> all = pieces(island, host, span);
    const auto over = std::ranges::find_if(all, [&](const Piece& piece) { return piece.load > limit; });
    if (over == all.end()) return true;
    steps_ += 1 + static_cast<int>(reservations.size()) / 8;

    std::vector<Candidate> there;
    int gpus = 0;
    for (const auto& [serial, reservation] : reservations) {
      if (!hold_span(*reservation).contains(over->span.start)) continue;
      const int each = state_.gpus_of(reservation->instance_type);
      const int count = movable_slices(*reservation, island, host);
      if (count > 0) there.push_back({reservation, std::min(count, (over->load - limit + each - 1) / each)});
      gpus += count * each;
    }
    const auto moves = [&](const Candidate& it) {
      return !exhausted() && move_slices(*it.reservation, island, host, it.count);
    };
    // Where all must go, one that cannot is enough to know.
    const auto last = limit == 0 && !there.empty() ? there.rbegin() + 1 : there.rend();
    if (over->load - gpus > limit || std::none_of(there.rbegin(), last, moves)) return false;
  }
  return false;
}

// Frees a node at that instant, by moving all that the emptiest host then carries.
bool Packer::vacate_a_host(const IslandState& island, Time time) {
  const Span instant{time, time + kSecond};
  std::vector<std::pair<int, HostNumber>> by_load;
  for (const auto& [number, host] : island.hosts) {
    const int load = host.gpus.load_at(time);
    // A machine that is overdue would keep the node whatever moved, and so would a driver that is at work on
    // it.
    const bool in_handover = host.instance != nullptr && host.instance->state != InstanceState::running;
    if (load > 0 && !host.reservations.empty() && !in_handover && overdue_gpus(state_, host) == 0)
      by_load.emplace_back(load, number);
  }
  steps_ += static_cast<int>(island.hosts.size()) / 2;
  std::ranges::sort(by_load);
  int tried = 0;
  for (const auto& [load, number] : by_load) {
    if (tried == kHostsTried || exhausted()) break;
    if (pieces(island, number, instant).front().load == 0) continue;
    ++tried;
    const Mark before = mark();
    if (clear_host(island, number, instant, 0)) return true;
    roll_back(before);
  }
  return false;
}

std::optional<PackingPlan> Packer::keep_slices(const Reservation& reservation, Span span, int more) {
  freeze(reservation);
  std::set<int> islands;
  for (const Placement& placement : reservation.placements) {
    const IslandState& island = state_.island(placement.island);
    islands.insert(island.position);
    const int gpus = more * placement.count * state_.gpus_of(reservation.instance_type);
    if (!may_keep_host(state_, island.host(placement.host), span) || !is_safe(island, placement.host, span))
      return std::nullopt;
    if (gpus > 0) add_slices(island, placement.host, span, gpus);
  }
  for (const Placement& placement : reservation.placements) {
    const IslandState& island = state_.island(placement.island);
    if (!clear_host(island, placement.host, span, island.node_gpus())) return std::nullopt;
  }
  for (const int position : islands) {
    const IslandState& island = state_.islands()[position];
    if (!clear(island, span, std::max(island.sellable(), 0), true)) return std::nullopt;
  }
  return PackingPlan{moves_, {}};
}

std::vector<Move> Packer::empty_host_at(const IslandState& island, HostNumber host, Time time) {
  return clear_host(island, host, {time, time + kSecond}, 0) ? moves_ : std::vector<Move>();
}

std::vector<Move> Packer::rescue(const IslandState& island, const std::vector<SliceAt>& slices,
                                 Spared spared) {
  spared_ = std::move(spared);
  for (const auto& [reservation, host] : slices) {
    int count = movable_slices(*reservation, island, host);
    while (count > 0 && !exhausted()) {
      const bool moved = move_slices(*reservation, island, host, count);
      count = moved ? movable_slices(*reservation, island, host) : count / 2;
    }
  }
  return moves_;
}

}  // namespace berth::ledger
