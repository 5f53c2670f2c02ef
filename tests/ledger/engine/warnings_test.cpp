// Whoever is going to fall short hears of it as soon as the ledger can know, and nobody else does.

#include "ledger/rig.h"

namespace berth::model {
namespace {

ScheduleMaintenance force_one_node(Time start) {
  return {.island = "a", .count = 1, .window = {start, start + kHour}, .force = true};
}

TEST(Warnings, GoToTheReservationWhoseWorkForcedMaintenanceWillTake) {
  Rig rig(2);
  const std::string older = rig.must(rig.reserve(1));
  const std::string newer = rig.must(rig.reserve(1));
  rig.must(rig.launch(1, Market::on_demand, newer));
  const std::string newest_work = rig.must(rig.launch(1, Market::on_demand, older));
  rig.must(force_one_node(kStart + kHour));
  EXPECT_EQ(rig.reservation(older).at_risk(), 1);
  EXPECT_EQ(rig.reservation(newer).at_risk(), 0);

  rig.wait(kHour + 2 * kMinute);
  EXPECT_FALSE(rig.instance(newest_work).live());
  EXPECT_EQ(rig.reservation(older).short_by(), 1);
}

TEST(Warnings, GoToNoReservationIfForcedMaintenanceWillTakeOnDemandWork) {
  Rig rig(2);
  const std::string id = rig.must(rig.reserve(1));
  rig.must(rig.launch());
  const std::string on_demand = rig.must(rig.launch());
  rig.must(force_one_node(kStart + kHour));
  EXPECT_EQ(rig.reservation(id).at_risk(), 0);
  rig.wait(kHour);
  EXPECT_TRUE(rig.instance(on_demand).noticed());
}

TEST(Warnings, StandWhileNoticeDoes) {
  Rig rig(1);
  const std::string id = rig.must(rig.reserve(1));
  const std::string work = rig.must(rig.launch());
  rig.must(CancelMaintenance{rig.must(force_one_node(kStart))});
  ASSERT_TRUE(rig.instance(work).noticed());
  EXPECT_EQ(rig.reservation(id).at_risk(), 1);
  rig.wait(2 * kMinute);
  EXPECT_EQ(rig.reservation(id).at_risk(), 0);
}

TEST(Warnings, EndWhenABlockWindsDownThoughItsWorkIsStillLeaving) {
  Fleet fleet = fleet_of({island_of("a", 1)});
  fleet.driver.command = {"driver"};
  Rig rig(fleet);
  const std::string id = rig.buy(1, 0);
  rig.advance_to(boundary(0));
  const std::string work = rig.must(rig.launch(1, Market::capacity_block, id));
  rig.finish_orders();
  const Time wind_down = rig.reservation(id).timetable.terminate_at;
  rig.must(force_one_node(wind_down - 10 * kMinute));
  rig.advance_to(wind_down - Duration(1));
  EXPECT_EQ(rig.reservation(id).at_risk(), 1);
  rig.advance_to(wind_down);
  ASSERT_TRUE(rig.instance(work).leaving());
  EXPECT_EQ(rig.reservation(id).at_risk(), 0);
}

TEST(Warnings, ComeWhenAClusterFirstReportsWithoutTheNodeThatPodsAwait) {
  Rig rig(1);
  rig.must(RegisterCluster{"train", rig.ada.account});
  rig.must(GrantNamespace{"train", "ml", rig.ada.account});
  rig.must(rig.launch(1, Market::spot));
  const std::string id =
      rig.must(ReservePods{.caller = rig.ada, .cluster = "train", .shape = {"H100", 8}, .count = 1});
  ASSERT_EQ(rig.reservation(id).short_by(), 0);
  rig.must(ReportClusterNodes{"train"});
  EXPECT_EQ(rig.reservation(id).short_by(), 1);
}

}  // namespace
}  // namespace berth::model
