#include "model/floor.h"

#include <algorithm>

namespace berth::model {
namespace {

int count_at(const std::vector<Span>& bars, Time time) {
  return static_cast<int>(std::ranges::count_if(bars, [&](Span bar) { return bar.contains(time); }));
}

bool has_seats(std::vector<Span> bars, int seats) {
  std::ranges::sort(bars, {}, &Span::start);
  std::vector<Time> free_from(seats);
  for (const Span bar : bars) {
    const auto seat = std::ranges::find_if(free_from, [&](Time time) { return time <= bar.start; });
    if (seat == free_from.end()) return false;
    *seat = bar.end;
  }
  return true;
}

void draw(std::vector<Span>& bars, Span span, int count, Time now) {
  span.start = std::max(span.start, now);
  if (!span.empty()) bars.insert(bars.end(), count, span);
}

void draw_holds(Floors& floors, const Fleet& fleet, const StoredRecords& stored, Time now) {
  const auto take = [&](const Site& site, const std::string& type, Span span, int count) {
    Floor& floor = floors.at(site.island);
    if (site.host == 0) return draw(floor.admitted, span, count, now);
    const auto found = fleet.instance_types.find(type);
    if (found != fleet.instance_types.end())
      draw(floor.hosts[site.host].gpus, span, count * found->second.accelerator.count, now);
  };
  for (const auto& [id, it] : stored.all<Reservation>()) {
    for (const Placement& placement : it.placements)
      take(placement.site(), it.instance_type, {it.span.start, it.timetable.held_until}, placement.count);
  }
  for (const auto& [id, it] : stored.all<Instance>()) {
    if (it.island.empty()) continue;
    if (it.host_number == 0 || it.is_slice()) take(it.site(), it.instance_type, it.hold, 1);
    if (it.tenure == Tenure::overdue && !it.node.empty() && !it.is_slice()) ++floors.at(it.island).overdue;
  }
  for (const auto& [id, slot] : stored.all<PodSlot>()) {
    if (slot.site.host == 0) continue;
    HostPlan& host = floors.at(slot.site.island).hosts[slot.site.host];
    host.cluster = slot.cluster;
    draw(host.gpus, {slot.held_from, slot.timetable.held_until}, slot.shape.gpus, now);
  }
}

}  // namespace

int HostPlan::most_taken(Span span) const {
  int most = count_at(gpus, span.start);
  for (const Span bar : gpus) {
    if (span.contains(bar.start)) most = std::max(most, count_at(gpus, bar.start));
  }
  return most;
}

std::vector<Span> HostPlan::gaps(Span span) const {
  std::vector<Span> bars = gpus;
  std::ranges::sort(bars, {}, &Span::start);
  std::vector<Span> found;
  for (const Span bar : bars) {
    if (const Span gap = span.intersect({span.start, bar.start}); !gap.empty()) found.push_back(gap);
    span.start = std::max(span.start, bar.end);
  }
  if (!span.empty()) found.push_back(span);
  return found;
}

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
  return has_seats(admitted, size() - island->spares) && std::ranges::all_of(hosts, [&](const auto& entry) {
           return has_seats(entry.second.gpus, node_gpus);
         });
}

Floors draw_floors(const Fleet& fleet, const StoredRecords& stored, Time now) {
  Floors floors;
  for (const Island& island : fleet.islands) {
    Floor& floor = floors[island.name];
    floor.island = &island;
    floor.node_gpus = fleet.instance_types.at(island.instance_type).accelerator.count;
    for (const std::string& name : island.nodes) {
      const auto* node = stored.find<Node>(name);
      if (node != nullptr && node->health != Health::healthy) ++floor.failed;
    }
  }
  draw_holds(floors, fleet, stored, now);
  for (auto& [name, floor] : floors) {
    for (const auto& [number, host] : floor.hosts) {
      for (const Span held : HostPlan{host.gaps({now, kForever})}.gaps({now, kForever}))
        floor.admitted.push_back(held);
    }
  }
  for (const auto& [id, window] : stored.all<Maintenance>()) {
    Floor& floor = floors.at(window.island);
    draw(window.forced ? floor.forced : floor.admitted, {window.held_from, window.window.end}, window.count,
         now);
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
