#include "model/room.h"

#include <algorithm>
#include <chrono>

#include "model/loans.h"
#include "model/slices.h"

namespace berth::model {
namespace {

constexpr int kUnlimited = 1'000'000'000;

int room_on(const Scene& scene, const Floor& floor, const Place& place, Form form, Span hold) {
  if (!place.has(*floor.island) || !floor.island->sells.contains(form)) return 0;
  const int gpus = place.size_on(*floor.island);
  return gpus > 0 ? room_for_slices(scene, floor, gpus, hold) : std::max(0, floor.unsold(hold));
}

bool is_of_size(const Reservation& reservation) {
  return reservation.placements.at(0).host != 0;
}

// Maintenance that has waited for one of its nodes does not wait again.
bool meets_maintenance(const Scene& scene, const Reservation& reservation, Time held_until) {
  return std::ranges::any_of(scene.stored.all<Maintenance>(), [&](const auto& entry) {
    const Maintenance& it = entry.second;
    return it.holder == reservation.id && !it.forced && it.window.start < held_until;
  });
}

// These hold their nodes beyond the reservation's end already.
int absorbed_on(const Scene& scene, const Reservation& reservation, const std::string& island) {
  return static_cast<int>(std::ranges::count_if(scene.stored.all<Instance>(), [&](const auto& entry) {
    const Instance& it = entry.second;
    return it.reservation_id == reservation.id && it.island == island && it.holds_for_ever();
  }));
}

Quota quota_of(Form form) {
  if (form == Form::blocks) return Quota::block_instances;
  if (form == Form::subscriptions) return Quota::subscription_nodes;
  return form == Form::pods ? Quota::pod_gpus : Quota::instances;
}

std::vector<std::pair<Span, int>> uses_of(const Scene& scene, const std::string& account, Quota quota) {
  constexpr Span kAlways{Time{}, kForever};
  std::vector<std::pair<Span, int>> uses;
  const auto use = [&](Quota own, Span span, int count, int gpus) {
    if (quota == own || quota == Quota::gpus)
      uses.emplace_back(span, quota == Quota::gpus || quota == Quota::pod_gpus ? count * gpus : count);
  };
  for (const auto& [id, it] : scene.stored.all<Reservation>()) {
    if (it.account != account || it.finished()) continue;
    use(quota_of(it.form()), it.span, it.count,
        it.form() == Form::pods ? it.pods().shape.gpus : gpus_of(scene.fleet, it.instance_type));
  }
  for (const auto& [id, it] : scene.stored.all<Instance>()) {
    if (it.account != account || it.role() != Role::machine || it.island.empty()) continue;
    const int gpus = gpus_of(scene.fleet, it.instance_type);
    if (it.machine().market == Market::spot) use(Quota::spot_instances, kAlways, 1, gpus);
    if (it.holds_for_ever()) use(Quota::instances, it.hold, 1, gpus);
  }
  for (const auto& [id, it] : scene.stored.all<PodSlot>()) {
    if (it.account == account && it.reservation_id.empty()) use(Quota::pod_gpus, kAlways, 1, it.shape.gpus);
  }
  return uses;
}

}  // namespace

Duration notice_and_turnaround(const Scene& scene) {
  return kInterruptionNotice + scene.fleet.policy.turnaround;
}

Time months_after(Time start, int count) {
  using namespace std::chrono;
  const sys_days day = floor<days>(start);
  const year_month_day date = year_month_day(day) + months(count);
  return (date.ok() ? sys_days(date) : sys_days(date.year() / date.month() / last)) + (start - day);
}

Span hold_for(const Scene& scene, Span sold) {
  const Policy& policy = scene.fleet.policy;
  if (sold.end != kForever) sold.end += std::max(Duration(), policy.turnaround - policy.terminate_before);
  return {std::max(scene.now, sold.start), sold.end};
}

int room_in_zone(const Scene& scene, const Place& place, Form form, Span hold) {
  int room = 0;
  for (const auto& [name, floor] : scene.floors) room += room_on(scene, floor, place, form, hold);
  return room;
}

int room_on_one_island(const Scene& scene, const Place& place, Form form, Span hold) {
  int room = 0;
  for (const auto& [name, floor] : scene.floors)
    room = std::max(room, room_on(scene, floor, place, form, hold));
  return room;
}

bool is_free(const Node& node) {
  return node.health == Health::healthy && !node.occupied() && node.earmark.empty();
}

bool is_slurm(const Scene& scene, const std::string& cluster) {
  const auto* it = scene.stored.find<Cluster>(cluster);
  return it != nullptr && it->scheduler == Scheduler::slurm;
}

bool can_reach(const Scene& scene, const Node& node, const std::string& cluster) {
  const Cluster& it = *scene.stored.find<Cluster>(cluster);
  if (it.scheduler == Scheduler::slurm && !it.roster.contains(node.id)) return false;
  return node.cluster == cluster || !scene.fleet.driver.command.empty() ||
         (node.cluster.empty() && !it.connected);
}

int count_within_reach(const Scene& scene, const Island& island, const std::string& cluster) {
  return static_cast<int>(std::ranges::count_if(island.nodes, [&](const std::string& name) {
    return cluster.empty() || can_reach(scene, scene.node(name), cluster);
  }));
}

int room_in_cluster(const Scene& scene, const Island& island, const std::string& cluster, Span hold) {
  const int nodes = count_within_reach(scene, island, cluster);
  if (nodes == std::ssize(island.nodes)) return kUnlimited;
  Floor own{&island};
  for (const auto& [id, it] : scene.stored.all<Reservation>()) {
    for (const Association& association : it.associations) {
      for (const Placement& placement : it.placements) {
        if (!it.finished() && association.cluster == cluster && placement.island == island.name)
          own.admitted.insert(own.admitted.end(), std::min(association.count, placement.count),
                              {it.span.start, it.timetable.held_until});
      }
    }
  }
  for (const auto& [id, it] : scene.stored.all<Instance>()) {
    if (it.is_lease() && it.cluster() == cluster && it.island == island.name) own.admitted.push_back(it.hold);
  }
  return nodes - (own.for_sale() - own.unsold(hold));
}

int room_for_interruptible(const Scene& scene, const Floor& floor) {
  // An island that has eaten into its spares need not lend what is left.
  if (floor.unsold({scene.now, scene.now + kSecond}) < 0) return 0;
  int unsold = nodes_to_borrow(
      scene, floor, {scene.now, scene.now + notice_and_turnaround(scene) + Duration(1)}, Bound::least);
  int free = 0;
  for (const std::string& name : floor.island->nodes) {
    const Instance* occupant = scene.occupant(name);
    if (occupant != nullptr && occupant->tenure == Tenure::interruptible) --unsold;
    if (is_free(scene.node(name))) ++free;
  }
  return std::clamp(unsold, 0, free);
}

int free_slots(const Reservation& reservation) {
  if (reservation.state != ReservationState::active) return 0;
  int free = reservation.count;
  for (const Placement& placement : reservation.placements) free -= placement.used + placement.short_by;
  for (const Association& association : reservation.associations)
    free -= association.count - association.delivered;
  return std::max(0, free);
}

int absorbable(const Scene& scene, const Reservation& terms) {
  if (!terms.open() || terms.span.start > scene.now) return 0;
  return static_cast<int>(std::ranges::count_if(scene.stored.all<Instance>(), [&](const auto& entry) {
    const Instance& it = entry.second;
    return it.account == terms.account && (!terms.personal || it.user == terms.user) &&
           it.role() == Role::machine && it.live() && !it.noticed() && it.tenure == Tenure::hold &&
           it.machine().target.empty() && it.machine().preference != Preference::none &&
           it.zone == terms.zone && it.instance_type == terms.instance_type &&
           it.machine().platform == terms.options().platform &&
           it.machine().tenancy == terms.options().tenancy &&
           scene.floors.at(it.island).island->sells.contains(Form::reservations);
  }));
}

bool is_rushed(const Scene& scene, const Place& place, Time start) {
  const auto ends_by_then = [&](const auto& entry) {
    const Instance& it = entry.second;
    return it.zone == place.zone && it.live() && !it.noticed() && !it.is_lease() &&
           it.timetable.held_until <= start;
  };
  return start > scene.now && start < scene.now + notice_and_turnaround(scene) &&
         std::ranges::any_of(scene.stored.all<Instance>(), ends_by_then);
}

bool is_too_late_for_block(const Scene& scene, const Place& place, Time start) {
  return start < scene.now + kInterruptionNotice + scene.fleet.policy.turnaround &&
         std::ranges::any_of(
             scene.stored.all<Instance>(),
             [&](const auto& entry) {
               const Instance& it = entry.second;
               return it.zone == place.zone && it.live() && !it.is_lease() &&
                      (it.tenure == Tenure::interruptible || it.timetable.held_until <= start);
             });
}

bool has_room_to_change(const Scene& scene, const Reservation& reservation, int count, Time end) {
  const Place place{reservation.zone, reservation.instance_type};
  Span hold = hold_for(scene, {reservation.span.start, end});
  if (end == reservation.span.end) hold.end = reservation.timetable.held_until;
  const Span added{reservation.timetable.held_until, hold.end};
  if (!added.empty() && meets_maintenance(scene, reservation, hold.end)) return false;
  if (count > reservation.count && is_rushed(scene, place, reservation.span.start)) return false;

  if (is_of_size(reservation)) {
    // Where it both shrinks or grows and lasts longer, which hosts it then has is the ledger's choice.
    if (added.empty())
      return count - reservation.count <= room_in_zone(scene, place, Form::reservations, hold);
    return count == reservation.count && slices_can_stay(scene, reservation, added);
  }
  int homeless = std::max(0, count - reservation.count);
  int room = 0;
  for (const auto& [name, floor] : scene.floors) {
    int room_here = room_on(scene, floor, place, Form::reservations, hold);
    const auto placement = std::ranges::find(reservation.placements, name, &Placement::island);
    if (placement != reservation.placements.end() && !added.empty()) {
      const int wanted = placement->count - absorbed_on(scene, reservation, name);
      const int left = std::max(0, floor.unsold(added)) - wanted;
      if (-left > placement->idle()) return false;
      homeless += std::max(0, -left);
      room_here = std::clamp(left, 0, room_here);
    }
    room += room_here;
  }
  return room >= homeless;
}

bool has_room_to_extend(const Scene& scene, const Reservation& reservation, Time end) {
  const Time held_until = reservation.timetable.held_until;
  const Span added{held_until, held_until + (end - reservation.span.end)};
  if (is_of_size(reservation)) return slices_can_stay(scene, reservation, added);
  const Floor& floor = scene.floors.at(reservation.placements.at(0).island);
  return floor.island->sells.contains(reservation.form()) && floor.unsold(added) >= reservation.count &&
         !meets_maintenance(scene, reservation, added.end);
}

int quota_left(const Scene& scene, const std::string& account, Quota quota, Span span) {
  span.start = std::max(span.start, scene.now);
  const auto* holder = scene.stored.find<Account>(account);
  if (holder == nullptr || span.empty()) return kUnlimited;
  int limit = quota == Quota::block_instances ? scene.fleet.policy.account_block_limit : kUnlimited;
  if (holder->quotas.contains(quota)) limit = holder->quotas.at(quota);

  const auto uses = uses_of(scene, account, quota);
  const auto used_at = [&](Time time) {
    int used = 0;
    for (const auto& [when, count] : uses) used += when.contains(time) ? count : 0;
    return used;
  };
  int most = used_at(span.start);
  for (const auto& [when, count] : uses) {
    if (span.contains(when.start)) most = std::max(most, used_at(when.start));
  }
  return std::max(0, limit - most);
}

int allowed_more(const Scene& scene, const std::string& account, Quota quota, int gpus, Span span) {
  const int own = quota_left(scene, account, quota, span) / (quota == Quota::pod_gpus ? gpus : 1);
  return std::min(own, quota_left(scene, account, Quota::gpus, span) / std::max(gpus, 1));
}

Money block_fee(const Scene& scene, const Place& place, int count, Span span) {
  std::int64_t for_sale = 0;
  std::int64_t sold = 0;
  for (const auto& [name, floor] : scene.floors) {
    // Every island of the zone has the same nodes, and a size is priced by how full they all are.
    if (floor.island->zone != place.zone || !floor.island->sells.contains(Form::blocks)) continue;
    for_sale += floor.for_sale() * span.length().count();
    for (const auto* bars : {&floor.admitted, &floor.forced}) {
      for (const Span bar : *bars) sold += bar.overlaps(span) ? bar.intersect(span).length().count() : 0;
    }
  }
  int step = 0;
  while (step < 10 && 11 * sold >= (step + 1) * for_sale) ++step;
  const Policy& policy = scene.fleet.policy;
  const int share = policy.price_floor_permille * (10 - step) + policy.price_ceiling_permille * step;
  const Money rate = scene.fleet.prices.at(place.instance_type).scaled(share, 10'000);
  return rate.scaled(count * span.length().count(), kHour.count());
}

}  // namespace berth::model
