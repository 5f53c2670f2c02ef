#include "ledger/placement/host_shortfall.h"

#include <algorithm>
#include <functional>

#include "ledger/compute/hosts.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

// The soonest that the host could lose its named node with time alone.
Time busy_until(const State& state, const IslandState& island, const HostState& host) {
  if (host.instance->node.empty())
    return state.now() + kSecond;  // the one that it waits for may go to another
  Time last = state.now();
  for (const auto& [serial, machine] : host.machines) {
    if (!machine->live() || machine->tenure == Tenure::interruptible) continue;
    const Time end = machine->holds_for_ever() ? kForever : machine->timetable.terminate_at;
    last = std::max(last, std::min(end, machine->terminate_at));
  }
  for (const auto& [serial, maintenance] : island.maintenance) {
    if (maintenance->forced) last = std::min(last, maintenance->window.start);
  }
  return std::max(std::min(last, host.instance->terminate_at), state.now() + kSecond);
}

// Pods that have begun have their nodes, so those that have not are the last to go without, too.
void add_pod_stakes(const State& state, const IslandState& island, HostNumber number,
                    std::vector<HostStake>& stakes) {
  const HostState& host = island.host(number);
  const Time from = std::max(state.now(), host.instance != nullptr ? host.instance->hold.end : Time{});
  for (const Piece& piece : host.gpus.pieces({from, kForever})) {
    if (piece.load > 0) stakes.push_back({0, number, piece.span});
  }
}

void add_stakes(const State& state, const IslandState& island, HostNumber number,
                std::vector<HostStake>& stakes) {
  const HostState& host = island.host(number);
  if (!host.cluster().empty()) return add_pod_stakes(state, island, number, stakes);
  const bool has_node = host.instance != nullptr && host.instance->tenure == Tenure::hold;
  const Time idle_from = has_node ? host.instance->hold.end : state.now();
  const Span ahead{has_node ? busy_until(state, island, host) : state.now(), kForever};
  Calendar claimed;
  const auto claim = [&](Serial serial, Span span) {
    span = span.intersect(ahead);
    if (!island.calendar.first_above(island.deliverable(), span)) return;
    for (const Piece& piece : claimed.pieces(span)) {
      if (piece.load > 0) continue;
      for (const Span part :
           {piece.span.intersect({Time{}, idle_from}), piece.span.intersect({idle_from, kForever})}) {
        if (!part.empty()) stakes.push_back({serial, number, part, part.start < idle_from});
      }
      claimed.add(piece.span, 1);
    }
  };
  for (const auto& [serial, reservation] : host.reservations)
    claim(serial, {reservation->span.start, wind_down_time(*reservation)});
  for (const auto& [serial, reservation] : host.reservations)
    claim(HostStake::kUnmissed, hold_span(*reservation));
}

}  // namespace

std::vector<HostStake> host_stakes(const State& state, const IslandState& island) {
  std::vector<HostStake> stakes;
  if (island.calendar.peak({state.now(), kForever}) <= island.deliverable()) return stakes;
  for (const auto& [number, host] : island.hosts) add_stakes(state, island, number, stakes);
  std::ranges::stable_sort(stakes, std::greater(),
                           [](const HostStake& it) { return std::pair{it.serial, it.host}; });
  return stakes;
}

int gpus_lacking(const State& state, const IslandState& island, const HostState& host) {
  const int overdue = overdue_gpus(state, host);
  if (overdue == 0) return 0;
  // Its node is on its way out, and the host can have no other until it has gone.
  if (host.instance != nullptr && !host.instance->live()) return island.node_gpus();
  int owed = host.gpus.load_at(state.now());
  for (const auto& [serial, reservation] : host.reservations) {
    if (!Span{wind_down_time(*reservation), reservation->timetable.held_until}.contains(state.now()))
      continue;
    for (const Placement& placement : reservation->placements) {
      if (placement.island == island.name() && &island.host(placement.host) == &host)
        owed -= placement.idle() * state.gpus_of(reservation->instance_type);
    }
  }
  return std::max(0, owed + overdue - island.node_gpus());
}

}  // namespace berth::ledger
