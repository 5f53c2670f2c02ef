// Pods alone, on so few nodes that slots which begin now and later must share them. The mixed workload seldom
// gets there.

#include "ledger/rig.h"
#include "model/dice.h"
#include "model/seeds.h"

namespace berth::model {
namespace {

class Crowd {
 public:
  explicit Crowd(std::uint64_t seed) : dice_(seed) {
    rig_.must(RegisterCluster{"train", rig_.bo.account});
    rig_.must(GrantNamespace{"train", "ml", rig_.ada.account});
    ReportClusterNodes report{"train"};
    for (const std::string& node : nodes())
      report.nodes.push_back({node, dice_.pick({64'000, 64'000, 40'000})});
    rig_.must(report);
    Fleet fleet = rig_.state().fleet();
    if (dice_.one_in(2)) fleet.driver.command = {"driver"};
    rig_.change_fleet(fleet);
  }

  void step() {
    const int choice = dice_.between(0, 13);
    if (choice <= 2) return reserve();
    if (choice <= 5) return claim();
    if (choice == 6) return rig_.finish_orders();
    if (choice <= 8) return rig_.advance_to(after(now()));
    rig_.execute(any_change(choice));
  }

  int reservations_made() const { return static_cast<int>(ids_.size()) - 1; }

 private:
  const std::vector<std::string>& nodes() const { return rig_.state().fleet().islands.front().nodes; }
  Time now() const { return rig_.state().now(); }
  Time after(Time time) {
    return time + (dice_.one_in(2) ? dice_.between(1, 3) * kHour : dice_.between(1, 40) * kMinute);
  }
  PodShape any_shape() {
    const int gpus = dice_.pick({1, 1, 2, 4, 8});
    return {"H100", gpus, gpus * std::int64_t{7000}};
  }

  void reserve() {
    ReservePods command{rig_.ada, "train", {}, any_shape(), dice_.pick({1, 1, 2, 7})};
    if (dice_.one_in(2)) command.start = after(now());
    if (!dice_.one_in(4)) command.end = after(command.start.value_or(now()) + kHour);
    const Answer answer = rig_.execute(command);
    if (!answer.refusal) ids_.push_back(answer.ids.front());
  }

  void claim() {
    ClaimSlot command{"train", {std::to_string(++pods_), "ml", "pod"}, any_shape()};
    if (dice_.one_in(5)) command.running_on = dice_.pick(nodes());
    rig_.execute(command);
  }

  Command any_change(int choice) {
    if (choice == 9) return ReleaseSlot{"train", std::to_string(dice_.between(0, pods_))};
    if (choice == 10) {
      const std::string node = dice_.pick(nodes());
      return dice_.one_in(3) ? Command(FailNode{node}) : RestoreNode{node};
    }
    if (choice == 11 && dice_.one_in(2)) {
      const Time start = after(now());
      return ScheduleMaintenance{
          .node = dice_.pick(nodes()), .window = {start, after(start)}, .force = dice_.one_in(2)};
    }
    ModifyReservation change{.caller = rig_.ada, .id = dice_.pick(ids_)};
    if (dice_.one_in(3)) return CancelReservation{rig_.ada, change.id};
    if (dice_.one_in(2)) change.count = dice_.between(1, 3);
    if (!change.count) change.end = after(now() + dice_.between(0, 2) * kHour);
    return change;
  }

  Dice dice_;
  Rig rig_{dice_.between(1, 3)};
  std::vector<std::string> ids_{"pr-unknown"};
  int pods_ = 0;
};

TEST(Properties, CrowdedPodsNeverBreakTheGuarantee) {
  int made = 0;
  const std::string failure = first_failure(300, [&](std::uint64_t seed) {
    Crowd crowd(seed);
    for (int step = 0; step < 50; ++step) crowd.step();
    made += crowd.reservations_made();
  });
  ASSERT_TRUE(failure.empty()) << failure;
  EXPECT_GT(made, 0);
}

}  // namespace
}  // namespace berth::model
