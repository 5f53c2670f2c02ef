#include "ledger/nodes/leases.h"

#include <algorithm>
#include <map>

#include "ledger/compute/reclaim.h"
#include "ledger/nodes/cluster_nodes.h"
#include "ledger/nodes/handover.h"

namespace berth::ledger {
namespace {

using QueueNode = ReportQueue::Member;

// A booking's nodes are held for it from this long before its turnaround, even those that the queue does not
// want. From then on nobody else can get them, whatever becomes of the controller.
constexpr Duration kFixedAhead = kHour;

// When the node will be empty, if the queue is given no more time. `open_until` counts as well as the fence
// that was reported, since the controller may have moved the fence there in the meantime.
Time clear_time(const State& state, const QueueNode& node, Time open_until) {
  const Duration turnaround = state.policy().turnaround;
  const Time fence = std::max(node.fenced_from, open_until);
  Time clear_at = fence > state.now() ? fence + turnaround : state.now();
  if (node.busy_until) {
    // A job that should have ended is still there, and may be until the next report.
    const Time still_there = state.now() + std::clamp(turnaround, kSecond, kMinute);
    clear_at = std::max({clear_at, *node.busy_until + turnaround, still_there});
  }
  return clear_at;
}

const Maintenance* window_for(const State& state, const NodeName& node) {
  const auto* record = state.find<Node>(node);
  return record != nullptr ? state.find<Maintenance>(record->earmark) : nullptr;
}

// How much of the span the node can be held for, without a break.
Time reach_of(const State& state, const IslandState& island, const NodeName& node, Span span) {
  const Maintenance* window = window_for(state, node);
  if (window != nullptr) span.end = std::min(span.end, window->window.start);
  if (span.empty() || island.sellable() <= 0) return span.start;
  // Maintenance holds a named node until its window, and lets the queue have it meanwhile.
  if (window != nullptr && !window->forced) return window->held_from <= span.start ? span.end : span.start;
  return island.calendar.first_above(island.sellable() - 1, span).value_or(span.end);
}

void hold_until(Transaction& tx, const Instance& lease, Time end) {
  const Time old_end = lease.hold.end;
  if (end == old_end) return;
  tx.edit(lease, [&](Instance& draft) { draft.hold.end = draft.timetable.held_until = end; });
  const Maintenance* window = window_for(tx.state(), lease.node);
  if (window != nullptr && !window->forced && window->held_from <= old_end)
    tx.edit(*window, [&](Maintenance& edited) { edited.held_from = end; });
}

bool may_be_leased(const State& state, const IslandQueue& queue, const NodeName& node) {
  const auto* record = state.find<Node>(node);
  return is_vacant(state, node) && (record == nullptr || record->orders.empty()) &&
         is_within_reach(state, node, queue.cluster, Reach::joinable);
}

// It holds nothing yet.
const Instance& begin_lease(Transaction& tx, const IslandQueue& queue, const NodeName& node, Time clear_at) {
  Instance draft = draft_instance(tx, *queue.island,
                                  {.use = ClusterNode{{queue.cluster}, Lease{tx.now(), clear_at}},
                                   .tenure = Tenure::hold,
                                   .hold = {tx.now(), tx.now()},
                                   .timetable = {.held_until = tx.now()}});
  bind_node(tx, draft, node);
  return tx.put(std::move(draft));
}

// The latest that the node's hold may end, for the sake of whoever has the node next.
Time needed_from(const State& state, const NodeName& node, const Instance* lease) {
  const Maintenance* window = window_for(state, node);
  return std::min({state.named_from(node), window != nullptr ? window->window.start : kForever,
                   lease != nullptr ? lease->terminate_at : kForever});
}

// Where more is held than the island can sell, as after a failure, gives the times by which leases should
// end. Those that can be emptied soonest give way.
std::map<NodeName, Time> choose_cuts(const State& state, const IslandQueue& queue) {
  const IslandState& island = *queue.island;
  const Span future{state.now(), kForever};
  if (island.unsold(future) >= 0) return {};
  Calendar planned;
  for (const Piece& piece : island.calendar.pieces(future)) planned.add(piece.span, piece.load);

  struct Candidate {
    const Instance* lease = nullptr;
    Span kept;
    std::pair<Time, Time> rank;
  };
  std::vector<Candidate> candidates;
  for (const QueueNode* node : queue.nodes) {
    const Instance* lease = lease_on(state, node->name, queue.cluster);
    if (lease == nullptr || is_earmarked(state, node->name)) continue;
    const Time end = std::clamp(needed_from(state, node->name, lease), state.now(), lease->hold.end);
    if (end < lease->hold.end) planned.add({end, lease->hold.end}, -1);
    candidates.push_back(
        {lease, {state.now(), end}, {lease->lease().open_until, node->busy_until.value_or(Time{})}});
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::rank);
  std::map<NodeName, Time> cuts;
  for (const auto& [lease, kept, rank] : candidates) {
    const std::optional<Time> lack =
        kept.empty() ? std::nullopt : planned.first_above(island.sellable(), kept);
    if (!lack) continue;
    planned.add({*lack, kept.end}, -1);
    cuts.emplace(lease->node, *lack);
  }
  return cuts;
}

// Until when the node should be held: for the queue, or else for a booking that is about to start.
Time wanted_until(const State& state, const QueueNode& node, Time limit) {
  const Duration turnaround = state.policy().turnaround;
  if (state.named_from(node.name) <= state.now() + turnaround + kFixedAhead) return limit;
  return node.lease_until > state.now() ? std::min(limit, node.lease_until + turnaround) : state.now();
}

void open_lease(Transaction& tx, const Instance& lease, Time until) {
  const Duration turnaround = tx.policy().turnaround;
  tx.edit(lease, [&](Instance& draft) {
    Lease& terms = draft.cluster_node().lease.value();
    // One that is closed keeps the time at which it closed, so that later reports change nothing.
    terms.open_until = until > tx.now() ? until : std::min(terms.open_until, tx.now());
    if (until > tx.now()) terms.clear_at = std::max(terms.clear_at, until + turnaround);
  });
}

}  // namespace

const Instance* lease_on(const State& state, const NodeName& node, const ClusterName& cluster) {
  const auto* record = state.find<Node>(node);
  const auto* occupant = record != nullptr ? state.find<Instance>(record->instance()) : nullptr;
  const bool found =
      occupant != nullptr && occupant->is_lease() && occupant->live() && occupant->cluster() == cluster;
  return found ? occupant : nullptr;
}

void cover_jobs(Transaction& tx, const IslandQueue& queue) {
  const State& state = tx.state();
  std::vector<const Instance*> uncovered;
  for (const QueueNode* node : queue.nodes) {
    const Instance* lease = lease_on(state, node->name, queue.cluster);
    const Time clear_at = clear_time(state, *node, lease != nullptr ? lease->lease().open_until : Time{});
    if (lease == nullptr && node->busy_until && may_be_leased(state, queue, node->name))
      lease = &begin_lease(tx, queue, node->name, clear_at);
    if (lease == nullptr) continue;
    // One that is empty keeps the time at which it came to be so.
    tx.edit(*lease, [&](Instance& draft) {
      Time& stored = draft.cluster_node().lease.value().clear_at;
      stored = clear_at > tx.now() ? clear_at : std::min(stored, clear_at);
    });
    hold_until(tx, *lease, std::min(clear_at, lease->hold.end));
    if (clear_at > lease->hold.end && !lease->noticed()) uncovered.push_back(lease);
  }
  // If some must be left in a booking's way, let it be those that will be gone soonest.
  std::ranges::stable_sort(uncovered, std::greater(),
                           [](const Instance* it) { return it->lease().clear_at; });
  for (const Instance* lease : uncovered) {
    const Span lacking{lease->hold.end, lease->lease().clear_at};
    hold_until(tx, *lease, reach_of(state, *queue.island, lease->node, lacking));
  }
  for (const Instance* lease : uncovered) {
    if (lease->hold.end > tx.now()) continue;
    end_lease(tx, *lease);
    advance_handover(tx, *lease);  // so that the node counts as lost before any lease is renewed
  }
}

void renew_leases(Transaction& tx, const IslandQueue& queue) {
  const State& state = tx.state();
  const IslandState& island = *queue.island;
  const std::map<NodeName, Time> cuts = choose_cuts(state, queue);
  // The queue takes no node that interruptible work would then have to give up.
  int spare_for_queue = island.interruptible.empty() ? island.size() : interruptible_room(state, island);

  // Room goes first to the nodes that bookings will need, so that they are not lost to others on the way.
  std::vector<const QueueNode*> nodes = queue.nodes;
  std::ranges::stable_sort(nodes, {}, [&](const QueueNode* it) { return state.named_from(it->name); });
  for (const QueueNode* node : nodes) {
    const Instance* lease = lease_on(state, node->name, queue.cluster);
    if (lease == nullptr && (spare_for_queue == 0 || !may_be_leased(state, queue, node->name))) continue;
    Time limit = needed_from(state, node->name, lease);
    if (const auto cut = cuts.find(node->name); cut != cuts.end()) limit = cut->second;
    const Span more{lease != nullptr ? lease->hold.end : tx.now(), wanted_until(state, *node, limit)};
    const Time end = reach_of(state, island, node->name, more);
    const Time open_until = std::min(node->lease_until, std::min(end, limit) - tx.policy().turnaround);
    if (lease == nullptr) {
      const bool reaches_booking = end > tx.now() && end == state.named_from(node->name);
      if (open_until <= tx.now() && !reaches_booking) continue;
      lease = &begin_lease(tx, queue, node->name, clear_time(state, *node, Time{}));
      --spare_for_queue;
    }
    hold_until(tx, *lease, end);
    open_lease(tx, *lease, open_until);
    if (end <= tx.now()) end_lease(tx, *lease);
  }
}

void end_lease(Transaction& tx, const Instance& lease) {
  terminate(tx, lease, {"Server.LeaseEnded", "Its lease has ended"});
}

}  // namespace berth::ledger
