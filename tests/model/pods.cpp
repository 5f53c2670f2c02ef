#include "model/pods.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/core/text.h"
#include "model/finding.h"
#include "model/room.h"
#include "model/slices.h"

namespace berth::model {
namespace {

const InstanceType& type_of(const Scene& scene, const Island& island) {
  return scene.fleet.instance_types.at(island.instance_type);
}

void take(PodShape& room, const PodShape& shape) {
  room.gpus -= shape.gpus;
  room.millicpus -= shape.millicpus;
  room.memory_mib -= shape.memory_mib;
}

bool is_overdrawn(const PodShape& room) {
  return room.gpus < 0 || room.millicpus < 0 || room.memory_mib < 0;
}

int times_it_fits(PodShape room, const PodShape& shape) {
  int times = 0;
  for (take(room, shape); !is_overdrawn(room); take(room, shape)) ++times;
  return times;
}

// As its cluster has measured it, or else as its type is described.
PodShape size_of(const Scene& scene, const Island& island, const Node& node) {
  const InstanceType& type = type_of(scene, island);
  return {"", type.accelerator.count,
          node.pod_millicpus > 0 ? node.pod_millicpus : type.vcpus * std::int64_t{1000},
          node.pod_memory_mib > 0 ? node.pod_memory_mib : type.memory_mib};
}

enum class Counting : std::uint8_t { firm_slots, firm_and_future, all_slots };

PodShape left_on(const Scene& scene, const Instance& host, Counting counting) {
  const Node node = scene.node(host.node.empty() ? host.host().awaited_node : host.node);
  PodShape left = size_of(scene, *scene.floors.at(host.island).island, node);
  for (const auto& [id, slot] : scene.stored.all<PodSlot>()) {
    const bool comes_later =
        counting == Counting::firm_and_future && slot.is_future() && slot.site == host.site();
    if (comes_later || (slot.host == host.id && (counting == Counting::all_slots || !slot.interruptible)))
      take(left, slot.shape);
  }
  return left;
}

bool takes_pods(const Instance* it, const std::string& cluster) {
  return it != nullptr && it->role() == Role::host && it->cluster() == cluster && it->live() &&
         !it->noticed();
}

// While something waits for a node, or one is slow to come back, which node goes to whom is still open.
bool is_at_rest(const Scene& scene, const Floor& floor) {
  return floor.overdue == 0 && std::ranges::none_of(scene.stored.all<Instance>(), [&](const auto& entry) {
           return entry.second.island == floor.island->name && entry.second.node.empty();
         });
}

int least_roomy(std::vector<int> nodes, int count) {
  std::ranges::sort(nodes);
  return std::accumulate(nodes.begin(), nodes.begin() + std::clamp(count, 0, static_cast<int>(nodes.size())),
                         0);
}

// Those that wait for a node, or share it with later slots, may have room for just one, and may be chosen.
int count_unsure_hosts(const Scene& scene, const Floor& floor, const std::string& cluster) {
  return static_cast<int>(std::ranges::count_if(scene.stored.all<Instance>(), [&](const auto& entry) {
    const Instance& it = entry.second;
    return it.island == floor.island->name && takes_pods(&it, cluster) &&
           (it.node.empty() ||
            left_on(scene, it, Counting::firm_slots) != left_on(scene, it, Counting::firm_and_future));
  }));
}

int room_for_slots_on(const Scene& scene, const Floor& floor, const Reservation& terms) {
  const std::string& cluster = terms.pods().cluster;
  const bool at_rest = is_at_rest(scene, floor);
  int on_held_nodes = 0;
  std::vector<int> on_other_nodes;
  for (const std::string& name : floor.island->nodes) {
    const Node node = scene.node(name);
    const Instance* occupant = scene.occupant(name);
    const bool yields = occupant != nullptr && occupant->tenure == Tenure::interruptible && at_rest;
    if (takes_pods(occupant, cluster)) {
      const int slots =
          times_it_fits(left_on(scene, *occupant, Counting::firm_and_future), terms.pods().shape);
      if (occupant->hold.end >= terms.timetable.held_until) {
        on_held_nodes += slots;
      } else if (node.earmark.empty()) {
        on_other_nodes.push_back(slots);
      }
    } else if ((is_free(node) || (yields && node.earmark.empty())) && can_reach(scene, node, cluster)) {
      on_other_nodes.push_back(times_it_fits(size_of(scene, *floor.island, node), terms.pods().shape));
    }
  }
  std::erase(on_other_nodes, 0);
  // A slot on a named node has it from when it is reserved, however late it starts.
  const int unsold = floor.unsold({scene.now, terms.timetable.held_until});
  const int sure = least_roomy(on_other_nodes, unsold);
  on_other_nodes.insert(on_other_nodes.end(), count_unsure_hosts(scene, floor, cluster), 1);
  return on_held_nodes + std::min(sure, least_roomy(on_other_nodes, unsold));
}

// What any node of the island would have for the cluster's pods.
PodShape least_size(const Scene& scene, const Island& island, const std::string& cluster) {
  PodShape least = size_of(scene, island, {});
  for (const std::string& name : island.nodes) {
    if (!can_reach(scene, scene.node(name), cluster)) return {};
    const PodShape size = size_of(scene, island, scene.node(name));
    least = {"", least.gpus, std::min(least.millicpus, size.millicpus),
             std::min(least.memory_mib, size.memory_mib)};
  }
  return least;
}

// Where any node would do, slots that start later need none until then.
int room_for_future_slots(const Scene& scene, const Floor& floor, const Reservation& terms) {
  if (terms.span.start <= scene.now + notice_and_turnaround(scene)) return 0;
  return std::max(0, floor.unsold({terms.span.start, terms.timetable.held_until})) *
         times_it_fits(least_size(scene, *floor.island, terms.pods().cluster), terms.pods().shape);
}

void require_room_at_start(const Scene& scene, const Reservation& reservation, const PodSlot& slot) {
  require(reservation.state == ReservationState::scheduled, "{} has begun, and has no node", slot.id);
  PodShape left = least_size(scene, *scene.floors.at(slot.site.island).island, slot.cluster);
  for (const auto& [id, other] : scene.stored.all<PodSlot>()) {
    if (other.is_future() && other.site == slot.site &&
        Span{other.held_from, other.timetable.held_until}.contains(slot.held_from))
      take(left, other.shape);
  }
  require(!is_overdrawn(left), "{} would not fit on every node of its island", slot.id);
}

bool has_model(const std::string& model, const PodShape& shape) {
  return shape.accelerator.empty() || to_lower(shape.accelerator) == to_lower(model);
}

bool allows(const ClaimSlot& claim, const std::string& node) {
  if (!claim.running_on.empty()) return node == claim.running_on;
  return !claim.nodes || claim.nodes->contains(node);
}

void require_served(const Scene& scene, const Reservation& reservation) {
  int homeless = 0;
  int lost = 0;
  for (const auto& [id, slot] : scene.stored.all<PodSlot>()) {
    if (slot.reservation_id != reservation.id || slot.claimed()) continue;
    if (slot.is_future()) {
      require_room_at_start(scene, reservation, slot);
      continue;
    }
    const auto* host = scene.stored.find<Instance>(slot.host);
    if (host == nullptr) ++homeless;
    if (host == nullptr || !host->live() || host->gave_up()) {
      ++lost;
    } else if (!host->membership().joined || scene.node(host->node).pod_millicpus > 0) {
      // A node that the driver has moved between clusters has no known size until the new one measures it.
      require(!is_overdrawn(left_on(scene, *host, Counting::firm_slots)), "{} does not fit on its node", id);
    }
  }
  require(reservation.short_by() == lost, "{} lacks {}, and is marked as {} short", reservation.id,
          count_of(lost, "slot"), reservation.short_by());
  require(homeless == 0 || room_for_slots(scene, reservation) == 0, "{} is left short, though there is room",
          reservation.id);
}

// Which hosts a window for a count of nodes will take is the ledger's choice, so that is judged when it
// happens.
void require_forewarned(const Scene& scene, const Reservation& reservation) {
  int doomed = 0;
  bool threatened = false;
  for (const auto& [id, slot] : scene.stored.all<PodSlot>()) {
    const auto* host = scene.stored.find<Instance>(slot.host);
    if (slot.reservation_id != reservation.id) continue;
    if (slot.is_future()) {
      const Floor& floor = scene.floors.at(slot.site.island);
      const Instance* present = instance_of(scene.stored, slot.site);
      threatened = threatened || floor.failed > 0 || !floor.forced.empty() ||
                   (present != nullptr && present->noticed());
      if (present != nullptr && present->live() && slot.held_from < present->hold.end) host = present;
    }
    if (host == nullptr) continue;
    threatened =
        threatened || !host->live() || host->noticed() || !scene.floors.at(host->island).forced.empty();
    const auto* window = scene.stored.find<Maintenance>(scene.node(host->node).earmark);
    if (window == nullptr || !window->forced) continue;
    const Time lost_at = std::max(window->window.start, host->noticed() ? host->terminate_at : scene.now);
    if (lost_at < reservation.timetable.terminate_at) ++doomed;
  }
  require(reservation.at_risk() >= doomed, "{} will lose {} to maintenance, and is marked as {} at risk",
          reservation.id, count_of(doomed, "slot"), reservation.at_risk());
  require(reservation.at_risk() == 0 || threatened, "{} is marked as at risk for no reason", reservation.id);
}

}  // namespace

bool sells_pods(const Scene& scene, const Island& island, const PodShape& shape) {
  const Accelerator& accelerator = type_of(scene, island).accelerator;
  return island.sells.contains(Form::pods) && accelerator.count >= shape.gpus &&
         has_model(accelerator.model, shape);
}

int room_for_slots(const Scene& scene, const Reservation& terms) {
  int on_nodes = 0;
  int later = 0;
  for (const auto& [name, floor] : scene.floors) {
    if (floor.island->region != terms.region || !sells_pods(scene, *floor.island, terms.pods().shape))
      continue;
    on_nodes += room_for_slots_on(scene, floor, terms);
    later += room_for_future_slots(scene, floor, terms);
  }
  return std::max(on_nodes, later);
}

bool has_room_to_change_pods(const Scene& scene, const Reservation& reservation, int count, Time end) {
  Reservation after = reservation;
  if (end != reservation.span.end)
    after.timetable.held_until = hold_for(scene, {reservation.span.start, end}).end;
  const Span added{reservation.timetable.held_until, after.timetable.held_until};

  Floors floors = scene.floors;
  std::vector<const PodSlot*> slots;
  std::set<std::string> prolonged;
  for (const auto& [id, slot] : scene.stored.all<PodSlot>()) {
    if (slot.reservation_id != reservation.id) continue;
    slots.push_back(&slot);
    const auto* host = scene.stored.find<Instance>(slot.host);
    if (host == nullptr || !host->live() || host->hold.end >= added.end) continue;
    if (prolonged.insert(host->id).second)
      floors.at(host->island).admitted.push_back({host->hold.end, added.end});
  }
  int homeless = std::max(0, count - reservation.count);
  for (const PodSlot* slot : slots) {
    const auto* host = scene.stored.find<Instance>(slot->host);
    const bool crowded =
        host != nullptr && !added.empty() &&
        left_on(scene, *host, Counting::firm_and_future) != left_on(scene, *host, Counting::firm_slots);
    const bool stays = host != nullptr && host->live() && !crowded &&
                       (!prolonged.contains(host->id) || (scene.node(host->node).earmark.empty() &&
                                                          floors.at(host->island).unsold(added) >= 0));
    if (!stays && slot->claimed()) return false;
    if (!stays) ++homeless;
  }
  return homeless <= room_for_slots({scene.fleet, scene.stored, floors, scene.now}, after);
}

bool has_reserved_slot(const Scene& scene, const ClaimSlot& claim, const std::string& payer) {
  return std::ranges::any_of(scene.stored.all<PodSlot>(), [&](const auto& entry) {
    const PodSlot& slot = entry.second;
    const auto* reservation = scene.stored.find<Reservation>(slot.reservation_id);
    const auto* host = scene.stored.find<Instance>(slot.host);
    if (reservation == nullptr || host == nullptr || slot.claimed()) return false;
    const bool usable = host->live() && !host->gave_up();
    return usable && allows(claim, host->node) && reservation->state == ReservationState::active &&
           slot.account == payer && slot.cluster == claim.cluster &&
           reservation->pods().namespaces.contains(claim.pod.name_space) &&
           slot.shape.gpus == claim.shape.gpus && has_model(slot.shape.accelerator, claim.shape) &&
           times_it_fits(slot.shape, claim.shape) > 0;
  });
}

bool has_unreserved_room(const Scene& scene, const ClaimSlot& claim) {
  for (const auto& [island, floor] : scene.floors) {
    if (!sells_pods(scene, *floor.island, claim.shape)) continue;
    const bool may_open_host =
        room_for_interruptible(scene, floor) > 0 ||
        (floor.island->sells.contains(Form::on_demand) && !scene.fleet.policy.max_booking_length &&
         floor.unsold({scene.now, kForever}) > 0);
    for (const std::string& name : floor.island->nodes) {
      const Node node = scene.node(name);
      const Instance* host = scene.occupant(name);
      PodShape room;
      if (takes_pods(host, claim.cluster)) room = left_on(scene, *host, Counting::all_slots);
      if (may_open_host && is_free(node) && node.cluster == claim.cluster)
        room = size_of(scene, *floor.island, node);
      if (allows(claim, name) && times_it_fits(room, claim.shape) > 0) return true;
    }
  }
  return false;
}

void require_pods_served(const Scene& scene) {
  for (const auto& [id, it] : scene.stored.all<Reservation>()) {
    if (it.form() != Form::pods || it.finished() || scene.now >= it.timetable.terminate_at) continue;
    require_served(scene, it);
    require_forewarned(scene, it);
  }
}

}  // namespace berth::model
