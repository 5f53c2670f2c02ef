#include "ledger/idle/lending.h"
#include "ledger/rig.h"

namespace berth::model {
namespace {

TEST(BorrowedPods, CreditTheHolderNoLongerOnceTheirNodeIsOverdue) {
  Fleet fleet = fleet_of({island_of("a", 1)});
  fleet.driver.command = {"driver"};
  Rig rig(fleet);
  const std::string id = rig.must(rig.reserve(1));
  rig.must(Lend{rig.ada, id});
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(ReportClusterNodes{"train", {{"a-1", 64'000, 524'288}}});
  rig.must(ClaimSlot{"train", {"uid", "ml", "pod"}, {"H100", 4}});
  rig.finish_orders();
  ASSERT_EQ(borrowed_gpus(rig.state(), rig.reservation(id)), 4);

  // The driver never finishes taking the node back.
  rig.must(rig.launch(1, Market::on_demand, id));
  rig.wait(kHour);
  ASSERT_EQ(rig.state().all<PodSlot>().size(), 1U);
  EXPECT_EQ(borrowed_gpus(rig.state(), rig.reservation(id)), 0);
}

}  // namespace
}  // namespace berth::model
