#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "ledger/engine/transaction.h"

namespace berth::ledger {

struct Move {
  const Reservation* reservation = nullptr;
  const IslandState* from = nullptr;
  const IslandState* to = nullptr;
  int count = 0;
};

struct IslandCount {
  const IslandState* island = nullptr;
  int count = 0;
};

// Where a request goes, and what must move first.
struct PackingPlan {
  std::vector<Move> moves;
  std::vector<IslandCount> islands;

  int count() const;
};

// Chooses islands, moving holds that nothing runs on where that lets a request fit. It only reads the state,
// and counts its work in steps rather than time, so a search and the purchase that follows it agree.
// One Packer makes one plan.
class Packer {
 public:
  // A step is one look at one island's calendar.
  static constexpr int kStepBudget = 3000;

  explicit Packer(const State& state) : state_(state) {}

  // The reservation stays where it is.
  void freeze(const Reservation& reservation) { frozen_.insert(reservation.serial); }

  // All on one island.
  std::optional<PackingPlan> place_whole(const Pool& pool, Form form, Span span, int count);

  // The part of place_whole() that follows when no island has room as things stand.
  std::optional<PackingPlan> repack_for_whole(const Pool& pool, Form form, Span span, int count);

  // With a count of 0, only moves others away, for a hold that the caller has already put on the calendar.
  std::optional<PackingPlan> place_on(const IslandState& island, Span span, int count);

  // As many as fit, up to `count`. Fragments and small islands fill first, so that big ones stay whole.
  PackingPlan spread(const Transaction& tx, const Pool& pool, Form form, Span span, int count);

  // Moves as much as it can of the load above `limit`.
  PackingPlan relieve(const IslandState& island, Span span, int limit);

  int steps() const { return steps_; }

 private:
  struct Overload {
    Time time;
    int excess = 0;
  };
  struct Candidate {
    const Reservation* reservation = nullptr;
    int count = 0;
  };
  struct Addition {
    const IslandState* island = nullptr;
    Span span;
    int count = 0;
  };
  struct Mark {
    std::size_t additions = 0;
    std::size_t moves = 0;
  };

  bool exhausted() const { return steps_ > kStepBudget; }
  Span remaining_hold(const Reservation& reservation) const;
  int unsold(const IslandState& island, Span span);
  std::optional<Overload> first_overload(const IslandState& island, Span span, int limit);
  std::vector<IslandCount> by_room(const Pool& pool, Form form, Span span, int count);

  int movable(const Reservation& reservation, const IslandState& island) const;
  bool may_receive(const IslandState& island, const Reservation& reservation) const;
  std::vector<Candidate> candidates(const IslandState& island, Overload overload);
  bool clear(const IslandState& island, Span span, int limit, bool may_chain);
  bool move_directly(const Candidate& candidate, const IslandState& from);
  bool move_by_chain(const Candidate& candidate, const IslandState& from);
  bool make_room(const IslandState& island, Span span, int count, bool may_chain);

  void add(const IslandState& island, Span span, int count);
  void move(const Move& move);
  Mark mark() const { return {additions_.size(), moves_.size()}; }
  void roll_back(Mark mark);

  const State& state_;
  int steps_ = 0;
  std::set<Serial> frozen_;
  std::map<const IslandState*, NetChange> overlay_;
  std::vector<Addition> additions_;
  std::vector<Move> moves_;
};

// Adds slots to a reservation's placement on an island, or with a negative count takes idle ones away.
void add_slots(Reservation& reservation, const std::string& island, int count);

void carry_out(Transaction& tx, const std::vector<Move>& moves);

}  // namespace berth::ledger
