// The part of the workload that waits for room, lends it, sublets it, and reports how busy it is.

#include <algorithm>
#include <memory>

#include "model/slices.h"
#include "model/small_fleet.h"
#include "model/wishes.h"
#include "model/workload.h"

namespace berth::model {
namespace {

constexpr int kNodeGpus = 8;

// As the exporter does, which knows what pod has each GPU.
void name_pods(const State& state, GpuReadings& readings) {
  std::map<std::string, std::map<std::string, int>> pods;  // their GPUs, by node
  for (const auto& [id, slot] : state.all<PodSlot>()) {
    if (slot.claimed())
      pods[state.get<Instance>(slot.host).node][slot.pod.name_space + "/" + slot.pod.name] = slot.shape.gpus;
  }
  for (auto& [node, gpus] : readings) {
    auto next = gpus.begin();
    for (auto [pod, count] : pods[node]) {
      for (; count > 0 && next != gpus.end(); --count) next++->second.pod = pod;
    }
  }
}

}  // namespace

void add_idle_policies(Policy& policy, Dice dice) {
  policy.wait_list_limit = dice.one_in(3) ? dice.pick({1, 3, 5}) : 0;
  if (policy.wait_list_limit == 0) return;
  policy.booking_horizon = dice.pick({1, 2, 2, 10}) * kDay;
  policy.lend_by_default = dice.one_in(2);
  policy.lending_credit_permille = dice.pick({0, 333, 500, 1000});
  if (dice.one_in(2)) policy.reclaim_idle_after = dice.pick({4 * kMinute, 20 * kMinute, 6 * kHour});
  if (dice.one_in(3)) policy.no_show_after = dice.pick({20 * kMinute, 5 * kHour});
}

Workload::Maybe Workload::use_idle_capacity() {
  if (dice_.one_in(30)) return NoteOutage{state_->now() + dice_.pick({Duration(), kHour})};
  if (dice_.one_in(30)) return SetIdleExempt{anyone().account, dice_.one_in(3)};
  return (this->*dice_.pick({&Workload::join_wait_list, &Workload::join_wait_list, &Workload::join_wait_list,
                             &Workload::leave_wait_list, &Workload::make_room, &Workload::lend,
                             &Workload::launch_spot, &Workload::sublet, &Workload::launch_as_guest}))();
}

Workload::Maybe Workload::join_wait_list() {
  JoinWaitList command{std::get<BookBlocks>(book().value())};
  BookBlocks& booking = command.booking;
  if (!dice_.one_in(10)) booking.every_days = 0;
  // Most are for about what somebody has, and when they have it, or else few would have to wait.
  const Reservation* envied = any_live({Form::reservations, Form::blocks, Form::subscriptions});
  if (envied != nullptr && !dice_.one_in(4)) {
    booking = {.caller = booking.caller,
               .instance_type = envied->instance_type,
               .count = envied->count + dice_.between(0, 1),
               .zone = dice_.one_in(4) ? "" : envied->zone,
               .length = booking.length};
    if (envied->span.start > state_->now())
      booking.start = boundary_from(state_->policy(), envied->span.start);
  }
  if (slurm_ && dice_.one_in(2)) booking.cluster = any_cluster_for_nodes();
  if (!dice_.one_in(4)) command.latest_start = booking.start.value_or(state_->now()) + any_wait();
  if (dice_.one_in(4)) {
    const int gpus = booking.gpus.value_or(booking.count * gpus_of(state_->fleet(), booking.instance_type));
    booking.max_total = kPrice.scaled(gpus * (booking.length / kHour) * dice_.between(7, 14), kNodeGpus * 10);
  }
  booking = std::get<BookBlocks>(as_someone(booking));
  return command;
}

Workload::Maybe Workload::leave_wait_list() {
  const auto* request = any<WaitingRequest>([](const WaitingRequest&) { return true; });
  if (request == nullptr || !dice_.one_in(3)) return std::nullopt;
  if (dice_.one_in(4)) return Revoke{request->id};
  return LeaveWaitList{{request->account}, request->id};
}

Workload::Maybe Workload::make_room() {
  if (state_->waiting().size() < 2) return join_wait_list();
  const Reservation* reservation = any_live({Form::reservations, Form::blocks, Form::subscriptions});
  return reservation != nullptr ? Maybe(Revoke{reservation->id}) : std::nullopt;
}

Workload::Maybe Workload::lend() {
  const Reservation* reservation = any_live({Form::reservations, Form::blocks, Form::subscriptions});
  if (reservation == nullptr) return std::nullopt;
  Lend command{{reservation->account}, reservation->id};
  if (dice_.one_in(2)) command.count = dice_.between(0, reservation->count);
  return command;
}

Workload::Maybe Workload::sublet() {
  const Reservation* reservation = any_live({Form::reservations, Form::blocks});
  if (reservation == nullptr) return std::nullopt;
  // Whole millionths a second, like the price.
  GuestTerms terms{.rate = kPrice.scaled(dice_.pick({0, 1, 1, 4, 50}), 8)};
  if (dice_.one_in(2)) terms.max_count = dice_.pick({0, 1, 1, 1, 2, 2});
  return ShareReservation{{reservation->account}, reservation->id, {anyone().account}, {}, terms};
}

Workload::Maybe Workload::launch_as_guest() {
  const auto* target = any<Reservation>([](const Reservation& it) {
    return it.state == ReservationState::active && !it.shared_with().empty();
  });
  if (target == nullptr) return std::nullopt;
  RunInstances command{{dice_.pick(target->shared_with()), kRegion}, "", target->instance_type};
  command.max_count = dice_.between(1, 3);
  command.market = target->form() == Form::blocks ? Market::capacity_block : Market::on_demand;
  if (target->form() == Form::blocks || !dice_.one_in(3)) command.target = target->id;
  return command;
}

// Reports mostly follow one another exactly, and a GPU mostly goes on as it was.
Command Workload::report_use() {
  const Time now = state_->now();
  Span span{reported_until_.value_or(now - kMinute), now};
  if (dice_.one_in(20)) span.start += dice_.pick({kSecond, -kSecond, kMinute});
  if (dice_.one_in(20)) span.end += dice_.pick({kSecond, -kMinute, -11 * kMinute});
  reported_until_ = std::min(span.end, now);
  if (dice_.one_in(3)) busy_nodes_.insert(any_busy_node());
  if (dice_.one_in(3) && !busy_nodes_.empty()) busy_nodes_.erase(dice_.pick(busy_nodes_));

  GpuReadings readings;
  for (const Island& island : state_->fleet().islands) {
    for (const std::string& node : island.nodes) {
      for (int gpu = 0; gpu < kNodeGpus; ++gpu)
        readings[node][gpu].busy_percent = busy_nodes_.contains(node) ? 70 : 0;
    }
  }
  name_pods(*state_, readings);
  if (dice_.one_in(3)) readings[any_busy_node()][dice_.between(0, kNodeGpus - 1)].worked = true;
  if (dice_.one_in(5)) readings[any_busy_node()].erase(dice_.between(0, kNodeGpus - 1));
  if (dice_.one_in(10)) readings.erase(any_busy_node());
  return ReportUse{span, std::make_shared<const GpuReadings>(std::move(readings)), measurable_ids(*state_)};
}

}  // namespace berth::model
