// An earlier end asks for nothing, so it is never refused.

#include "ledger/rig.h"

namespace berth::model {
namespace {

Fleet with_turnaround(Duration turnaround) {
  Fleet fleet = fleet_of({island_of("a", 1)});
  fleet.policy.turnaround = turnaround;
  return fleet;
}

ModifyReservation end_at(const Rig& rig, const std::string& id, Time end) {
  return {.caller = rig.ada, .id = id, .end = end};
}

TEST(AnEarlierEnd, IsGrantedToAnAccountThatIsOverItsQuota) {
  Rig rig(with_turnaround(2 * kHour));
  rig.must(rig.launch());
  const std::string id = rig.must(rig.reserve(1, boundary(2)));
  rig.must(SetAccountLimits{rig.ada.account, {{Quota::instances, 0}}, Account().forms});
  EXPECT_EQ(rig.refusal(end_at(rig, id, boundary(3))), Code::quota_exceeded);
  EXPECT_EQ(rig.refusal(end_at(rig, id, boundary(1))), std::nullopt);
}

TEST(AnEarlierEnd, IsGrantedThoughTheTurnaroundHasGrownSinceTheSale) {
  Rig rig(with_turnaround(30 * kMinute));
  const std::string id = rig.must(rig.reserve(1, boundary(1)));
  rig.buy(1, 1);
  ASSERT_TRUE(rig.change_fleet(with_turnaround(2 * kHour)));
  EXPECT_EQ(rig.refusal(end_at(rig, id, boundary(1) - kMinute)), std::nullopt);
  EXPECT_EQ(rig.reservation(id).timetable.held_until, boundary(1));
}

TEST(AnEarlierEnd, IsGrantedWhileAPodsNodeDrains) {
  Rig rig(1);
  rig.must(RegisterCluster{"train", rig.ada.account});
  rig.must(GrantNamespace{"train", "ml", rig.ada.account});
  rig.must(ReportClusterNodes{"train", {{"a-1"}}});
  const PodShape shape{"H100", 8};
  const std::string id =
      rig.must(ReservePods{.caller = rig.ada, .cluster = "train", .shape = shape, .count = 1});
  const std::string slot = rig.must(ClaimSlot{"train", {"uid", "ml", "pod"}, shape});
  const std::string host = rig.state().get<PodSlot>(slot).host;
  rig.must(Revoke{host});
  ASSERT_TRUE(rig.instance(host).leaving());
  EXPECT_EQ(rig.refusal(end_at(rig, id, boundary(1))), std::nullopt);
  EXPECT_EQ(rig.state().get<PodSlot>(slot).host, host);
}

}  // namespace
}  // namespace berth::model
