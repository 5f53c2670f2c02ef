// Keeps hosts in step with their slices, and the islands' calendars in step with the hosts.

#include "ledger/engine/state.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {

const HostState& IslandState::host(HostNumber number) const {
  static const HostState kNewHost;
  const auto found = hosts.find(number);
  return found == hosts.end() ? kNewHost : found->second;
}

HostState& State::mutable_host(IslandState& island, HostNumber number) {
  const auto [entry, fresh] = island.hosts.try_emplace(number);
  if (fresh) entry->second.column = island.pool->host_loads.add_column({island.position, number});
  return entry->second;
}

void State::hold_nodes(IslandState& island, Span span, int count) {
  island.calendar.add(span, count);
  island.pool->calendar.add(span, count);
  if (island.sells(Form::blocks)) island.pool->block_calendar.add(span, count);
}

// The node is held wherever the slices are the host's only ones, in whatever order they come and go.
void State::hold_slices(const Slices& slices, bool of_pods) {
  const Span span = slices.span;
  IslandState& island = mutable_island(slices.site.island);
  HostState& host = mutable_host(island, slices.site.host);
  const auto hold_gaps = [&](int sign) {
    for (const Span gap : host.gaps(span)) {
      hold_nodes(island, gap, sign);
      if (of_pods && !island.spec->sizes.empty()) island.gpus.add(gap, sign * island.node_gpus());
    }
  };
  if (slices.count > 0) hold_gaps(1);
  host.add(span, slices.each, slices.count);
  if (slices.count < 0) hold_gaps(-1);
  const int gpus = static_cast<int>(slices.each.gpus * slices.count);
  island.pool->host_loads.add(host.column, span, gpus);
  if (!of_pods) island.gpus.add(span, gpus);
}

}  // namespace berth::ledger
