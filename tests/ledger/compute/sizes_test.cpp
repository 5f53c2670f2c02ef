#include <gmock/gmock.h>

#include "ledger/rig.h"
#include "model/room.h"

namespace berth::model {
namespace {

using testing::ElementsAre;
using Verdict = ReportOrder::Verdict;

Fleet with_sizes(int nodes, bool driver = false) {
  Island island = island_of("a", nodes);
  island.sizes = {1, 2, 4};
  Fleet fleet = fleet_of({island});
  if (driver) fleet.driver.command = {"driver"};
  return fleet;
}

class SizeRig : public Rig {
 public:
  explicit SizeRig(int nodes, bool driver = false) : Rig(with_sizes(nodes, driver)) {}

  static std::string type_of(int gpus) { return gpus == 8 ? kType : size_name(kType, gpus); }

  std::vector<BlockOffering> offers(int gpus, int first_day, int days = 1, int count = 1) const {
    const BlockSearch search{
        ada, type_of(gpus), kZone, count, days * kDay, boundary(first_day), boundary(first_day + days)};
    return find_block_offerings(state(), search).value();
  }
  std::string book(int gpus, int first_day, int days = 1) {
    return must(PurchaseBlock{ada, offers(gpus, first_day, days).at(0)});
  }
  RunInstances run(int gpus, Market market = Market::on_demand, const std::string& target = "") const {
    RunInstances command = launch(1, market, target);
    command.instance_type = type_of(gpus);
    return command;
  }
  void report(Verdict verdict) {
    must(ReportOrder{"a-1", state().node("a-1").orders.front().id, verdict, "no"});
  }
};

TEST(Sizes, ShareANodeAndEachHaveGpusOfTheirOwn) {
  SizeRig rig(1);
  const std::string first = rig.must(rig.run(2));
  const std::string second = rig.must(rig.run(4));
  EXPECT_THAT(rig.instance(second).machine().gpus, ElementsAre(2, 3, 4, 5));
  EXPECT_EQ(rig.refusal(rig.run(4)), kFull);
  EXPECT_EQ(rig.refusal(rig.run(8)), kFull);
  rig.must(TerminateInstances{rig.ada, {first}});
  EXPECT_THAT(rig.instance(rig.must(rig.run(4))).machine().gpus, ElementsAre(0, 1, 6, 7));
}

TEST(Sizes, HoldTheirNodeOnlyWhileTheyLast) {
  SizeRig rig(1);
  rig.book(1, 1);
  rig.book(1, 3);
  EXPECT_TRUE(rig.offers(8, 1).empty());
  EXPECT_FALSE(rig.offers(8, 2).empty());
}

TEST(Sizes, CostTheirShare) {
  SizeRig rig(1);
  const std::string id = rig.must(rig.run(2));
  rig.wait(kHour);
  rig.must(TerminateInstances{rig.ada, {id}});
  EXPECT_EQ(rig.accountant().charged(rig.ada.account), Money{9'000'000});
}

TEST(Sizes, MoveTogetherToFreeAWholeNode) {
  SizeRig rig(2);
  const std::string first = rig.book(4, 1);
  const std::string second = rig.book(4, 1);
  const std::string third = rig.book(4, 1);
  rig.must(Revoke{second});
  rig.book(8, 1);
  EXPECT_EQ(rig.reservation(first).placements.at(0).host, rig.reservation(third).placements.at(0).host);
}

TEST(Sizes, AreNotMovedOffANodeThatIsStillBeingMadeReady) {
  SizeRig rig(2, true);
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(ReportClusterNodes{"train", {{"a-1"}, {"a-2"}}});
  const std::string neighbour = rig.must(rig.run(4));
  const std::string leaver = rig.must(rig.run(4));
  rig.finish_orders();
  CreateReservation slice = rig.reserve(1);
  slice.instance_type = SizeRig::type_of(2);
  slice.options.open = false;
  const std::string id = rig.must(slice);
  rig.must(TerminateInstances{rig.ada, {leaver}});
  rig.finish_orders();
  rig.must(TerminateInstances{rig.ada, {rig.must(rig.run(2, Market::on_demand, id))}});
  EXPECT_EQ(rig.refusal(rig.run(8)), kFull);
  rig.finish_orders();
  EXPECT_NE(rig.instance(rig.must(rig.run(8))).node, rig.instance(neighbour).node);
}

TEST(Sizes, AreMovedOnALargeIslandUnlessItIsNineTenthsFull) {
  SizeRig rig(64);
  std::vector<std::string> halves(128);
  for (std::string& id : halves) id = rig.book(4, 1);
  for (std::size_t host = 0; host < 12; ++host) rig.must(Revoke{halves[2 * host]});
  EXPECT_TRUE(rig.offers(8, 1).empty());
  rig.must(Revoke{halves[24]});
  rig.book(8, 1);
}

TEST(Sizes, AnExtensionMovesTheNextBookingAside) {
  SizeRig rig(2);
  rig.book(4, 0, 3);
  const std::string running = rig.book(4, 0);
  const std::string next = rig.book(4, 1);
  rig.advance_to(boundary(0));
  rig.must(rig.run(4, Market::capacity_block, running));
  rig.must(
      ExtendBlock{rig.ada, find_extension_offering(rig.state(), rig.ada, running, kDay).value().value()});
  EXPECT_NE(rig.reservation(next).placements.at(0).host, rig.reservation(running).placements.at(0).host);
}

TEST(Sizes, AfterAFailureThoseThatFitElsewhereMoveAndTheRestAreShort) {
  SizeRig rig(2);
  const std::string small = rig.book(2, 0);
  const std::string large = rig.book(4, 0);
  rig.book(2, 0);
  const std::string other = rig.book(4, 0);
  rig.advance_to(boundary(0));
  const std::string lost = rig.must(rig.run(2, Market::capacity_block, small));
  const std::string safe = rig.must(rig.run(4, Market::capacity_block, other));
  rig.must(FailNode{rig.instance(lost).node});
  EXPECT_EQ(rig.instance(lost).state, InstanceState::terminated);
  EXPECT_EQ(rig.instance(rig.must(rig.run(2, Market::capacity_block, small))).node, rig.instance(safe).node);
  EXPECT_EQ(rig.reservation(large).short_by(), 1);
}

TEST(Sizes, SpotFillsUnsoldGpusAndLeavesInTime) {
  SizeRig rig(1);
  rig.must(rig.run(4));
  rig.book(2, 1);
  const std::string older = rig.must(rig.run(2, Market::spot));
  const std::string newer = rig.must(rig.run(2, Market::spot));
  rig.advance_to(boundary(1) - 31 * kMinute);
  EXPECT_FALSE(rig.instance(older).noticed());
  EXPECT_EQ(rig.instance(newer).terminate_at, boundary(1) - 30 * kMinute);
}

TEST(Sizes, ABlockThatStartsAtOnceSharesTheNodeOfSpotThatIsNotInItsWay) {
  SizeRig rig(1);
  const std::string spot = rig.must(rig.run(1, Market::spot));
  const Span span{kStart, boundary(1)};
  const Money fee = block_fee(rig.scene(), {kZone, SizeRig::type_of(2)}, 1, span);
  rig.must(PurchaseBlock{rig.ada, {kZone, SizeRig::type_of(2), 1, span, fee}});
  EXPECT_FALSE(rig.instance(spot).noticed());
}

TEST(Sizes, CancellingInTheLastMinutesDoesNotPostponeTheEnd) {
  SizeRig rig(1);
  const std::string block = rig.book(2, 0);
  rig.advance_to(boundary(0));
  const std::string machine = rig.must(rig.run(2, Market::capacity_block, block));
  rig.advance_to(boundary(1) - 31 * kMinute);
  rig.must(Revoke{block});
  EXPECT_EQ(rig.instance(machine).terminate_at, boundary(1) - 30 * kMinute);
}

TEST(Sizes, MaintenanceOfANodeMovesLaterBookingsOffIt) {
  SizeRig rig(2);
  const std::string now = rig.book(4, 0, 2);
  const std::string later = rig.book(4, 1, 5);
  rig.advance_to(boundary(0));
  const std::string node = rig.instance(rig.must(rig.run(4, Market::capacity_block, now))).node;
  EXPECT_EQ(rig.refusal(ScheduleMaintenance{.node = node, .window = {boundary(1), boundary(4)}}),
            Code::conflict);
  rig.must(ScheduleMaintenance{.node = node, .window = {boundary(3), boundary(4)}});
  rig.advance_to(boundary(1));
  EXPECT_NE(rig.instance(rig.must(rig.run(4, Market::capacity_block, later))).node, node);
}

TEST(Sizes, AQuotaOfGpusCountsEveryForm) {
  SizeRig rig(3);
  rig.must(SetAccountLimits{rig.ada.account, {{Quota::gpus, 11}}, Account().forms});
  rig.book(8, 1);
  rig.must(rig.run(2));
  EXPECT_EQ(rig.refusal(rig.run(2, Market::spot)), Code::quota_exceeded);
  rig.must(rig.run(1, Market::spot));
}

TEST(Sizes, ALaunchThatTheDriverFailsLeavesItsNeighbourRunning) {
  SizeRig rig(1, true);
  const std::string neighbour = rig.must(rig.run(2));
  rig.finish_orders();
  const std::string unlucky = rig.must(rig.run(2));
  rig.report(Verdict::node_at_fault);
  rig.finish_orders();
  EXPECT_EQ(rig.instance(unlucky).state, InstanceState::terminated);
  EXPECT_EQ(rig.instance(neighbour).state, InstanceState::running);
}

TEST(Sizes, GpusThatCannotBeReleasedStayOutOfUseAndTheNodeFailsOnceItIsIdle) {
  SizeRig rig(1, true);
  const std::string neighbour = rig.must(rig.run(4));
  const std::string stuck = rig.must(rig.run(4));
  rig.finish_orders();
  rig.must(TerminateInstances{rig.ada, {stuck}});
  rig.report(Verdict::node_at_fault);
  EXPECT_EQ(rig.instance(neighbour).state, InstanceState::running);
  EXPECT_EQ(rig.refusal(rig.run(1)), kFull);
  rig.must(TerminateInstances{rig.ada, {neighbour}});
  EXPECT_EQ(rig.state().node("a-1").health, Health::failed);
  EXPECT_EQ(rig.state().node("a-1").orders.size(), 2) << "both are released when it comes back";
}

TEST(Sizes, RestoringASharedNodeRepeatsAFailedReleaseAndDisturbsNobody) {
  SizeRig rig(1, true);
  const std::string neighbour = rig.must(rig.run(4));
  const std::string stuck = rig.must(rig.run(4));
  rig.finish_orders();
  rig.must(TerminateInstances{rig.ada, {stuck}});
  for (int attempt = 0; attempt < 2; ++attempt) {
    rig.report(Verdict::node_at_fault);
    rig.must(RestoreNode{"a-1"});
    rig.must(RestoreNode{"a-1"});
    EXPECT_EQ(rig.state().node("a-1").orders.size(), 1);
    EXPECT_EQ(rig.refusal(rig.run(1)), kFull) << "not before it is clean";
  }
  rig.finish_orders();
  EXPECT_EQ(rig.instance(stuck).state, InstanceState::terminated);
  EXPECT_EQ(rig.instance(neighbour).state, InstanceState::running);
  rig.must(rig.run(4));
  rig.must(TerminateInstances{rig.ada, {neighbour}});
  EXPECT_EQ(rig.state().node("a-1").health, Health::healthy);
}

TEST(Sizes, OnlyADriverThatAskedIsToldToWarn) {
  SizeRig rig(1, true);
  const std::string block = rig.book(2, 0);
  const std::string other = rig.book(2, 0);
  rig.advance_to(boundary(0));
  const std::string warned = rig.must(rig.run(2, Market::capacity_block, block));
  rig.must(ReportOrder{
      .node = "a-1", .order = rig.state().node("a-1").orders.front().id, .access = {.warns = true}});
  rig.must(rig.run(2, Market::capacity_block, other));
  rig.finish_orders();
  rig.advance_to(boundary(1) - 40 * kMinute);
  ASSERT_EQ(rig.state().node("a-1").orders.size(), 1);
  EXPECT_EQ(rig.state().node("a-1").orders.front().instance_id, warned);
  rig.report(Verdict::node_at_fault);
  EXPECT_EQ(rig.instance(warned).state, InstanceState::running);
}

}  // namespace
}  // namespace berth::model
