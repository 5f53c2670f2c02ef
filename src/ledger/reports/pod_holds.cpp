#include "ledger/reports/pod_holds.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace berth::ledger {
namespace {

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

IslandHold PodHold::in_nodes() const {
  IslandHold hold{"", "pods", account, held, {.count = nodes, .used = busy_nodes}};
  if (reservation == nullptr) return hold;
  hold.id = reservation->id;
  hold.span = reservation->span;
  hold.share.short_by = first ? reservation->short_by() : 0;
  hold.share.at_risk = first ? reservation->at_risk() : 0;
  return hold;
}

std::map<std::string, std::vector<PodHold>> pod_holds(const State& state) {
  PodHoldCounter counter(state);
  for (const IslandState& island : state.islands()) {
    for (const auto& [serial, host] : island.instances) {
      if (host->role() == Role::pod_host && !host->hold.empty() && host->hold.end > state.now())
        counter.add_host(*host);
    }
  }
  for (const auto& [serial, slot] : state.homeless_slots()) {
    const auto* reservation = state.find<Reservation>(slot->reservation_id);
    if (reservation != nullptr) counter.add_if_missing(*reservation);
  }
  return counter.by_island();
}

}  // namespace berth::ledger
