#include "ledger/rig.h"

namespace berth::model {
namespace {

TEST(LongNotice, IsCutToTwoMinutesWhenItsReservationIsCancelledAndTheNodeIsSold) {
  const Time end = kStart + 3 * kHour;
  Fleet fleet = fleet_of({island_of("a", 1)});
  fleet.policy.warn_before = kHour;
  Rig rig(fleet);
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(GrantNamespace{"train", "ml", rig.bo.account});
  rig.must(ReportClusterNodes{"train", {{"a-1", 64'000, 524'288}}});
  const std::string pods = rig.must(ReservePods{rig.bo, "train", {}, {"H100", 8}, 1, {}, end});
  const std::string slot = rig.must(ClaimSlot{"train", {"uid", "ml", "pod"}, {"H100", 8}});
  const std::string host = rig.state().get<PodSlot>(slot).host;
  CreateReservation next = rig.reserve(1);
  next.start = end;
  rig.must(next);
  rig.advance_to(end - kHour);
  rig.must(CancelReservation{rig.bo, pods});
  ASSERT_EQ(rig.instance(host).terminate_at, end - fleet.policy.terminate_before);

  rig.must(rig.reserve(1, end));
  EXPECT_EQ(rig.instance(host).terminate_at, rig.state().now() + 2 * kMinute);
}

}  // namespace
}  // namespace berth::model
