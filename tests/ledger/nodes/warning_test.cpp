// After a failure, nothing falls short with time alone unless it was marked as at risk.

#include "ledger/rig.h"

namespace berth::model {
namespace {

TEST(Warnings, ReachTheSlicesOfAHostThatStillWaitsForItsNode) {
  Island island = island_of("a", 2);
  island.sizes = {4};
  Fleet fleet = fleet_of({island});
  fleet.driver.command = {"driver"};
  Rig rig(fleet);
  rig.must(rig.launch(2, Market::spot));
  rig.finish_orders();
  rig.must(ScheduleMaintenance{.island = "a", .count = 1, .window = {kStart + 10 * kMinute, kStart + kDay}});
  CreateReservation halves = rig.reserve(2);
  RunInstances half = rig.launch();
  halves.instance_type = half.instance_type = size_name(kType, 4);
  half.target = rig.must(halves);
  rig.must(half);
  rig.must(FailNode{"a-2"});
  EXPECT_EQ(rig.reservation(half.target).at_risk(), 1);
  rig.wait(10 * kMinute);
  EXPECT_EQ(rig.reservation(half.target).short_by(), 2) << "the launch that waited has failed too";
}

TEST(Warnings, ReachALaunchThatWaitsForTheNodeThatForcedMaintenanceNames) {
  Rig rig(1);
  rig.must(rig.launch(1, Market::spot));
  RunInstances launch = rig.launch();
  launch.target = rig.must(rig.reserve(1));
  ASSERT_TRUE(rig.instance(rig.must(launch)).node.empty());
  rig.must(ScheduleMaintenance{.node = "a-1", .window = {kStart + kMinute, kStart + kDay}, .force = true});
  EXPECT_EQ(rig.reservation(launch.target).at_risk(), 1);
  rig.wait(kMinute);
  EXPECT_EQ(rig.reservation(launch.target).short_by(), 1);
}

TEST(Warnings, AreNotNeededWhenPodsThatLoseTheirNodeKeepItsPlace) {
  Rig rig(fleet_of({island_of("a", 2), island_of("b", 2)}));
  const std::string tied = rig.must(Subscribe{.caller = rig.ada, .island = "a", .count = 1, .months = 1});
  const std::string movable = rig.must(rig.reserve(1));
  ASSERT_EQ(rig.reservation(movable).placements.at(0).island, "a");
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(GrantNamespace{"train", "ml", rig.bo.account});
  ReportClusterNodes nodes{"train"};
  for (const char* name : {"a-2", "b-1", "b-2"}) nodes.nodes.push_back({name, 64'000, 524'288});
  rig.must(nodes);
  const std::string pods = rig.must(ReservePods{rig.bo, "train", {}, {"H100", 8}, 1});
  const std::string node = rig.instance(rig.state().all<PodSlot>().begin()->second.host).node;
  rig.must(ScheduleMaintenance{.node = node, .window = {kStart, kStart + kDay}, .force = true});
  rig.must(FailNode{"a-1"});
  rig.wait(5 * kMinute);
  EXPECT_EQ(rig.reservation(tied).short_by(), 0);
  EXPECT_EQ(rig.reservation(pods).short_by(), 0);
  EXPECT_EQ(rig.reservation(movable).short_by(), 1);
}

}  // namespace
}  // namespace berth::model
