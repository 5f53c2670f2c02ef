#include "model/shortfall.h"

#include <algorithm>
#include <functional>
#include <set>

#include "model/finding.h"

namespace berth::model {
namespace {

struct Stake {
  const Reservation* reservation = nullptr;
  const Placement* placement = nullptr;
  int lost = 0;  // at the worst instant so far

  // From then on nothing can be launched into it, so nobody misses its idle slots.
  Time closes_at() const {
    return reservation->prepaid() ? reservation->timetable.terminate_at : reservation->span.end;
  }
  bool is_owed_at(Time time) const { return reservation->span.start <= time && time < closes_at(); }
};

std::vector<Stake> stakes_newest_first(const Scene& scene, const std::string& island) {
  std::vector<Stake> stakes;
  for (const auto& [id, reservation] : scene.stored.all<Reservation>()) {
    for (const Placement& placement : reservation.placements) {
      if (placement.island == island) stakes.push_back({&reservation, &placement});
    }
  }
  std::ranges::sort(stakes, std::greater(), [](const Stake& it) { return it.reservation->serial; });
  return stakes;
}

int lack_at(const Scene& scene, const Floor& floor, const std::vector<Stake>& stakes, Time time) {
  int lack = floor.taken_at(time) + floor.failed - floor.size();
  for (const auto& [id, window] : scene.stored.all<Maintenance>()) {
    if (window.island != floor.island->name || !Span{window.held_from, window.window.end}.contains(time))
      continue;
    // A node that has failed under maintenance is lost only once.
    for (const std::string& node : window.node.empty() ? window.nodes : std::vector{window.node})
      lack -= scene.node(node).health != Health::healthy ? 1 : 0;
  }
  for (const Stake& stake : stakes) {
    if (Span{stake.closes_at(), stake.reservation->timetable.held_until}.contains(time))
      lack -= stake.placement->idle();
  }
  return lack;
}

void share_out(int lack, std::vector<Stake>& stakes, Time time) {
  for (Stake& stake : stakes) {
    if (lack <= 0 || !stake.is_owed_at(time)) continue;
    stake.lost = std::max(stake.lost, std::min(lack, stake.placement->idle()));
    lack -= stake.placement->idle();
  }
}

// Which work a forced window will take is the ledger's choice, so that is judged when it happens.
int work_in_danger(const Scene& scene, const Floor& floor, const Stake& stake) {
  return static_cast<int>(std::ranges::count_if(scene.stored.all<Instance>(), [&](const auto& entry) {
    const Instance& it = entry.second;
    return it.reservation_id == stake.reservation->id && (it.noticed() || !floor.forced.empty());
  }));
}

void require_marked(const Scene& scene, const Floor& floor) {
  std::vector<Stake> stakes = stakes_newest_first(scene, floor.island->name);
  share_out(lack_at(scene, floor, stakes, scene.now) + floor.overdue, stakes, scene.now);
  for (const Stake& stake : stakes) {
    require(scene.now >= stake.closes_at() || stake.placement->short_by == stake.lost,
            "{} lacks {} on {}, and is marked as {} short", stake.reservation->id, stake.lost,
            floor.island->name, stake.placement->short_by);
  }

  std::set<Time> changes{scene.now + Duration(1)};
  for (const auto* bars : {&floor.admitted, &floor.forced}) {
    for (const Span bar : *bars) changes.insert({bar.start, bar.end});
  }
  for (const Stake& stake : stakes) changes.insert(stake.closes_at());
  for (const Time time : changes) {
    if (time > scene.now && (floor.failed > 0 || !floor.forced.empty()))
      share_out(lack_at(scene, floor, stakes, time), stakes, time);
  }
  for (const Stake& stake : stakes) {
    require(std::max(stake.placement->at_risk, stake.placement->short_by) >= stake.lost,
            "{} will lack {} on {}, and is marked as {} at risk", stake.reservation->id, stake.lost,
            floor.island->name, stake.placement->at_risk);
    require(stake.placement->at_risk <= stake.lost + work_in_danger(scene, floor, stake),
            "{} is marked as at risk for no reason", stake.reservation->id);
  }
}

}  // namespace

void require_shortfalls_marked(const Scene& scene) {
  for (const auto& [name, floor] : scene.floors) require_marked(scene, floor);
}

}  // namespace berth::model
