#include "model/floor.h"

#include <algorithm>

namespace berth::model {
namespace {

int count_at(const std::vector<Span>& bars, Time time) {
  return static_cast<int>(std::ranges::count_if(bars, [&](Span bar) { return bar.contains(time); }));
}

}  // namespace

int Floor::admitted_at(Time time) const {
  return count_at(admitted, time);
}

int Floor::taken_at(Time time) const {
  return count_at(admitted, time) + count_at(forced, time);
}

int Floor::unsold(Span span) const {
  int most = taken_at(span.start);
  for (const auto* bars : {&admitted, &forced}) {
    for (const Span bar : *bars) {
      if (span.contains(bar.start)) most = std::max(most, taken_at(bar.start));
    }
  }
  return for_sale() - most;
}

bool Floor::seats_everyone() const {
  std::vector<Span> bars = admitted;
  std::ranges::sort(bars, {}, &Span::start);
  std::vector<Time> free_from(size() - island->spares);
  for (const Span bar : bars) {
    const auto node = std::ranges::find_if(free_from, [&](Time time) { return time <= bar.start; });
    if (node == free_from.end()) return false;
    *node = bar.end;
  }
  return true;
}

Floors draw_floors(const Fleet& fleet, const StoredRecords& stored, Time now) {
  Floors floors;
  for (const Island& island : fleet.islands) {
    Floor& floor = floors[island.name];
    floor.island = &island;
    for (const std::string& name : island.nodes) {
      const auto* node = stored.find<Node>(name);
      if (node != nullptr && node->health != Health::healthy) ++floor.failed;
    }
  }
  const auto draw = [&](std::vector<Span>& bars, Span span, int count) {
    span.start = std::max(span.start, now);
    if (!span.empty()) bars.insert(bars.end(), count, span);
  };
  for (const auto& [id, reservation] : stored.all<Reservation>()) {
    for (const Placement& placement : reservation.placements) {
      draw(floors.at(placement.island).admitted, {reservation.span.start, reservation.timetable.held_until},
           placement.count);
    }
  }
  for (const auto& [id, instance] : stored.all<Instance>()) {
    if (instance.island.empty()) continue;
    draw(floors.at(instance.island).admitted, instance.hold, 1);
    if (instance.tenure == Tenure::overdue && !instance.node.empty()) ++floors.at(instance.island).overdue;
  }
  for (const auto& [id, window] : stored.all<Maintenance>()) {
    Floor& floor = floors.at(window.island);
    draw(window.forced ? floor.forced : floor.admitted, {window.held_from, window.window.end}, window.count);
  }
  return floors;
}

const Floor* Scene::floor_of(const std::string& node) const {
  for (const auto& [name, floor] : floors) {
    if (std::ranges::count(floor.island->nodes, node) > 0) return &floor;
  }
  return nullptr;
}

Node Scene::node(const std::string& name) const {
  const auto* record = stored.find<Node>(name);
  return record != nullptr ? *record : Node{.id = name};
}

const Instance* Scene::occupant(const std::string& node) const {
  const auto* record = stored.find<Node>(node);
  return record != nullptr ? stored.find<Instance>(record->instance()) : nullptr;
}

}  // namespace berth::model
