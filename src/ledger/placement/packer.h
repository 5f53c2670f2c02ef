#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "ledger/engine/transaction.h"
#include "ledger/placement/cluster_room.h"

namespace berth::ledger {

struct Move {
  const Reservation* reservation = nullptr;
  const IslandState* from = nullptr;
  const IslandState* to = nullptr;
  int count = 0;
  HostNumber from_host = 0;
  HostNumber to_host = 0;
};

// What must happen before slices can have a node, from the least to the most.
enum class Effort : std::uint8_t { none, join, evict_pods, clear_node };

// Room on a named node, for slices that begin now and cannot make do with any node of an island.
struct NodeOffer {
  const IslandState* island = nullptr;
  NodeName name;
  HostNumber host = 0;  // if it is one already
  Resources size;
  Resources room;  // throughout their span
  Effort effort{};
};

struct IslandCount {
  const IslandState* island = nullptr;
  int count = 0;
  HostNumber host = 0;
  const NodeOffer* node = nullptr;  // one of the request's, if it had any
};

struct SliceRequest {
  std::vector<const IslandState*> islands;  // that may take them on any node: of one pool, in fleet order
  Resources node;                           // what any of those nodes has
  Resources each;
  Span span;  // empty for interruptible ones, which hold nothing
  int count = 0;
  bool one_island = false;
  ClusterName cluster;  // for pods
  IslandCount leaving;  // the host that they move from, if they do

  std::vector<NodeOffer> offers;  // in place of islands
  Resources usual;                // the proportions that later slices are likely to ask for
};

SliceRequest slices_of(const Pool& size, Form form, Span span, int count);

// Unsold throughout the span, on whatever nodes. Negative after failures.
int free_gpus(const IslandState& island, Span span);

// Those of them that are worth trying to bring together, by moving idle slices.
int gpus_by_moving(const IslandState& island, Span span);

// Where a request goes, and what must move first.
struct PackingPlan {
  std::vector<Move> moves;
  std::vector<IslandCount> islands;

  int count() const;
};

// Chooses islands and hosts, moving holds that nothing runs on where that lets a request fit. It only reads
// the state, and counts its work in steps rather than time, so a search and the purchase that follows it
// agree. One Packer makes one plan.
class Packer {
 public:
  // A step is one look at the calendar of one island or host.
  static constexpr int kStepBudget = 3000;

  explicit Packer(const State& state) : state_(state) {}

  // This one may also take back what the decision has let go, on an island that is short.
  explicit Packer(const Transaction& tx) : state_(tx.state()), tx_(&tx) {}

  // The reservation stays where it is.
  void freeze(const Reservation& reservation) { frozen_.insert(reservation.serial); }

  // All on one island.
  std::optional<PackingPlan> place_whole(const Pool& pool, Form form, Span span, int count,
                                         const ClusterRoom& cluster = {});

  // The part of place_whole() that follows when no island has room as things stand.
  std::optional<PackingPlan> repack_for_whole(const Pool& pool, Form form, Span span, int count,
                                              const ClusterRoom& cluster);

  // With a count of 0, only moves others away, for a hold that the caller has already put on the calendar.
  std::optional<PackingPlan> place_on(const IslandState& island, Span span, int count);

  // Instances of the pool's type, all on that island.
  std::optional<PackingPlan> place_on(const Pool& pool, const IslandState& island, Span span, int count);

  // As many as fit, up to `count`. Fragments and small islands fill first, so that big ones stay whole.
  PackingPlan spread(const Transaction& tx, const Pool& pool, Form form, Span span, int count);

  // Moves as much as it can of the load above `limit`.
  PackingPlan relieve(const IslandState& island, Span span, int limit);

  // As many as fit, up to the request's count; on one island, all or none.
  enum class Moving : std::uint8_t { nothing, idle_holds };
  PackingPlan place_slices(const SliceRequest& request, Moving moving = Moving::idle_holds);

  // What must move for a size's slices to stay on their hosts for the span. `more` is 1 if they do not hold
  // that span yet, and 0 if they do.
  std::optional<PackingPlan> keep_slices(const Reservation& reservation, Span span, int more);

  // What must move for the host to hold no node at that time. Nothing if it cannot be done.
  std::vector<Move> empty_host_at(const IslandState& island, HostNumber host, Time time);

  // Moves what it can of these slices, whose hosts will go without a node, to those that are spared.
  using SliceAt = std::pair<const Reservation*, HostNumber>;
  using Spared = std::function<bool(const IslandState&, HostNumber, Span)>;
  std::vector<Move> rescue(const IslandState& island, const std::vector<SliceAt>& slices, Spared spared);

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
    int count = 0;  // of nodes, or on a host of GPUs
    HostNumber host = 0;
  };
  struct Option {
    const IslandState* island = nullptr;
    HostNumber host = 0;
    int count = 0;        // of the slices that fit
    Duration new_time{};  // for which it would hold a node, and does not yet
    double fullness = 0;
    const NodeOffer* node = nullptr;
  };
  class Ranking;
  struct Joins {
    std::map<std::tuple<const IslandState*, std::int64_t, std::int64_t>, HostNumber>
        last_tried;                        // by nodes' size
    std::map<NodeName, IslandCount> made;  // with the room that each host has left
    std::set<std::pair<const IslandState*, HostNumber>> hosts;
  };
  struct Filling {
    std::vector<IslandCount> parts;
    Duration new_time{};
  };
  // Which hosts are tried, in turn: the cheapest of a few, the cheapest of all, and the roomiest of all.
  enum class Look : std::uint8_t { best, all, roomiest };
  enum class Nodes : std::uint8_t { unsold, any };
  struct Mark {
    std::size_t additions = 0;
    std::size_t moves = 0;
  };

  bool exhausted() const { return steps_ > kStepBudget; }
  Span remaining_hold(const Reservation& reservation) const;
  int unsold(const IslandState& island, Span span);
  std::optional<Overload> first_overload(const IslandState& island, Span span, int limit);
  std::vector<IslandCount> by_room(const Pool& pool, Form form, Span span, int count);

  const IslandState* tightest(const std::vector<const IslandState*>& islands, Span span, int count);

  std::vector<Piece> pieces(const IslandState& island, HostNumber host, Span span) const;
  bool is_safe(const IslandState& island, HostNumber host, Span span) const;
  std::optional<Option> weigh(const SliceRequest& request, const IslandState& island, HostNumber number,
                              const HostState& host);
  std::vector<Option> options(const SliceRequest& request, Look look, Nodes nodes);
  std::vector<Option> offered_options(const SliceRequest& request) const;
  HostNumber next_host_number(const IslandState& island) const;
  HostNumber empty_host(const SliceRequest& request, const IslandState& island, int count) const;
  bool has_node(const Option& option, Span span);
  bool join_later_host(const SliceRequest& request, Option& option, Joins& joins);
  Filling fill(const SliceRequest& request, const std::vector<Option>& options, Look look, Nodes nodes);
  Filling fill_one_island(const SliceRequest& request, const std::vector<Option>& options, Look look);
  std::vector<IslandCount> find_hosts(const SliceRequest& request);

  int movable_slices(const Reservation& reservation, const IslandState& island, HostNumber host) const;
  bool move_slices(const Reservation& reservation, const IslandState& from, HostNumber host, int count);
  bool clear_host(const IslandState& island, HostNumber host, Span span, int limit);
  bool vacate_a_host(const IslandState& island, Time time);

  int movable(const Reservation& reservation, const IslandState& island) const;
  bool may_receive(const IslandState& island, const Reservation& reservation) const;
  std::vector<Candidate> candidates(const IslandState& island, Overload overload);
  bool clear(const IslandState& island, Span span, int limit, bool may_chain);
  bool move_directly(const Candidate& candidate, const IslandState& from);
  bool move_by_chain(const Candidate& candidate, const IslandState& from);
  bool make_room(const IslandState& island, Span span, int count, bool may_chain);

  void add(const IslandState& island, Span span, int count);
  void add_slices(const IslandState& island, HostNumber host, Span span, int gpus);
  void move(const Move& move);
  Mark mark() const { return {additions_.size(), moves_.size()}; }
  void roll_back(Mark mark);

  const State& state_;
  const Transaction* tx_ = nullptr;
  int steps_ = 0;
  std::set<Serial> frozen_;
  HostLoads::Sample sample_;  // for the request whose options were last asked for
  bool passed_over_ = false;  // whether hosts were left out of those options
  Spared spared_;             // set while it moves holds that cannot be delivered

  // What the plan adds to the calendar of an island, under the host 0, and to those of its hosts.
  using Where = std::pair<const IslandState*, HostNumber>;
  std::map<Where, NetChange> overlay_;
  std::vector<Addition> additions_;
  std::vector<Move> moves_;
};

// Adds slots to a reservation's placement at a site, or with a negative count takes idle ones away.
void add_slots(Reservation& reservation, const Site& site, int count);

void carry_out(Transaction& tx, const std::vector<Move>& moves);

}  // namespace berth::ledger
