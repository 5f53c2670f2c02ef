// How a node passes from one holder to the next.

#include "ledger/rig.h"

namespace berth::model {
namespace {

Fleet with_driver(int nodes) {
  Fleet fleet = fleet_of({island_of("a", nodes)});
  fleet.driver.command = {"driver"};
  return fleet;
}

TEST(Handover, ANodeCountsUntilItsDriverHasReleasedIt) {
  Rig rig(with_driver(1));
  const std::string id = rig.must(rig.launch());
  EXPECT_EQ(rig.instance(id).state, InstanceState::pending);
  rig.finish_orders();
  rig.must(TerminateInstances{rig.ada, {id}});
  EXPECT_EQ(rig.refusal(rig.launch()), kFull);
  rig.finish_orders();
  EXPECT_EQ(rig.refusal(rig.launch()), std::nullopt);
}

TEST(Handover, AnOverrunLeavesTheNextBlockShortUntilItEnds) {
  Rig rig(with_driver(1));
  const std::string first = rig.buy(1, 1);
  const std::string second = rig.buy(1, 2);
  rig.advance_to(boundary(1));
  rig.must(rig.launch(1, Market::capacity_block, first));
  rig.finish_orders();
  rig.advance_to(boundary(2) + kMinute);
  EXPECT_EQ(rig.reservation(second).short_by(), 1);
  rig.finish_orders();
  EXPECT_EQ(rig.reservation(second).available(), 1);
}

TEST(Handover, ALongTurnaroundKeepsBlocksApart) {
  Fleet fleet = fleet_of({island_of("a", 1)});
  fleet.policy.turnaround = kHour;
  Rig rig(fleet);
  rig.buy(1, 1);
  EXPECT_TRUE(rig.offerings(1, 2, 1).empty());
  EXPECT_FALSE(rig.offerings(1, 3, 1).empty());
}

TEST(Handover, ALastMinuteSaleCannotCutShortAnothersNotice) {
  Rig rig(1);
  rig.must(rig.reserve(1, boundary(1)));
  const std::string id = rig.must(rig.launch());
  rig.advance_to(boundary(1) - Duration(10));
  CreateReservation next = rig.reserve(1);
  next.caller = rig.bo;
  next.start = boundary(1);
  EXPECT_EQ(rig.refusal(next), kFull);
  EXPECT_EQ(rig.refusal(Subscribe{rig.bo, kZone, kType, "", 1, 1, boundary(1)}), kFull);
  rig.wait(kHour);
  EXPECT_EQ(rig.instance(id).state, InstanceState::running);
}

}  // namespace
}  // namespace berth::model
