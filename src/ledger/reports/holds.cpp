#include "ledger/reports/holds.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "ledger/model/names.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

std::string_view kind_of_hold(const Instance& instance) {
  if (instance.tenure == Tenure::interruptible) return "interruptible";
  if (instance.is_lease()) return "leases";
  return instance.hosts_pods() ? "pods" : "on-demand";
}

// Instances outside reservations are counted together where only their start differs.
void add_instances(const IslandState& island, Time now, std::vector<IslandHold>& holds) {
  std::map<std::tuple<std::string_view, std::string, std::string, Time, Time>, std::size_t> places;
  for (const auto& [serial, instance] : island.instances) {
    const bool interruptible = instance->tenure == Tenure::interruptible;
    if (instance->hosts_machines() && !interruptible) continue;
    const Span span = interruptible ? Span{instance->launched_at, instance->terminate_at} : instance->hold;
    if (span.empty() || span.end <= now) continue;
    const std::string_view kind = kind_of_hold(*instance);
    const std::string queue = instance->is_lease() ? instance->cluster().text() : "";
    const auto [place, added] = places.try_emplace(
        {kind, instance->account, queue, std::max(span.start, now), span.end}, holds.size());
    if (added) holds.push_back({.kind = kind, .account = instance->account, .span = span, .cluster = queue});
    IslandHold& hold = holds[place->second];
    hold.span.start = std::min(hold.span.start, span.start);
    ++hold.placement.count;
    if (span.start <= now) ++hold.placement.used;
  }
}

void add_on_demand_slices(const State& state, const IslandState& island, std::vector<IslandHold>& holds) {
  std::map<std::tuple<std::string, Time, Time>, IslandHold> by_owner;
  for (const auto& [number, host] : island.hosts) {
    for (const auto& [serial, machine] : host.machines) {
      const Span span = machine->hold.intersect({state.now(), kForever});
      if (span.empty()) continue;
      IslandHold& hold = by_owner
                             .try_emplace({machine->account, span.start, span.end},
                                          IslandHold{"", "on-demand", machine->account, machine->hold})
                             .first->second;
      hold.span.start = std::min(hold.span.start, machine->hold.start);
      ++hold.placement.count;
      if (span.start <= state.now()) ++hold.placement.used;
      hold.gpus += state.gpus_of(machine->instance_type);
    }
  }
  for (const auto& [key, hold] : by_owner) holds.push_back(hold);
}

class PodHoldCounter {
 public:
  explicit PodHoldCounter(const State& state) : state_(state) {}

  void add_host(const Instance& host) {
    const PodSlot* longest = nullptr;
    bool busy = false;
    for (const auto& [serial, slot] : state_.slots_on(host.id)) {
      busy = busy || slot->claimed();
      if (slot->interruptible) continue;
      add_slot(host.island, *slot, host.hold.start);
      if (longest == nullptr || slot->timetable.held_until > longest->timetable.held_until) longest = slot;
    }
    // A node whose last pod has gone is nobody's, but is held until it has been released.
    PodHold& hold = longest != nullptr ? hold_of(host.island, *longest) : hold_of(host.island, PodSlot{});
    hold.held = {std::min(hold.held.start, host.hold.start), std::max(hold.held.end, host.hold.end)};
    ++hold.nodes;
    if (busy) ++hold.busy_nodes;
  }

  // Slots that begin later, on a host that has no node yet or beyond the slots that have it now.
  void add_future_slots(const IslandState& island, const HostState& host) {
    const PodSlot* longest = nullptr;
    for (const auto& [serial, slot] : host.slots) {
      if (!slot->is_future()) continue;
      add_slot(island.name(), *slot, slot->held_from);
      if (longest == nullptr || slot->timetable.held_until > longest->timetable.held_until) longest = slot;
    }
    if (longest != nullptr &&
        (host.instance == nullptr || host.instance->hold.end < longest->timetable.held_until))
      ++hold_of(island.name(), *longest).nodes;
  }

  // A reservation that has lost every node is shown on the first island that could give it one.
  void add_if_missing(const Reservation& reservation) {
    if (seen_.contains(&reservation)) return;
    const auto island = std::ranges::find_if(state_.islands(), [&](const IslandState& it) {
      return it.sells(Form::pods) && it.spec->region == reservation.region &&
             it.pool->type->accelerator.model == reservation.pods().shape.accelerator;
    });
    if (island == state_.islands().end()) return;
    hold_of(island->name(), {.account = reservation.account, .reservation_id = reservation.id}).held =
        reservation.span;
  }

  std::map<std::string, std::vector<PodHold>> by_island() const {
    std::map<std::string, std::vector<PodHold>> islands;
    for (const auto& [key, hold] : holds_) islands[std::get<0>(key)].push_back(hold);
    return islands;
  }

 private:
  PodHold& hold_of(const std::string& island, const PodSlot& slot) {
    const auto* reservation = state_.find<Reservation>(slot.reservation_id);
    const auto [place, added] =
        holds_.try_emplace({island, reservation != nullptr ? reservation->serial : 0, slot.account});
    if (added) {
      place->second = {.reservation = reservation,
                       .account = slot.account,
                       .first = reservation != nullptr && seen_.insert(reservation).second};
    }
    return place->second;
  }

  void add_slot(const std::string& island, const PodSlot& slot, Time since) {
    PodHold& hold = hold_of(island, slot);
    hold.held = {std::min(hold.held.start, since), std::max(hold.held.end, slot.timetable.held_until)};
    ++hold.pods;
    if (slot.claimed()) ++hold.running_pods;
  }

  const State& state_;
  std::map<std::tuple<std::string, Serial, std::string>, PodHold> holds_;
  std::set<const Reservation*> seen_;
};

}  // namespace

std::vector<IslandHold> holds_on(const State& state, const IslandState& island) {
  const Time now = state.now();
  std::vector<IslandHold> holds;
  for (const auto& [key, reservation] : island.reservations) {
    if (reservation->finished()) continue;
    IslandHold hold{reservation->id,
                    name_of(reservation->form()),
                    reservation->account,
                    reservation->span,
                    {island.name()}};
    for (const Placement& placement : reservation->placements) {
      if (placement.island != island.name()) continue;
      for (int Placement::* field :
           {&Placement::count, &Placement::used, &Placement::short_by, &Placement::at_risk})
        hold.placement.*field += placement.*field;
      if (placement.host != 0) hold.gpus += placement.count * state.gpus_of(reservation->instance_type);
    }
    holds.push_back(std::move(hold));
  }
  add_instances(island, now, holds);
  add_on_demand_slices(state, island, holds);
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

int held_for_queues(const IslandState& island, Time now) {
  return static_cast<int>(std::ranges::count_if(island.instances, [&](const auto& entry) {
    return entry.second->is_lease() && entry.second->hold.contains(now);
  }));
}

IslandHold PodHold::in_nodes() const {
  IslandHold hold{"", "pods", account, held, {.count = nodes, .used = busy_nodes}};
  if (reservation == nullptr) return hold;
  hold.id = reservation->id;
  hold.span = reservation->span;
  hold.placement.short_by = first ? reservation->short_by() : 0;
  hold.placement.at_risk = first ? reservation->at_risk() : 0;
  return hold;
}

std::map<std::string, std::vector<PodHold>> pod_holds(const State& state) {
  PodHoldCounter counter(state);
  for (const IslandState& island : state.islands()) {
    for (const auto& [serial, host] : island.instances) {
      if (host->hosts_pods() && !host->hold.empty() && host->hold.end > state.now()) counter.add_host(*host);
    }
    for (const auto& [number, host] : island.hosts) counter.add_future_slots(island, host);
  }
  for (const auto& [serial, slot] : state.homeless_slots()) {
    const auto* reservation = state.find<Reservation>(slot->reservation_id);
    if (reservation != nullptr) counter.add_if_missing(*reservation);
  }
  return counter.by_island();
}

}  // namespace berth::ledger
