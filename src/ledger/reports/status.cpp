#include "ledger/reports/status.h"

#include <algorithm>

#include "base/core/text.h"
#include "ledger/billing/billing.h"
#include "ledger/model/names.h"

namespace berth::ledger {
namespace {

std::string failures_so_far(int nodes) {
  return nodes > 0 ? fmt::format(", after {} failed", count_of(nodes, "node")) : "";
}

}  // namespace

int nodes_ready_in(const State& state, const Reservation& reservation, const std::string& cluster) {
  return static_cast<int>(std::ranges::count_if(state.instances_in(reservation.id), [&](const auto& entry) {
    const Instance& instance = *entry.second;
    return instance.cluster() == cluster && instance.state == InstanceState::running &&
           state.get<Node>(instance.node).cluster == cluster;
  }));
}

DailyIdleCost daily_idle_cost(const Reservation& reservation) {
  if (reservation.state != ReservationState::active) return {};
  int idle = std::max(0, reservation.count - reservation.used() - reservation.short_by());
  const auto rate = reservation.form() == Form::pods ? &Lot::idle_rate : &Lot::rate;
  std::vector<Lot> lots = lots_of(reservation);
  std::ranges::sort(lots, std::greater(), rate);
  DailyIdleCost cost{.exact = lots.size() < 2 || idle == 0 || idle == reservation.count};
  for (const Lot& lot : lots) {
    const int slots = std::min(idle, lot.count);
    cost.amount += MoneySum::scaled(lot.*rate, slots * (kDay / kHour), 1);
    idle -= slots;
  }
  return cost;
}

// It outlives its reservation if it held its node before that, or if nobody needed the node in time.
Time expected_end(const Instance& instance, Time now) {
  const bool runs_on = instance.holds_for_ever() || instance.timetable.terminate_at <= now;
  return runs_on ? instance.terminate_at : std::min(instance.terminate_at, instance.timetable.terminate_at);
}

std::string address_of_node(const State& state, const std::string& node) {
  const IslandState* island = state.island_of_node(node);
  if (island == nullptr || island->spec->addresses.empty()) return {};
  const std::vector<std::string>& nodes = island->spec->nodes;
  return island->spec->addresses.at(std::ranges::find(nodes, node) - nodes.begin());
}

Access access_of(const State& state, const Instance& machine) {
  // While it is pending, what the driver said was of the node that it last ran on.
  Access access = machine.state == InstanceState::pending ? Access() : machine.machine().access;
  if (!machine.live() && !machine.leaving()) return {.login = access.login, .note = access.note};
  if (access.address.empty()) access.address = address_of_node(state, machine.node);
  return access;
}

std::string instance_waits_for(const State& state, const Instance& instance) {
  if (instance.state != InstanceState::pending && !instance.leaving()) return {};
  const auto* node = state.find<Node>(instance.node);
  const std::string failures =
      instance.leaving() ? "" : failures_so_far(instance.nodes_tried - (node != nullptr ? 1 : 0));
  if (node == nullptr) return (instance.is_slice() ? "GPUs" : "a node") + (" to be released" + failures);
  if (instance.is_slice() && instance.machine().unreleased)
    return fmt::format("its neighbours on {} to end, since the node driver could not release it", node->id);
  if (node->orders.empty()) return {};
  return fmt::format("the node driver's \"{}\" on {}{}", name_of(node->orders.front().action), node->id,
                     failures);
}

}  // namespace berth::ledger
