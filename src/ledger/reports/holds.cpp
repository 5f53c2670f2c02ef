#include "ledger/reports/holds.h"

#include "ledger/model/names.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

// Instances outside reservations are counted together where only their start differs.
void add_instances(const IslandState& island, Time now, std::vector<IslandHold>& holds) {
  std::map<std::tuple<std::string_view, std::string, Time, Time>, std::size_t> places;
  for (const auto& [serial, instance] : island.instances) {
    const bool interruptible = instance->tenure == Tenure::interruptible;
    const Span span = interruptible ? Span{instance->launched_at, instance->terminate_at} : instance->hold;
    if (span.empty() || span.end <= now) continue;
    const std::string_view kind = interruptible                        ? "interruptible"
                                  : instance->role() == Role::pod_host ? "pods"
                                                                       : "on-demand";
    const auto [place, added] =
        places.try_emplace({kind, instance->account, std::max(span.start, now), span.end}, holds.size());
    if (added) holds.push_back({"", kind, instance->account, span});
    IslandHold& hold = holds[place->second];
    hold.span.start = std::min(hold.span.start, span.start);
    ++hold.share.count;
    if (span.start <= now) ++hold.share.used;
  }
}

}  // namespace

std::vector<IslandHold> holds_on(const IslandState& island, Time now) {
  std::vector<IslandHold> holds;
  for (const auto& [key, reservation] : island.reservations) {
    if (reservation->finished()) continue;
    for (const Placement& share : reservation->placements) {
      if (share.island != island.name()) continue;
      holds.push_back(
          {reservation->id, name_of(reservation->form()), reservation->account, reservation->span, share});
    }
  }
  add_instances(island, now, holds);
  for (const auto& [serial, window] : island.maintenance) {
    if (window->window.end <= now) continue;
    holds.push_back({window->id,
                     "maintenance",
                     "",
                     window->window,
                     {.count = window->count, .used = static_cast<int>(window->nodes.size())}});
  }
  return holds;
}

int held_for_maintenance(const IslandState& island, Time now) {
  int nodes = 0;
  for (const auto& [serial, window] : island.maintenance) {
    for_each_hold(*window, [&](const std::string& /*island*/, Span held, int count) {
      if (held.contains(now)) nodes += count;
    });
  }
  return nodes;
}

}  // namespace berth::ledger
