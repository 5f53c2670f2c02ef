// A Slurm queue's leases on unsold nodes.

#include "ledger/nodes/queue_rig.h"

namespace berth::model {
namespace {

constexpr Duration kTurn = QueueRig::kTurnaround;
using Done = std::vector<std::string>;

TEST(Leases, HoldNodesUntilTheirTurnaroundIsOver) {
  QueueRig rig(2);
  rig.report();
  EXPECT_EQ(rig.open_until("a-1"), kStart + 4 * kHour);
  EXPECT_NE(rig.refusal(rig.reserve(1, 4 * kHour + kTurn - kSecond, kDay)), "granted");
  EXPECT_EQ(rig.refusal(rig.reserve(2, 4 * kHour + kTurn, kDay)), "granted");
}

TEST(Leases, StopGrowingWhereTheirNodesAreSold) {
  QueueRig rig(2);
  rig.report();
  rig.must(rig.reserve(1, 5 * kHour, 6 * kHour));
  rig.report_until(kStart + 3 * kHour);
  EXPECT_EQ(rig.open_until("a-1"), kStart + 7 * kHour);
  EXPECT_EQ(rig.open_until("a-2"), kStart + 5 * kHour - kTurn);
  rig.report_until(kStart + 6 * kHour);
  EXPECT_EQ(rig.open_until("a-2"), kStart + 10 * kHour);
}

TEST(Leases, EndByThemselvesWhenTheControllerIsAway) {
  QueueRig rig(2);
  rig.report();
  rig.wait_until(kStart + 4 * kHour + kTurn);
  EXPECT_EQ(rig.holder("a-1"), nullptr);
  EXPECT_TRUE(rig.state().nodes_with_orders().empty());
}

TEST(Leases, AreNotWrittenAgainByAReportThatChangesNothing) {
  QueueRig rig(4);
  rig.lease_length["a-4"] = {};
  rig.busy["a-1"] = kStart + kDay;
  rig.book(1, 30 * kMinute, kHour);
  rig.book(2, 2 * kDay, 3 * kDay);
  rig.report();
  const ReportQueue report = rig.next_report();
  rig.ledger.take_changes();
  rig.wait_until(kStart + kMinute);
  rig.must(report);
  EXPECT_TRUE(rig.ledger.take_changes().records.empty());
}

TEST(Leases, LeaveSparesAndNodesThatWantNone) {
  QueueRig rig(4, 1);
  rig.report();
  EXPECT_EQ(rig.holder("a-4"), nullptr);
  QueueRig other(2);
  other.lease_length["a-2"] = {};
  other.report();
  EXPECT_EQ(other.refusal(other.reserve(1, {}, kHour)), "granted");
}

TEST(Leases, TakeNoNodeThatInterruptibleWorkWouldLose) {
  QueueRig rig(2);
  rig.must(rig.reserve(1, {}, kDay));
  const std::string spot =
      rig.must(RunInstances{.caller = rig.ada, .instance_type = kType, .market = Market::spot})[0].id;
  rig.report();
  EXPECT_EQ(rig.holder("a-2"), nullptr);
  EXPECT_FALSE(rig.state().get<Instance>(spot).noticed());
}

TEST(Leases, ShrinkOnlyOnceFenceAndJobsHaveComeDown) {
  QueueRig rig(1);
  rig.report();
  const ReportQueue stale = rig.next_report();
  rig.lease_length["a-1"] = kHour;
  rig.busy["a-1"] = kStart + 2 * kHour;
  rig.report();
  EXPECT_EQ(rig.open_until("a-1"), kStart + kHour);
  EXPECT_EQ(rig.holder("a-1")->hold.end, kStart + 4 * kHour + kTurn);
  rig.report();
  EXPECT_EQ(rig.holder("a-1")->hold.end, kStart + 2 * kHour + kTurn);

  rig.lease_length["a-1"] = 6 * kHour;
  rig.report();
  rig.must(stale);
  EXPECT_EQ(rig.holder("a-1")->hold.end, kStart + 6 * kHour + kTurn) << "the fence may be there by now";
}

TEST(Leases, CoverJobsThatWereThereFirstWithoutOpeningSoFar) {
  QueueRig rig(1);
  rig.busy["a-1"] = kStart + 365 * kDay;
  rig.report();
  EXPECT_EQ(rig.open_until("a-1"), kStart + 4 * kHour);
  EXPECT_NE(rig.refusal(rig.reserve(1, kDay, 2 * kDay)), "granted");
  rig.busy.clear();
  rig.report();
  EXPECT_EQ(rig.refusal(rig.reserve(1, kDay, 2 * kDay)), "granted");
}

TEST(Leases, LeaveABookingShortRatherThanEndAJobThatWasThereFirst) {
  QueueRig rig(1);
  const std::string id = rig.book(1, kHour, kDay);
  rig.busy["a-1"] = kStart + 3 * kHour;
  rig.report();
  EXPECT_NE(rig.waits_for(id).find("1 node that the queue may not have left"), std::string::npos);
  rig.wait_until(kStart + kHour);
  EXPECT_EQ(rig.booking(id).short_by(), 1);
  EXPECT_TRUE(rig.nodes(id).empty());
  EXPECT_EQ(rig.finish_orders(), Done{"drain a-1"});
  EXPECT_EQ(rig.booking(id).short_by(), 0);
  EXPECT_EQ(rig.nodes(id), std::vector<NodeName>{"a-1"});
}

TEST(Leases, CountABusySpareAsLostUntilItIsEmpty) {
  QueueRig rig(2, 1);
  rig.busy = {{"a-1", kStart + kHour}, {"a-2", kStart + 2 * kHour}};
  rig.report();
  EXPECT_EQ(rig.holder("a-1")->tenure, Tenure::overdue);
  EXPECT_EQ(rig.open_until("a-2"), kStart + 4 * kHour);
}

TEST(Leases, GiveWayToABookingThatHasLostANode) {
  for (const bool in_slurm : {true, false}) {
    QueueRig rig(3);
    const std::string id = in_slurm ? rig.book(1, {}, kDay) : rig.must(rig.reserve(1, {}, kDay));
    rig.report();
    const NodeName lost = in_slurm ? rig.nodes(id).at(0) : "a-3";
    const std::string idle = lost == "a-1" ? "a-3" : "a-1";
    rig.busy["a-2"] = kStart + kHour;
    rig.must(FailNode{lost});
    EXPECT_EQ(rig.booking(id).short_by(), 1);
    rig.report();
    EXPECT_EQ(rig.open_until(idle), kStart);
    EXPECT_EQ(rig.booking(id).short_by(), 1) << "the fence has yet to move";
    rig.report();
    EXPECT_EQ(rig.booking(id).short_by(), 0);
    EXPECT_EQ(rig.open_until("a-2"), kStart + 4 * kHour) << "one node was enough";
  }
}

TEST(Leases, RunUpToTheMaintenanceOfTheirNode) {
  QueueRig rig(1);
  rig.report();
  const std::string window =
      rig.must(ScheduleMaintenance{.node = "a-1", .window = {kStart + 8 * kHour, kStart + 9 * kHour}});
  rig.report_until(kStart + 7 * kHour);
  EXPECT_EQ(rig.open_until("a-1"), kStart + 8 * kHour - kTurn);
  rig.wait_until(kStart + 8 * kHour);
  EXPECT_EQ(rig.state().node("a-1").maintenance(), window);
  rig.report_until(kStart + 9 * kHour);
  EXPECT_EQ(rig.open_until("a-1"), kStart + 13 * kHour);
}

TEST(Leases, MakeWayForForcedMaintenanceBeforeABookingDoes) {
  QueueRig rig(2);
  rig.lease_length["a-2"] = {};
  rig.report();
  const std::string id = rig.book(1, {}, kDay);
  rig.must(ScheduleMaintenance{.island = "a", .count = 1, .window = {kStart, kStart + kHour}, .force = true});
  EXPECT_TRUE(rig.holder("a-1")->noticed());
  EXPECT_FALSE(rig.holder(rig.nodes(id).at(0))->noticed());
}

TEST(Leases, AreNotClosedForForcedMaintenanceOfANodeThatAJobStillHas) {
  QueueRig rig(2);
  rig.busy["a-1"] = kStart + 365 * kDay;
  rig.report();
  ScheduleMaintenance work{.node = "a-1", .window = {kStart + kHour, kStart + 3 * kHour}};
  EXPECT_NE(rig.refusal(work).find("queue of hpc, whose jobs may have the node until 2028-01-04"),
            std::string::npos);
  work.force = true;
  const std::string window = rig.must(work);
  rig.report_until(kStart + 2 * kHour);
  EXPECT_EQ(rig.open_until("a-2"), kStart + 6 * kHour);
  rig.busy.clear();
  EXPECT_EQ(rig.finish_orders(), Done{"drain a-1"});
  EXPECT_EQ(rig.state().node("a-1").maintenance(), window);
  EXPECT_NE(rig.refusal(rig.reserve(1, 2 * kHour, 4 * kHour)), "granted") << "the window counts it now";
}

TEST(Leases, AreToldApartFromALongJobInARefusal) {
  QueueRig rig(2);
  rig.busy["a-1"] = kStart + 365 * kDay;
  rig.report();
  EXPECT_NE(rig.refusal(rig.reserve(1, kHour, kDay)).find("book about 4h2m ahead"), std::string::npos);
  EXPECT_NE(rig.refusal(rig.reserve(2, kHour, kDay)).find("A job in Slurm's queue may keep one of the nodes"),
            std::string::npos);
}

TEST(Leases, TakeTurnsWithKubernetesAndMachinesThroughTheDriver) {
  Fleet fleet = QueueRig::fleet(1);
  fleet.driver.command = {"driver"};
  QueueRig rig(fleet);
  rig.must(RegisterCluster{"kube", rig.ada.account});
  rig.report();
  EXPECT_EQ(rig.finish_orders(), Done());
  rig.must(Associate{rig.ada, rig.must(rig.reserve(1, 5 * kHour, 6 * kHour)), "kube", 1});
  rig.must(rig.reserve(1, 6 * kHour, 7 * kHour));
  rig.report_until(kStart + 5 * kHour);
  EXPECT_EQ(rig.finish_orders(), (Done{"leave a-1", "join a-1"}));
  rig.report_until(kStart + 6 * kHour - kTurn);
  EXPECT_EQ(rig.finish_orders(), Done{"leave a-1"});
  rig.report_until(kStart + 6 * kHour);
  const std::string machine = rig.must(RunInstances{.caller = rig.ada, .instance_type = kType})[0].id;
  EXPECT_EQ(rig.finish_orders(), Done{"provision a-1"});
  rig.must(TerminateInstances{rig.ada, {machine}});
  rig.finish_orders();
  rig.report_until(kStart + 7 * kHour);
  EXPECT_EQ(rig.holder("a-1")->state, InstanceState::pending);
  EXPECT_EQ(rig.finish_orders(), Done{"join a-1"});
  EXPECT_EQ(rig.open_until("a-1"), kStart + 11 * kHour);
}

TEST(Leases, EndWithTheirNodeOrWhenItIsNoLongerReported) {
  QueueRig rig(2);
  rig.report();
  rig.must(FailNode{"a-1"});
  rig.lease_length.erase("a-2");
  rig.report();
  EXPECT_EQ(rig.holder("a-1"), nullptr);
  EXPECT_EQ(rig.holder("a-2"), nullptr);
  EXPECT_EQ(rig.state().cluster_state("hpc").nodes, std::set<std::string>{"a-1"});
}

}  // namespace
}  // namespace berth::model
