// The part of the workload that books by GPUs and by the hour, and changes its mind.

#include "model/small_fleet.h"
#include "model/wishes.h"
#include "model/workload.h"

namespace berth::model {

void add_booking_policies(Policy& policy, Dice& dice) {
  if (dice.one_in(2)) policy.block_step = kHour;
  if (dice.one_in(2)) policy.time_zone = kHalfHourZone;
  if (dice.one_in(2)) policy.free_cancellation = dice.pick({Duration(), 2 * kHour, kDay});
  policy.give_back_refund_permille = dice.pick({0, 0, 333, 1000});
  if (dice.one_in(5)) policy.no_show_after = dice.pick({20 * kMinute, 5 * kHour});
  if (dice.one_in(8)) policy.max_booking_length = dice.pick({2 * kDay, 40 * kDay});
}

Duration Workload::any_block_length() {
  const Duration step = state_->policy().block_step;
  if (dice_.one_in(20)) return dice_.pick({Duration(), 90 * kMinute, 15 * kDay, 183 * kDay});
  return step * dice_.between(1, step == kHour ? dice_.pick({4, 4, 30}) : 3);
}

Time Workload::any_block_start() {
  const Time now = state_->now();
  if (dice_.one_in(5))
    return now + dice_.pick({Duration(), Duration(), -5 * kMinute, -6 * kMinute, 7 * kMinute});
  return boundary_from(state_->policy(), now + (dice_.one_in(3) ? Duration() : any_wait()));
}

Workload::Maybe Workload::book() {
  BookBlocks command{.caller = anyone(), .length = any_block_length()};
  if (dice_.one_in(4)) {
    command.instance_type = kType;
    command.count = dice_.between(1, 4);
  } else {
    command.gpus = dice_.pick({1, 2, 3, 4, 8, 8, 10, 16, 30, 60});
    command.accelerator = dice_.pick({"", "", "", "h100", "H100", "T4"});
  }
  if (!dice_.one_in(3)) command.zone = any_zone();
  if (dice_.one_in(4)) return command;
  command.start = any_block_start();
  if (dice_.one_in(3)) {
    command.every_days = dice_.pick({1, 1, 7});
    command.until = *command.start + dice_.between(0, 9) * kDay;
  }
  return command;
}

Workload::Maybe Workload::change_mind() {
  const Reservation* block = any_live({Form::blocks});
  if (block == nullptr) return std::nullopt;
  if (dice_.one_in(5)) {
    CancelReservation command{{block->account}, block->id, dice_.one_in(block->series_id().empty() ? 20 : 2)};
    if (dice_.one_in(5)) command.min_refund = kPrice;
    return command;
  }
  ChangeBlock command{{block->account}, block->id};
  if (dice_.one_in(block->span.start > state_->now() ? 2 : 20)) {
    const Duration nudge = state_->policy().block_step * dice_.between(-2, 2);
    command.start = dice_.one_in(2) ? block->span.start + nudge : any_block_start();
  }
  if (dice_.one_in(2)) command.length = any_block_length();
  if (dice_.one_in(2)) command.gpus = dice_.pick({0, 1, 2, 4, 8, 8, 16, 16, 24});
  return command;
}

}  // namespace berth::model
