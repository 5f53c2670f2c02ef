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

}  // namespace
}  // namespace berth::model
