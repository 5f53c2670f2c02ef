// How maintenance gets its nodes.

#include "ledger/rig.h"

namespace berth::model {
namespace {

TEST(Maintenance, ANamedNodeIsHeldFromNowAndOnlySpotUsesTheWait) {
  Rig rig(1);
  rig.must(ScheduleMaintenance{.node = "a-1", .window = {boundary(5), boundary(6)}});
  EXPECT_TRUE(rig.offerings(1, 1, 1).empty());
  const std::string spot = rig.must(rig.launch(1, Market::spot));
  rig.advance_to(boundary(5));
  EXPECT_EQ(rig.instance(spot).state, InstanceState::terminated);
}

TEST(Maintenance, ByCountItNamesThePromiseInItsWayUnlessForced) {
  Rig rig(2);
  const std::string id = rig.buy(2, 1);
  ScheduleMaintenance command{.island = "a", .count = 1, .window = {boundary(1), boundary(2)}};
  EXPECT_NE(rig.execute(command).refusal.value().message.find(id), std::string::npos);
  command.force = true;
  rig.must(command);
  rig.advance_to(boundary(1));
  EXPECT_EQ(rig.reservation(id).short_by(), 1);
}

TEST(Maintenance, ForcedOnANamedNodeFlagsItsHolderAtOnceThoughOtherNodesAreFree) {
  Rig rig(4);
  const std::string id = rig.must(rig.reserve(1));
  const std::string node = rig.instance(rig.must(rig.launch())).node;
  const std::string window =
      rig.must(ScheduleMaintenance{.node = node, .window = {boundary(3), boundary(4)}, .force = true});
  EXPECT_EQ(rig.reservation(id).at_risk(), 1);
  rig.must(CancelMaintenance{window});
  EXPECT_EQ(rig.reservation(id).at_risk(), 0);
}

TEST(Maintenance, MovingAReservationsEndDoesNotPutOffAForcedWindow) {
  for (const ScheduleMaintenance& window :
       {ScheduleMaintenance{.node = "a-1", .window = {kStart, boundary(1)}, .force = true},
        ScheduleMaintenance{.island = "a", .count = 1, .window = {kStart, boundary(1)}, .force = true}}) {
    Rig rig(1);
    const std::string id = rig.must(rig.reserve(1, boundary(20)));
    const std::string instance = rig.must(rig.launch());
    rig.must(window);
    for (int day = 21; day < 24; ++day) {
      rig.wait(kMinute);
      rig.must(ModifyReservation{.caller = rig.ada, .id = id, .end = boundary(day)});
    }
    EXPECT_EQ(rig.instance(instance).state, InstanceState::terminated);
  }
}

}  // namespace
}  // namespace berth::model
