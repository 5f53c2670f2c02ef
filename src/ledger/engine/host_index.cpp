// Keeps hosts in step with their slices, and the islands' calendars in step with the hosts.

#include "ledger/engine/state.h"

namespace berth::ledger {
namespace {

// Only the pieces that end within the span, or with it, can have changed.
void enter_openings(IslandState& island, HostNumber number, const HostState& host, Span span, int sign) {
  for (const Piece& piece : host.gpus.pieces({span.start - kSecond, span.end})) {
    if (piece.load == 0 || piece.load >= island.node_gpus()) continue;
    const Opening opening{piece.span.end, island.position, number};
    if (sign < 0) {
      island.pool->openings.erase(opening);
    } else if (opening.end == kForever || host.gpus.load_at(opening.end) != piece.load) {
      island.pool->openings.insert(opening);
    }
  }
}

}  // namespace

const HostState& IslandState::host(HostNumber number) const {
  static const HostState kNewHost;
  const auto found = hosts.find(number);
  return found == hosts.end() ? kNewHost : found->second;
}

void State::hold_nodes(IslandState& island, Span span, int count) {
  island.calendar.add(span, count);
  island.pool->calendar.add(span, count);
  if (island.sells(Form::blocks)) island.pool->block_calendar.add(span, count);
}

// The node is held wherever the slices are the host's only ones, in whatever order they come and go.
void State::hold_slices(const Site& site, Span span, const Resources& each, int count, bool of_pods) {
  IslandState& island = mutable_island(site.island);
  HostState& host = island.hosts[site.host];
  const auto hold_gaps = [&](int sign) {
    for (const Span gap : host.gaps(span)) {
      hold_nodes(island, gap, sign);
      if (of_pods && !island.spec->sizes.empty()) island.gpus.add(gap, sign * island.node_gpus());
    }
  };
  enter_openings(island, site.host, host, span, -1);
  if (count > 0) hold_gaps(1);
  host.add(span, each, count);
  if (count < 0) hold_gaps(-1);
  enter_openings(island, site.host, host, span, 1);
  if (!of_pods) island.gpus.add(span, static_cast<int>(each.gpus * count));
}

}  // namespace berth::ledger
