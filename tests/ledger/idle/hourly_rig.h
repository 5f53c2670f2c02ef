#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/rig.h"

namespace berth::model {

// Blocks and sizes by the hour at $36 a node, half refunded if they are given back. It is 09:00 on a Monday.
class HourlyRig : public Rig {
 public:
  using Tweak = std::function<void(Policy&)>;

  explicit HourlyRig(int nodes, const Tweak& tweak = [](Policy&) {}) : Rig(hourly_fleet(nodes, tweak)) {}

  static Fleet hourly_fleet(int nodes, const Tweak& tweak) {
    Island island = island_of("a", nodes);
    island.sizes = {2, 4};
    Fleet fleet = fleet_of({island});
    fleet.policy.block_step = kHour;
    fleet.policy.warn_before = 10 * kMinute;
    fleet.policy.terminate_before = fleet.policy.turnaround = 5 * kMinute;
    fleet.policy.give_back_refund_permille = 500;
    fleet.policy.price_floor_permille = fleet.policy.price_ceiling_permille = 1000;
    tweak(fleet.policy);
    return fleet;
  }

  static Time hour(int number) { return kStart + number * kHour; }

  static BookBlocks booking(const Caller& caller, int gpus, int from_hour, int hours) {
    return {.caller = caller, .gpus = gpus, .start = hour(from_hour), .length = hours * kHour};
  }

  RunInstances launch_in(const Caller& caller, const std::string& id, int count = 1) const {
    const Reservation& target = reservation(id);
    RunInstances command =
        launch(count, target.form() == Form::blocks ? Market::capacity_block : Market::on_demand, id);
    command.caller = caller;
    command.instance_type = target.instance_type;
    return command;
  }

  std::vector<Time> times_of(std::string_view type) const {
    std::vector<Time> times;
    for (const Event& event : events()) {
      if (event.type == type) times.push_back(event.time);
    }
    return times;
  }

  // Of the meters that are still open.
  Money accruing(const Caller& caller, ChargeKind kind) const {
    Money sum;
    for (const Charge& charge : accruing_charges(state(), caller.account)) {
      if (charge.kind == kind) sum += charge.amount;
    }
    return sum;
  }
};

}  // namespace berth::model
