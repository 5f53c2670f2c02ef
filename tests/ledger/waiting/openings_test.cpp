#include "ledger/idle/hourly_rig.h"

namespace berth::model {
namespace {

TEST(Openings, CancellingForcedMaintenanceFillsARequestAtOnce) {
  HourlyRig rig(1);
  const std::string window = rig.must(
      ScheduleMaintenance{.island = "a", .count = 1, .window = {rig.hour(1), rig.hour(9)}, .force = true});
  const std::string request = rig.must(JoinWaitList{rig.booking(rig.ada, 8, 2, 4)});
  ASSERT_EQ(rig.state().find<Reservation>(request), nullptr);
  rig.must(CancelMaintenance{window});
  EXPECT_EQ(rig.reservation(request).span.start, rig.hour(2));
}

TEST(Openings, AHostTakesRequestsAgainAsSoonAsItsOverdueMachineHasGone) {
  Fleet fleet = HourlyRig::hourly_fleet(1, [](Policy&) {});
  fleet.driver.command = {"driver"};
  Rig rig(fleet);
  RunInstances half = rig.launch();
  half.instance_type = size_name(kType, 4);
  rig.must(half);
  half.market = Market::spot;
  const std::string slow = rig.must(half);
  rig.finish_orders();
  rig.must(TerminateInstances{rig.ada, {slow}});
  rig.wait(10 * kMinute);
  const std::string request = rig.must(JoinWaitList{HourlyRig::booking(rig.bo, 4, 5, 1)});
  ASSERT_EQ(rig.state().find<Reservation>(request), nullptr);
  rig.finish_orders();
  EXPECT_EQ(rig.reservation(request).span.start, HourlyRig::hour(5));
}

}  // namespace
}  // namespace berth::model
