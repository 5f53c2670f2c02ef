#include "ledger/rig.h"

namespace berth::model {
namespace {

const PodShape kHalfOfANode{"H100", 4, 16'000, 65'536};

struct FutureSlots : testing::Test {
  void join(const std::vector<ReportClusterNodes::Member>& nodes) {
    rig.must(RegisterCluster{"train", rig.bo.account});
    rig.must(GrantNamespace{"train", "ml", rig.ada.account});
    rig.must(ReportClusterNodes{"train", nodes});
  }
  ReservePods pods(int count, std::optional<Time> start, Time end,
                   const PodShape& shape = kHalfOfANode) const {
    return {rig.ada, "train", {}, shape, count, start, end};
  }
  static ClaimSlot pod(const std::string& name, const char* name_space = "ml") {
    return {"train", {name, name_space, name}, kHalfOfANode};
  }

  Rig rig{1};
};

TEST_F(FutureSlots, HoldNoNodeUntilTheirStart) {
  join({{"a-1"}});
  const std::string id = rig.must(pods(2, boundary(7), boundary(8)));
  EXPECT_FALSE(rig.state().node("a-1").occupied());
  rig.buy(1, 1, 6);
  EXPECT_TRUE(rig.offerings(1, 7, 1).empty());
  rig.advance_to(boundary(7));
  EXPECT_EQ(rig.state().get<PodSlot>(rig.must(pod("one"))).reservation_id, id);
  EXPECT_EQ(rig.reservation(id).short_by(), 0);
}

TEST_F(FutureSlots, TakeTurnsInTheSameRoom) {
  join({{"a-1"}});
  rig.must(pods(1, boundary(1), boundary(5)));
  rig.must(pods(1, boundary(2), boundary(3)));
  const std::string last = rig.must(pods(1, boundary(3), boundary(6)));
  EXPECT_EQ(rig.refusal(pods(1, boundary(4), boundary(5))), kFull);
  rig.advance_to(boundary(4));
  EXPECT_EQ(rig.reservation(last).short_by(), 0);
}

TEST_F(FutureSlots, ShareTheirHostWithSlotsThatStartSooner) {
  join({{"a-1"}});
  const std::string later = rig.must(pods(1, boundary(2), kForever));
  EXPECT_FALSE(rig.state().get<PodSlot>(rig.must(pod("one", "other"))).interruptible);
  EXPECT_EQ(rig.refusal(pods(1, std::nullopt, boundary(3))), kFull);
  rig.advance_to(boundary(2));
  EXPECT_EQ(rig.state().get<PodSlot>(rig.must(pod("two"))).reservation_id, later);
}

TEST_F(FutureSlots, KeepTheirNodeWhileTheSlotsBeforeThemWindDown) {
  join({{"a-1"}});
  rig.must(pods(1, std::nullopt, boundary(1)));
  const std::string host = rig.state().get<PodSlot>(rig.must(pod("one"))).host;
  const std::string next = rig.must(pods(1, boundary(1) - 25 * kMinute, boundary(2)));
  rig.advance_to(boundary(1) - 25 * kMinute);
  EXPECT_EQ(rig.instance(host).state, InstanceState::running);
  EXPECT_EQ(rig.reservation(next).short_by(), 0);
}

TEST_F(FutureSlots, CountCpusAsWellAsGpus) {
  join({{"a-1", 40'000}});
  const PodShape hungry{"H100", 1, 16'000};
  rig.must(pods(2, boundary(1), boundary(2), hungry));
  EXPECT_EQ(rig.refusal(pods(1, boundary(1), boundary(2), hungry)), kFull);
}

TEST_F(FutureSlots, InterruptiblePodsLeaveTheirNodeInTime) {
  join({{"a-1"}});
  rig.must(pods(2, boundary(3), kForever));
  const std::string host = rig.state().get<PodSlot>(rig.must(pod("one", "other"))).host;
  rig.advance_to(boundary(3) - 31 * kMinute);
  EXPECT_EQ(rig.instance(host).terminate_at, boundary(3) - 30 * kMinute);
}

TEST_F(FutureSlots, AreAtRiskWhileTheirIslandLacksANodeAndShortIfItStillDoesAtTheirStart) {
  join({{"a-1"}});
  const std::string id = rig.must(pods(2, boundary(3), boundary(4)));
  rig.must(FailNode{"a-1"});
  EXPECT_EQ(rig.reservation(id).at_risk(), 2);
  EXPECT_EQ(rig.reservation(id).short_by(), 0);
  rig.must(RestoreNode{"a-1"});
  EXPECT_EQ(rig.reservation(id).at_risk(), 0);
  rig.must(FailNode{"a-1"});
  rig.advance_to(boundary(3));
  EXPECT_EQ(rig.reservation(id).short_by(), 2);
  rig.must(RestoreNode{"a-1"});
  EXPECT_EQ(rig.reservation(id).short_by(), 0);
}

TEST_F(FutureSlots, AreShortOnceTheirClusterHasNoNodeForThem) {
  join({{"a-1"}});
  const std::string id = rig.must(pods(2, boundary(3), boundary(4)));
  rig.must(ReportClusterNodes{"train", {}});
  EXPECT_EQ(rig.reservation(id).short_by(), 2);
}

TEST_F(FutureSlots, KeepExactlyTheirOwnDaysThroughForcedMaintenance) {
  join({{"a-1"}});
  const std::string id = rig.must(pods(2, boundary(3), boundary(7)));
  const Span window{boundary(4), boundary(4) + 4 * kHour};
  rig.must(ScheduleMaintenance{.island = "a", .count = 1, .window = window, .force = true});
  EXPECT_EQ(rig.reservation(id).at_risk(), 2);
  EXPECT_TRUE(rig.offerings(1, 5, 1).empty());
  rig.buy(1, 1);
  rig.advance_to(window.start - kHour);
  EXPECT_EQ(rig.reservation(id).short_by(), 0);
  rig.advance_to(window.end);
  EXPECT_EQ(rig.reservation(id).short_by(), 0);
}

TEST_F(FutureSlots, AreWarnedIfTheNodeThatTheyWillShareIsForcedOut) {
  join({{"a-1"}});
  rig.must(pods(1, std::nullopt, kForever));
  const std::string id = rig.must(pods(1, boundary(1), boundary(3)));
  rig.must(ScheduleMaintenance{.node = "a-1", .window = {boundary(1), boundary(2)}, .force = true});
  EXPECT_EQ(rig.reservation(id).at_risk(), 1);
}

TEST_F(FutureSlots, ShareTheirHostWithSlotsForWhichInterruptiblePodsMustLeave) {
  join({{"a-1"}});
  const PodShape one{"H100", 1};
  const std::string later = rig.must(pods(8, boundary(1), kForever, one));
  const std::string borrower = rig.must(pod("one", "other"));
  rig.must(ModifyReservation{.caller = rig.ada, .id = later, .count = 1});
  rig.must(pods(7, std::nullopt, kForever, one));
  EXPECT_NE(rig.state().get<PodSlot>(borrower).evict_at, kForever);
}

TEST_F(FutureSlots, WaitForANodeThatMaintenanceWantsOnlyLater) {
  join({{"a-1"}});
  const std::string id = rig.must(pods(2, boundary(1), boundary(2)));
  rig.advance_to(boundary(1) - 10 * kMinute);
  ClaimSlot latecomer = pod("one", "other");
  latecomer.running_on = "a-1";
  rig.must(latecomer);
  rig.must(ScheduleMaintenance{.node = "a-1", .window = {boundary(3), boundary(4)}, .force = true});
  rig.advance_to(boundary(1));
  rig.finish_orders();
  EXPECT_EQ(rig.reservation(id).short_by(), 0);
  EXPECT_EQ(rig.state().get<PodSlot>(rig.must(pod("two"))).reservation_id, id);
}

TEST(FutureSlotsOnTwoIslands, MoveToTheOtherAfterAFailure) {
  Rig rig(fleet_of({island_of("a", 1), island_of("b", 1)}));
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(GrantNamespace{"train", "ml", rig.ada.account});
  const std::string id =
      rig.must(ReservePods{rig.ada, "train", {}, kHalfOfANode, 2, boundary(3), boundary(4)});
  rig.must(FailNode{"a-1"});
  EXPECT_EQ(rig.reservation(id).at_risk(), 0);
  EXPECT_TRUE(rig.offerings(1, 3, 1).empty());
  EXPECT_FALSE(rig.offerings(1, 1, 1).empty());
}

}  // namespace
}  // namespace berth::model
