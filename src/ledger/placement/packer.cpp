#include "ledger/placement/packer.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/core/invariant.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

// Reservations looked at, and of those tried, to clear one overloaded instant.
constexpr int kScanLimit = 256;
constexpr std::size_t kCandidateLimit = 12;

// Where this many hosts are this full, moving slices makes room for about one request in a thousand, and
// trying costs fifty times what a booking does.
constexpr std::size_t kManyHosts = 64;
constexpr int kTightlyPackedPercent = 90;

// Best fit; among equals, the island that is good for fewer other things.
auto whole_rank(const IslandState& island, int unsold) {
  return std::tuple{unsold, island.spec->sells.size(), island.size(), island.position};
}

// No moves can free more nodes than this.
int most_by_moving(const Pool& pool, Span span) {
  const int unsold = pool.islands.size() < 2 ? 0 : pool.sellable - pool.calendar.peak(span);
  if (pool.host_loads.empty()) return unsold;
  int by_gpus = 0;
  for (const IslandState* island : pool.islands) by_gpus += std::max(0, gpus_by_moving(*island, span));
  return std::max(unsold, by_gpus / pool.gpus());
}

}  // namespace

int free_gpus(const IslandState& island, Span span) {
  if (island.spec->sizes.empty()) return island.unsold(span) * island.node_gpus();
  return island.sellable() * island.node_gpus() - island.gpus.peak(span);
}

int gpus_by_moving(const IslandState& island, Span span) {
  const int free = free_gpus(island, span);
  const bool tight = island.hosts.size() >= kManyHosts &&
                     free * 100 < island.sellable() * island.node_gpus() * (100 - kTightlyPackedPercent);
  return tight ? island.unsold(span) * island.node_gpus() : free;
}

int PackingPlan::count() const {
  int total = 0;
  for (const IslandCount& island : islands) total += island.count;
  return total;
}

std::optional<PackingPlan> Packer::place_whole(const Pool& pool, Form form, Span span, int count,
                                               const ClusterRoom& cluster) {
  if (pool.whole != nullptr) {
    SliceRequest request = slices_of(pool, form, span, count);
    request.one_island = true;
    const PackingPlan plan = place_slices(request);
    return plan.count() == count ? std::optional(plan) : std::nullopt;
  }
  const IslandState* best = nullptr;
  int best_unsold = 0;
  for (const IslandState* island : pool.islands) {
    if (island->sellable() < count || !island->sells(form)) continue;
    const auto beats_best = [&](int unsold) {
      return best == nullptr || whole_rank(*island, unsold) < whole_rank(*best, best_unsold);
    };
    if (!beats_best(count)) continue;  // not even with an exact fit, so its calendar need not be read
    const int free = island->unsold(span);
    if (free >= count && beats_best(free) && cluster.admits(*island, span, count)) {
      best = island;
      best_unsold = free;
    }
  }
  if (best != nullptr) return PackingPlan{{}, {{best, count}}};
  return repack_for_whole(pool, form, span, count, cluster);
}

std::optional<PackingPlan> Packer::repack_for_whole(const Pool& pool, Form form, Span span, int count,
                                                    const ClusterRoom& cluster) {
  if (most_by_moving(pool, span) < count) return std::nullopt;
  std::vector<IslandCount> targets = by_room(pool, form, span, count);
  std::erase_if(targets, [&](const IslandCount& it) { return !cluster.admits(*it.island, span, count); });
  for (const bool may_chain : {false, true}) {
    for (const IslandCount& target : targets) {
      if (exhausted()) return std::nullopt;
      if (make_room(*target.island, span, count, may_chain))
        return PackingPlan{moves_, {{target.island, count}}};
    }
  }
  return std::nullopt;
}

std::optional<PackingPlan> Packer::place_on(const IslandState& island, Span span, int count) {
  if (!make_room(island, span, count, true)) return std::nullopt;
  return PackingPlan{moves_, {{&island, count}}};
}

std::optional<PackingPlan> Packer::place_on(const Pool& pool, const IslandState& island, Span span,
                                            int count) {
  if (pool.whole == nullptr) return place_on(island, span, count);
  const PackingPlan plan = place_slices({{&island}, {island.node_gpus()}, {pool.gpus()}, span, count});
  return plan.count() == count ? std::optional(plan) : std::nullopt;
}

PackingPlan Packer::spread(const Transaction& tx, const Pool& pool, Form form, Span span, int count) {
  if (pool.whole != nullptr) return place_slices(slices_of(pool, form, span, count));
  std::vector<IslandCount> rooms;
  for (const IslandState* island : pool.islands) {
    const int room = island->sells(form) ? tx.room(*island, span) : 0;
    if (room > 0) rooms.push_back({island, room});
  }
  const auto rank = [](const IslandCount& room) {
    return std::tuple{room.island->sells(Form::blocks), room.count, room.island->size(),
                      room.island->position};
  };
  std::sort(rooms.begin(), rooms.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });

  PackingPlan plan;
  int wanted = count;
  for (const IslandCount& room : rooms) {
    if (wanted == 0) return plan;
    plan.islands.push_back({room.island, std::min(wanted, room.count)});
    add(*room.island, span, plan.islands.back().count);
    wanted -= plan.islands.back().count;
  }

  wanted = std::min(wanted, most_by_moving(pool, span) - plan.count());
  if (wanted <= 0) return plan;
  for (const IslandCount& target : by_room(pool, form, span, 1)) {
    for (int attempt = wanted; attempt > 0 && !exhausted();) {
      if (make_room(*target.island, span, attempt, true)) {
        plan.islands.push_back({target.island, attempt});
        wanted -= attempt;
        attempt = std::min(attempt, wanted);
      } else {
        attempt /= 2;
      }
    }
  }
  plan.moves = moves_;
  return plan;
}

PackingPlan Packer::relieve(const IslandState& island, Span span, int limit) {
  // Sharing hosts more tightly changes who goes without. That is never news to somebody whose time has begun:
  // it is done only if then nobody does.
  const Time now = state_.now();
  if (span.contains(now) && !island.hosts.empty()) {
    spared_ = [&island](const IslandState& it, HostNumber /*host*/, Span /*span*/) { return &it == &island; };
    if (clear(island, span, limit, true)) return {moves_, {}};
    roll_back({});
    steps_ = 0;
  }
  spared_ = [now, &island](const IslandState& it, HostNumber /*host*/, Span held) {
    return &it == &island && (held.start > now || it.calendar.load_at(now) <= it.deliverable());
  };
  // One stretch that cannot be cleared does not give up the later ones.
  while (!span.empty() && !exhausted() && !clear(island, span, limit, true)) {
    const std::optional<Overload> stuck = first_overload(island, span, limit);
    span.start = stuck ? island.calendar.next_change(stuck->time) : span.end;
  }
  return {moves_, {}};
}

Span Packer::remaining_hold(const Reservation& reservation) const {
  return hold_span(reservation).intersect({state_.now(), kForever});
}

int Packer::unsold(const IslandState& island, Span span) {
  ++steps_;
  const auto room = [&](Span piece) {
    return tx_ != nullptr ? tx_->room(island, piece) : island.unsold(piece);
  };
  const auto found = overlay_.find({&island, 0});
  if (found == overlay_.end()) return room(span);
  int least = std::numeric_limits<int>::max();
  found->second.for_each_piece(span,
                               [&](Span piece, int net) { least = std::min(least, room(piece) - net); });
  return least;
}

std::optional<Packer::Overload> Packer::first_overload(const IslandState& island, Span span, int limit) {
  ++steps_;
  std::optional<Overload> first;
  overlay_[{&island, 0}].for_each_piece(span, [&](Span piece, int net) {
    if (first) return;
    if (const auto time = island.calendar.first_above(limit - net, piece)) {
      first = Overload{*time, island.calendar.load_at(*time) + net - limit};
    }
  });
  return first;
}

// The islands that could ever take `count`, roomiest first.
std::vector<IslandCount> Packer::by_room(const Pool& pool, Form form, Span span, int count) {
  std::vector<IslandCount> rooms;
  for (const IslandState* island : pool.islands) {
    if (island->sellable() >= count && island->sells(form)) rooms.push_back({island, unsold(*island, span)});
  }
  std::sort(rooms.begin(), rooms.end(), [](const IslandCount& a, const IslandCount& b) {
    return std::pair{-a.count, a.island->position} < std::pair{-b.count, b.island->position};
  });
  return rooms;
}

const IslandState* Packer::tightest(const std::vector<const IslandState*>& islands, Span span, int count) {
  std::optional<IslandCount> best;
  for (const IslandState* island : islands) {
    const IslandCount room{island, unsold(*island, span)};
    if (room.count >= count &&
        (!best || whole_rank(*island, room.count) < whole_rank(*best->island, best->count)))
      best = room;
  }
  return best ? best->island : nullptr;
}

int Packer::movable(const Reservation& reservation, const IslandState& island) const {
  if (reservation.finished() || reservation.tied_to_island() || !reservation.associations.empty()) return 0;
  if (!reservation.spans_islands() && reservation.state != ReservationState::scheduled) return 0;
  if (frozen_.contains(reservation.serial)) return 0;
  // Its slot is what counts a node that is earmarked for maintenance.
  for (const auto& [serial, maintenance] : island.maintenance) {
    if (maintenance->holder == reservation.id) return 0;
  }
  int count = 0;
  for (const Placement& placement : reservation.placements) {
    if (placement.host == 0 && placement.island == island.name()) count = placement.idle();
  }
  for (const Move& made : moves_) {
    if (made.reservation == &reservation && made.from == &island && made.from_host == 0) count -= made.count;
  }
  return count;
}

bool Packer::may_receive(const IslandState& island, const Reservation& reservation) const {
  if (!island.sells(reservation.form())) return false;
  const bool imminent = reservation.state == ReservationState::scheduled &&
                        reservation.span.start < state_.now() + reclaim_lead(state_.policy());
  return !imminent || (island.interruptible.empty() && island.dated.empty());
}

// Those that would clear the overload alone come first, smallest first; then the rest, largest first.
std::vector<Packer::Candidate> Packer::candidates(const IslandState& island, Overload overload) {
  std::vector<Candidate> found;
  if (island.pool->islands.size() < 2) return found;
  int scanned = 0;
  for (auto it = island.reservations.lower_bound({overload.time + kSecond, 0});
       it != island.reservations.end() && scanned < kScanLimit; ++it, ++scanned) {
    const Reservation& reservation = *it->second;
    const int count = reservation.span.start <= overload.time ? movable(reservation, island) : 0;
    if (count == 0) continue;
    found.push_back({&reservation, reservation.spans_islands() ? std::min(count, overload.excess) : count});
  }
  steps_ += 1 + scanned / 4;
  const auto rank = [&](const Candidate& it) {
    const bool enough = it.count >= overload.excess;
    return std::tuple{!enough, enough ? it.count : -it.count, it.reservation->serial};
  };
  std::sort(found.begin(), found.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  found.resize(std::min(found.size(), kCandidateLimit));
  return found;
}

// On failure, the moves that were possible stay in the plan.
bool Packer::clear(const IslandState& island, Span span, int limit, bool may_chain) {
  while (const std::optional<Overload> overload = first_overload(island, span, limit)) {
    if (exhausted()) return false;
    const std::vector<Candidate> options = candidates(island, *overload);
    const auto directly = [&](const Candidate& it) { return !exhausted() && move_directly(it, island); };
    const auto by_chain = [&](const Candidate& it) { return !exhausted() && move_by_chain(it, island); };
    if (std::any_of(options.begin(), options.end(), directly)) continue;
    if (vacate_a_host(island, overload->time)) continue;
    if (!may_chain || std::none_of(options.begin(), options.end(), by_chain)) return false;
  }
  return true;
}

bool Packer::move_directly(const Candidate& candidate, const IslandState& from) {
  const Reservation& reservation = *candidate.reservation;
  const Span span = remaining_hold(reservation);
  const int least = reservation.spans_islands() ? 1 : candidate.count;
  const auto rank = [&](const IslandCount& it) {
    return std::tuple{-std::min(it.count, candidate.count), whole_rank(*it.island, it.count)};
  };
  std::optional<IslandCount> best;
  for (const IslandState* island : from.pool->islands) {
    if (island == &from || island->sellable() < least || !may_receive(*island, reservation)) continue;
    const IslandCount room{island, unsold(*island, span)};
    if (room.count >= least && (!best || rank(room) < rank(*best))) best = room;
  }
  if (best) move({&reservation, &from, best->island, std::min(best->count, candidate.count)});
  return best.has_value();
}

// Moves the candidate to an island that must in turn be cleared for it.
bool Packer::move_by_chain(const Candidate& candidate, const IslandState& from) {
  const Reservation& reservation = *candidate.reservation;
  const Span span = remaining_hold(reservation);
  for (const IslandCount& target : by_room(*from.pool, reservation.form(), span, candidate.count)) {
    if (exhausted()) return false;
    if (target.island == &from || !may_receive(*target.island, reservation)) continue;
    const Mark before = mark();
    move({&reservation, &from, target.island, candidate.count});
    if (clear(*target.island, span, target.island->sellable(), false)) return true;
    roll_back(before);
  }
  return false;
}

bool Packer::make_room(const IslandState& island, Span span, int count, bool may_chain) {
  const Mark before = mark();
  add(island, span, count);
  if (count <= island.sellable() && clear(island, span, island.sellable(), may_chain)) return true;
  roll_back(before);
  return false;
}

void Packer::add(const IslandState& island, Span span, int count) {
  overlay_[{&island, 0}].add(span, count);
  additions_.push_back({&island, span, count});
}

void Packer::move(const Move& move) {
  const Span span = remaining_hold(*move.reservation);
  add(*move.from, span, -move.count);
  add(*move.to, span, move.count);
  moves_.push_back(move);
}

void Packer::roll_back(Mark mark) {
  for (; additions_.size() > mark.additions; additions_.pop_back()) {
    const Addition& last = additions_.back();
    overlay_[{last.island, last.host}].add(last.span, -last.count);
  }
  moves_.resize(mark.moves);
}

void add_slots(Reservation& reservation, const Site& site, int count) {
  auto& placements = reservation.placements;
  auto placement = std::ranges::find_if(placements, [&](const Placement& it) { return it.is_at(site); });
  if (placement == placements.end())
    placement = placements.insert(placement, Placement{.island = site.island, .host = site.host});
  placement->count += count;
  invariant(placement->idle() >= 0, "a slot in use was taken away");
  // Slots that were short are the first to go.
  if (count < 0) placement->short_by = std::max(0, placement->short_by + count);
  if (placement->count == 0) placements.erase(placement);
}

void carry_out(Transaction& tx, const std::vector<Move>& moves) {
  for (const Move& move : moves) {
    tx.edit(*move.reservation, [&](Reservation& reservation) {
      add_slots(reservation, {move.from->name(), move.from_host}, -move.count);
      add_slots(reservation, {move.to->name(), move.to_host}, move.count);
    });
  }
}

}  // namespace berth::ledger
