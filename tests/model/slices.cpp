#include "model/slices.h"

#include <algorithm>
#include <set>

#include "model/finding.h"
#include "model/loans.h"

namespace berth::model {
namespace {

std::vector<const Instance*> machines_on(const Scene& scene, const Site& site) {
  std::vector<const Instance*> machines;
  for (const auto& [id, it] : scene.stored.all<Instance>()) {
    if (it.is_slice() && it.site() == site) machines.push_back(&it);
  }
  return machines;
}

// Nothing is about to happen to its node, and nothing on it is late or has to be told to go.
bool is_settled(const Scene& scene, const Site& site, Span hold) {
  const Instance* host = instance_of(scene.stored, site);
  if (host == nullptr) return true;
  const auto is_unsure = [&](const Instance* it) {
    const bool rushed = hold.start < scene.now + notice_and_turnaround(scene) && !it->ends_with_slot &&
                        it->timetable.held_until <= hold.start;
    return it->tenure == Tenure::overdue || rushed;
  };
  return host->live() && !host->noticed() && host->tenure == Tenure::hold &&
         scene.node(host->node).earmark.empty() && std::ranges::none_of(machines_on(scene, site), is_unsure);
}

bool lacks_nodes(const Floor& floor, Span hold) {
  return floor.for_sale() - floor.unsold(hold) > floor.size() - floor.failed - floor.overdue;
}

void require_own_gpus(const Scene& scene, const Instance& machine,
                      std::set<std::pair<std::string, int>>& given) {
  const Floor& floor = scene.floors.at(machine.island);
  const Instance* host = scene.occupant(machine.node);
  require(host != nullptr && host->site() == machine.site(), "{} is not on its host's node", machine.id);
  require(std::ssize(machine.machine().gpus) == gpus_of(scene.fleet, machine.instance_type),
          "{} has the wrong number of GPUs", machine.id);
  for (const int gpu : machine.machine().gpus) {
    require(gpu >= 0 && gpu < floor.node_gpus, "{} has a GPU that its node does not", machine.id);
    require(given.emplace(machine.node, gpu).second, "GPU {} of {} was given twice", gpu, machine.node);
  }
}

// It may wait for its host's node, or for the GPUs of work that is on its way out.
void require_cause_to_wait(const Scene& scene, const Instance& machine) {
  const Instance* host = instance_of(scene.stored, machine.site());
  require(host != nullptr, "nothing is finding {} a node", machine.id);
  if (host->state != InstanceState::running || host->noticed()) return;
  int taken = 0;
  int staying = 0;
  for (const Instance* it : machines_on(scene, machine.site())) {
    const int gpus = static_cast<int>(it->machine().gpus.size());
    taken += gpus;
    if (it->live() && !it->noticed()) staying += gpus;
  }
  const int left = scene.floors.at(machine.island).node_gpus - gpus_of(scene.fleet, machine.instance_type);
  require(taken > left, "{} waits, though its GPUs are free", machine.id);
  require(staying <= left, "{} waits for GPUs that nobody has been told to leave", machine.id);
}

void require_notice_given(const Scene& scene, const Floor& floor, const Instance& host) {
  int gpus = 0;
  for (const Instance* it : machines_on(scene, host.site())) {
    if (it->tenure == Tenure::interruptible && it->live() && it->terminate_at > scene.now + 2 * kMinute)
      gpus += gpus_of(scene.fleet, it->instance_type);
  }
  const Span ahead{scene.now, scene.now + notice_and_turnaround(scene)};
  const auto drawn = floor.hosts.find(host.host_number);
  if (gpus == 0 || drawn == floor.hosts.end()) return;
  require(gpus <= gpus_to_borrow(scene, floor, host.host_number, ahead, Bound::most),
          "interruptible work on {} will keep a slice waiting", host.node);
  const std::vector<Span> gaps = drawn->second.gaps(ahead);
  require(gaps.empty() || floor.unsold({gaps.front().start, ahead.end}) > 0,
          "interruptible work on {} will keep its next holder waiting", host.node);
}

}  // namespace

int gpus_of(const Fleet& fleet, const std::string& instance_type) {
  const auto found = fleet.instance_types.find(instance_type);
  return found == fleet.instance_types.end() ? 0 : found->second.accelerator.count;
}

const Instance* instance_of(const StoredRecords& stored, const Site& site) {
  for (const auto& [id, it] : stored.all<Instance>()) {
    if (it.role() == Role::host && it.site() == site) return &it;
  }
  return nullptr;
}

// New hosts and those that are held throughout add up. One that is held in part is counted on its own, since
// it may need the node that another would.
int room_for_slices(const Scene& scene, const Floor& floor, int gpus, Span hold) {
  int room = std::max(0, floor.unsold(hold)) * (floor.node_gpus / gpus);
  // An island that has eaten into its spares need not sell what is left on its hosts.
  if (floor.unsold(hold) < 0 || lacks_nodes(floor, hold)) return room;
  int on_one = 0;
  for (const auto& [number, host] : floor.hosts) {
    if (!host.cluster.empty() || !is_settled(scene, {floor.island->name, number}, hold)) continue;
    const int slices = (floor.node_gpus - host.most_taken(hold)) / gpus;
    const std::vector<Span> gaps = host.gaps(hold);
    if (gaps.empty()) room += slices;
    if (std::ranges::all_of(gaps, [&](Span gap) { return floor.unsold(gap) > 0; }))
      on_one = std::max(on_one, slices);
  }
  return std::max(room, on_one);
}

int room_for_interruptible_slices(const Scene& scene, const Floor& floor, int gpus) {
  const Span ahead{scene.now, scene.now + notice_and_turnaround(scene) + Duration(1)};
  int room = 0;
  bool every_host_has_its_node = true;
  for (const auto& [number, host] : floor.hosts) {
    const Site site{floor.island->name, number};
    const Instance* instance = instance_of(scene.stored, site);
    if (!host.cluster.empty() || !host.gaps(ahead).empty()) continue;
    if (instance == nullptr) every_host_has_its_node = false;
    if (instance == nullptr || instance->node.empty() || !is_settled(scene, site, ahead)) continue;
    int left = gpus_to_borrow(scene, floor, number, ahead, Bound::least);
    for (const Instance* it : machines_on(scene, site))
      left -= it->tenure == Tenure::interruptible ? gpus_of(scene.fleet, it->instance_type) : 0;
    room += std::max(0, left) / gpus;
  }
  if (!every_host_has_its_node) return room;
  return room + room_for_interruptible(scene, floor) * (floor.node_gpus / gpus);
}

bool slices_can_stay(const Scene& scene, const Reservation& reservation, Span added) {
  Floors floors = scene.floors;
  for (const Placement& placement : reservation.placements) {
    Floor& floor = floors.at(placement.island);
    const int gpus = placement.count * gpus_of(scene.fleet, reservation.instance_type);
    const HostPlan& host = floor.hosts[placement.host];
    if (!floor.island->sells.contains(reservation.form()) || !is_settled(scene, placement.site(), added) ||
        host.most_taken(added) + gpus > floor.node_gpus) {
      return false;
    }
    for (const Span gap : host.gaps(added)) floor.admitted.push_back(gap);
    if (floor.unsold(added) < 0) return false;
  }
  return true;
}

void require_gpus_served(const Scene& scene) {
  std::set<std::pair<std::string, int>> given;
  for (const auto& [id, it] : scene.stored.all<Instance>()) {
    if (it.is_slice() && !it.node.empty()) require_own_gpus(scene, it, given);
    if (it.is_slice() && it.node.empty()) require_cause_to_wait(scene, it);
    if (!it.hosts_machines() || it.island.empty()) continue;
    require(!machines_on(scene, it.site()).empty() || !scene.node(it.node).orders.empty(),
            "{} keeps a node for nobody", id);
    if (it.tenure == Tenure::hold) require_notice_given(scene, scene.floors.at(it.island), it);
  }
}

}  // namespace berth::model
