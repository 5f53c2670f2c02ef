#include "model/shortfall.h"

#include <algorithm>
#include <functional>
#include <set>

#include "model/finding.h"
#include "model/slices.h"

namespace berth::model {
namespace {

struct Stake {
  const Reservation* reservation = nullptr;
  const Placement* placement = nullptr;
  int lost = 0;             // at the worst instant so far
  bool endangered = false;  // its island lacks a node at some time that it is owed one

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
  std::ranges::sort(stakes, std::greater(),
                    [](const Stake& it) { return std::pair{it.reservation->serial, it.placement->host}; });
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
    if (stake.placement->host == 0 &&
        Span{stake.closes_at(), stake.reservation->timetable.held_until}.contains(time))
      lack -= stake.placement->idle();
  }
  return lack;
}

// The hosts that need a node at that time and have nothing running, each with the oldest slice that would
// miss it, if any would.
std::map<HostNumber, const Stake*> idle_hosts(const Scene& scene, const Floor& floor,
                                              const std::vector<Stake>& stakes, Time time) {
  std::map<HostNumber, const Stake*> hosts;
  for (const auto& [number, host] : floor.hosts) {
    const Instance* instance = instance_of(scene.stored, {floor.island->name, number});
    const bool busy = instance != nullptr && instance->hold.contains(time);
    if (!busy && host.cluster.empty() && host.most_taken({time, time}) > 0) hosts[number] = nullptr;
  }
  for (const Stake& stake : stakes) {
    if (hosts.contains(stake.placement->host) && stake.is_owed_at(time))
      hosts[stake.placement->host] = &stake;
  }
  return hosts;
}

void share_out(const Scene& scene, const Floor& floor, int lack, std::vector<Stake>& stakes, Time time) {
  if (lack <= 0) return;
  const std::map<HostNumber, const Stake*> hosts = idle_hosts(scene, floor, stakes, time);
  for (const auto& [number, oldest] : hosts) lack -= oldest == nullptr ? 1 : 0;
  for (Stake& stake : stakes) {
    if (!stake.is_owed_at(time)) continue;
    const HostNumber host = stake.placement->host;
    stake.endangered = true;
    if (lack > 0 && host == 0) {
      stake.lost = std::max(stake.lost, std::min(lack, stake.placement->idle()));
      lack -= stake.placement->idle();
    } else if (lack > 0 && hosts.contains(host) && hosts.at(host) == &stake) {
      --lack;
      for (Stake& other : stakes) {
        if (other.placement->host == host && other.is_owed_at(time)) other.lost = other.placement->idle();
      }
    }
  }
}

// How many of the slices could be waiting for GPUs that a machine has kept beyond its time, or for a node.
int behind_overdue(const Scene& scene, const Stake& stake) {
  const auto is_overdue_there = [&](const auto& entry) {
    const Instance& it = entry.second;
    return it.host_number != 0 && it.site() == stake.placement->site() &&
           (it.is_slice() ? it.tenure == Tenure::overdue : it.node.empty());
  };
  return std::ranges::any_of(scene.stored.all<Instance>(), is_overdue_there) ? stake.placement->idle() : 0;
}

// What a host says that it can deliver now fits beside what has not been released.
void require_gpus_deliverable(const Scene& scene, const Floor& floor, const std::vector<Stake>& stakes) {
  std::map<HostNumber, int> promised;
  for (const Stake& stake : stakes) {
    if (stake.placement->host == 0 || !stake.is_owed_at(scene.now)) continue;
    const int slices = stake.placement->idle() - stake.placement->short_by;
    if (slices > 0)
      promised[stake.placement->host] += slices * gpus_of(scene.fleet, stake.reservation->instance_type);
  }
  for (auto [number, gpus] : promised) {
    for (const auto& [id, it] : scene.stored.all<Instance>()) {
      if (it.is_slice() && it.site() == Site{floor.island->name, number} &&
          it.tenure != Tenure::interruptible)
        gpus += gpus_of(scene.fleet, it.instance_type);
    }
    require(gpus <= floor.node_gpus, "a slice on {} would be refused, and is not marked as short",
            floor.island->name);
  }
}

// Which work a forced window will take is the ledger's choice, so that is judged when it happens.
int work_in_danger(const Scene& scene, const Floor& floor, const Stake& stake) {
  return static_cast<int>(std::ranges::count_if(scene.stored.all<Instance>(), [&](const auto& entry) {
    const Instance& it = entry.second;
    // One that waits for GPUs on a host that is losing its node has no notice of its own.
    const Instance* host = it.is_slice() && it.node.empty() ? instance_of(scene.stored, it.site()) : nullptr;
    return it.reservation_id == stake.reservation->id &&
           (it.noticed() || !floor.forced.empty() || (host != nullptr && host->noticed()));
  }));
}

void require_marked(const Scene& scene, const Floor& floor) {
  std::vector<Stake> stakes = stakes_newest_first(scene, floor.island->name);
  share_out(scene, floor, lack_at(scene, floor, stakes, scene.now) + floor.overdue, stakes, scene.now);
  for (const Stake& stake : stakes) {
    const int short_by = stake.placement->short_by;
    require(scene.now >= stake.closes_at() ||
                (short_by >= stake.lost && short_by <= std::max(stake.lost, behind_overdue(scene, stake))),
            "{} lacks {} on {}, and is marked as {} short", stake.reservation->id, stake.lost,
            floor.island->name, stake.placement->short_by);
  }
  require_gpus_deliverable(scene, floor, stakes);

  std::set<Time> changes{scene.now + Duration(1)};
  for (const auto* bars : {&floor.admitted, &floor.forced}) {
    for (const Span bar : *bars) changes.insert({bar.start, bar.end});
  }
  for (const Stake& stake : stakes) changes.insert({stake.reservation->span.start, stake.closes_at()});
  for (const Time time : changes) {
    if (time > scene.now && (floor.failed > 0 || !floor.forced.empty()))
      share_out(scene, floor, lack_at(scene, floor, stakes, time), stakes, time);
  }
  for (const Stake& stake : stakes) {
    require(std::max(stake.placement->at_risk, stake.placement->short_by) >= stake.lost,
            "{} will lack {} on {}, and is marked as {} at risk", stake.reservation->id, stake.lost,
            floor.island->name, stake.placement->at_risk);
    // Whether a host that has its node now will keep it is not known, so its later slices are warned too.
    const bool may_lose = stake.endangered && stake.placement->host != 0 &&
                          instance_of(scene.stored, stake.placement->site()) != nullptr;
    require(stake.placement->at_risk <=
                (may_lose ? stake.placement->idle() : std::max(stake.lost, stake.placement->short_by)) +
                    work_in_danger(scene, floor, stake),
            "{} is marked as at risk for no reason", stake.reservation->id);
  }
}

}  // namespace

void require_shortfalls_marked(const Scene& scene) {
  for (const auto& [name, floor] : scene.floors) require_marked(scene, floor);
}

}  // namespace berth::model
