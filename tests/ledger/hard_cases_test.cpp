// The rules in docs/architecture.md, each of which broke a simpler wording.

#include "ledger/rig.h"

namespace berth::model {
namespace {

constexpr auto kFull = Code::insufficient_capacity;

Fleet with_driver(int nodes) {
  Fleet fleet = fleet_of({island_of("a", nodes)});
  fleet.driver.command = {"driver"};
  return fleet;
}

TEST(Admission, SparesAndFailuresOverlap) {
  Rig rig(6, 2);
  rig.must(FailNode{"a-1"});
  rig.must(FailNode{"a-2"});
  EXPECT_EQ(rig.refusal(rig.reserve(5)), kFull);
  rig.must(FailNode{"a-3"});
  EXPECT_EQ(rig.refusal(rig.reserve(4)), kFull);
  EXPECT_EQ(rig.refusal(rig.reserve(3)), std::nullopt);
}

TEST(Admission, WhatHasNoEndMustNeverCollide) {
  Rig rig(4);
  rig.buy(3, 50);
  EXPECT_EQ(rig.execute(rig.launch(2)).refusal.value().message,
            "There is not enough h8.large capacity in us-east-1a for 2 instances: 1 would fit.");
  EXPECT_EQ(rig.refusal(rig.reserve(2)), kFull);
  EXPECT_EQ(rig.refusal(rig.reserve(4, boundary(50) + Duration(1))), kFull);
  EXPECT_EQ(rig.refusal(rig.reserve(4, boundary(50))), std::nullopt);
}

TEST(Admission, OnlyAddedLoadIsJudged) {
  Rig rig(4);
  const std::string id = rig.must(rig.reserve(4, boundary(2)));
  rig.must(FailNode{"a-1"});
  rig.must(FailNode{"a-2"});
  EXPECT_EQ(rig.refusal(ModifyReservation{rig.ada, id, 3}), std::nullopt);
  EXPECT_EQ(rig.refusal(ModifyReservation{rig.ada, id, {}, boundary(3)}), kFull);
  EXPECT_EQ(rig.refusal(ModifyReservation{rig.ada, id, 2, boundary(3)}), std::nullopt);
}

TEST(Admission, OpenEndedHoldsLeaveBigIslandsWhole) {
  Rig rig(fleet_of({island_of("big", 8), island_of("small", 3)}));
  rig.must(rig.launch(2));
  rig.must(rig.reserve(3));
  EXPECT_EQ(rig.offerings(8, 1, 1).size(), 1U);
}

TEST(Failure, ASpareStandsInAndThenTheNewestIdleHoldFallsShort) {
  Rig rig(5, 1);
  const std::string older = rig.must(rig.reserve(2));
  const std::string newer = rig.must(rig.reserve(2));
  const std::string victim = rig.must(rig.launch(1, Market::on_demand, older));
  rig.must(FailNode{rig.instance(victim).node});
  EXPECT_EQ(rig.instance(victim).state, InstanceState::terminated);
  EXPECT_EQ(rig.reservation(older).available() + rig.reservation(newer).available(), 4);

  rig.must(FailNode{"a-5"});
  EXPECT_EQ(rig.reservation(older).available(), 2);
  EXPECT_EQ(std::pair(rig.reservation(newer).available(), rig.reservation(newer).count), std::pair(1, 2));
  rig.wait(kHour);
  rig.must(RestoreNode{"a-5"});
  EXPECT_EQ(rig.events().back().type, "Berth Reservation Restored");
}

TEST(Failure, AFutureBlockIsFlaggedAndDeliversWhatExists) {
  Rig rig(4);
  const std::string id = rig.buy(4, 1);
  rig.must(FailNode{"a-1"});
  EXPECT_EQ(rig.reservation(id).at_risk(), 1);
  rig.advance_to(boundary(1));
  EXPECT_EQ(rig.refusal(rig.launch(4, Market::capacity_block, id)), Code::reservation_full);
  EXPECT_EQ(rig.refusal(rig.launch(3, Market::capacity_block, id)), std::nullopt);
}

TEST(Islands, AnIdleBlockMovesWholeToLetAnotherFit) {
  Rig rig(fleet_of({island_of("a", 4), island_of("b", 4)}));
  const std::string filler = rig.buy(3, 1);
  const std::string first = rig.buy(2, 1, 2);
  const std::string second = rig.buy(1, 1, 2);
  ASSERT_NE(rig.reservation(first).placements[0].island, rig.reservation(second).placements[0].island);
  rig.buy(4, 2);
  EXPECT_EQ(rig.reservation(first).placements[0].island, rig.reservation(second).placements[0].island);
  EXPECT_EQ(rig.reservation(filler).placements.size(), 1U);
}

TEST(Islands, AnActiveBlockStays) {
  Rig rig(fleet_of({island_of("a", 4), island_of("b", 4)}));
  rig.buy(3, 1);
  rig.buy(2, 1, 2);
  rig.buy(1, 1, 2);
  rig.advance_to(boundary(1));
  EXPECT_TRUE(rig.offerings(4, 2, 1).empty());
}

TEST(Islands, AReservationSpansThemAndABlockDoesNot) {
  Rig rig(fleet_of({island_of("a", 3), island_of("b", 3)}));
  EXPECT_TRUE(rig.offerings(4, 1, 1).empty());
  EXPECT_EQ(rig.reservation(rig.must(rig.reserve(5))).placements.size(), 2U);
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

TEST(Interruptible, AvoidsSparesBlocksNoSaleAndIsGoneBeforeADatedStart) {
  Rig rig(3, 1);
  EXPECT_EQ(rig.refusal(rig.launch(3, Market::spot)), kFull);
  const std::string spot = rig.must(rig.launch(2, Market::spot));
  rig.buy(2, 1);
  rig.advance_to(boundary(1) - 32 * kMinute - Duration(1));
  EXPECT_FALSE(rig.instance(spot).noticed());
  rig.advance_to(boundary(1) - 30 * kMinute);
  EXPECT_EQ(rig.instance(spot).state, InstanceState::terminated);
}

TEST(Interruptible, ALaunchThatNeedsItsNodeWaitsOutTheNotice) {
  Rig rig(1);
  rig.must(rig.launch(1, Market::spot));
  const std::string id = rig.must(rig.launch());
  rig.wait(Duration(119));
  EXPECT_EQ(rig.instance(id).state, InstanceState::pending);
  rig.wait(Duration(1));
  EXPECT_EQ(rig.instance(id).state, InstanceState::running);
}

TEST(Absorption, WorksInAFullZoneAndTheInstanceOutlivesTheReservation) {
  Rig rig(2);
  const std::string id = rig.must(rig.launch(2));
  CreateReservation targeted = rig.reserve(2, boundary(1));
  targeted.options.open = false;
  EXPECT_EQ(rig.refusal(targeted), kFull);
  EXPECT_EQ(rig.reservation(rig.must(rig.reserve(2, boundary(1)))).used(), 2);
  EXPECT_TRUE(rig.offerings(1, 2, 1).empty());
  rig.advance_to(boundary(2));
  EXPECT_EQ(rig.instance(id).tenure, Tenure::hold);
}

TEST(Displacement, TheOldestBecomeOnDemandAndTheRestInterruptible) {
  Rig rig(2);
  const std::string id = rig.must(rig.reserve(2, boundary(3)));
  rig.buy(1, 5);
  const std::vector<std::string> ids = rig.execute(rig.launch(2)).ids;
  rig.must(CancelReservation{rig.ada, id});
  EXPECT_EQ(rig.instance(ids.at(0)).tenure, Tenure::hold);
  EXPECT_EQ(rig.instance(ids.at(1)).tenure, Tenure::interruptible);
}

TEST(Displacement, IdleSlotsGoFirst) {
  Rig rig(3);
  const std::string id = rig.must(rig.reserve(3));
  rig.must(rig.launch(2));
  rig.must(ModifyReservation{rig.ada, id, 2});
  EXPECT_EQ(rig.reservation(id).used(), 2);
}

TEST(Displacement, WhatTheNextHolderNeedsFollowsTheBlockTimetable) {
  Rig rig(1);
  rig.must(rig.reserve(1, boundary(1)));
  rig.buy(1, 1);
  const std::string id = rig.must(rig.launch());
  rig.advance_to(boundary(1) - 40 * kMinute);
  EXPECT_EQ(rig.instance(id).terminate_at, boundary(1) - 30 * kMinute);
}

TEST(StopAndStart, StartingIsANewAdmission) {
  Rig rig(1);
  const std::string id = rig.must(rig.launch());
  rig.must(StopInstances{rig.ada, {id}});
  const std::string other = rig.must(rig.launch());
  EXPECT_EQ(rig.refusal(StartInstances{rig.ada, {id}}), kFull);
  rig.must(TerminateInstances{rig.ada, {other}});
  EXPECT_EQ(rig.refusal(StartInstances{rig.ada, {id}}), std::nullopt);
}

TEST(LastMinutes, NoExtensionAfterTheWarningAndNoLaunchOnceTerminationBegins) {
  Rig rig(2);
  const std::string id = rig.buy(2, 1);
  rig.advance_to(boundary(2) - 41 * kMinute);
  const ExtensionOffering offering = find_extension_offering(rig.state(), rig.ada, id, kDay).value().value();
  rig.wait(kMinute);
  EXPECT_EQ(rig.refusal(ExtendBlock{rig.ada, offering}), Code::incorrect_state);
  const std::string late = rig.must(rig.launch(1, Market::capacity_block, id));
  rig.wait(10 * kMinute);
  EXPECT_EQ(rig.instance(late).state, InstanceState::terminated);
  EXPECT_EQ(rig.refusal(rig.launch(1, Market::capacity_block, id)), Code::incorrect_state);
}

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

TEST(Pods, SlotsShareNodesWhichGoBackWithTheirLastSlot) {
  Rig rig(4);
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(GrantNamespace{"train", "ml", rig.ada.account});
  rig.must(ReportClusterNodes{"train", {{"a-1"}, {"a-2"}, {"a-3"}}});
  const PodShape shape{"H100", 2, 16'000, 32'768};
  EXPECT_EQ(rig.refusal(ReservePods{rig.ada, "train", {}, shape, 13}), kFull);
  const std::string id = rig.must(ReservePods{rig.ada, "train", {}, shape, 12});
  EXPECT_TRUE(rig.offerings(2, 1, 1).empty());
  rig.must(ModifyReservation{rig.ada, id, 8});
  EXPECT_FALSE(rig.offerings(2, 1, 1).empty());
}

TEST(Pods, InterruptibleOnesBorrowADatedSlotUntilShortlyBeforeItsStart) {
  Rig rig(1);
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(GrantNamespace{"train", "ml", rig.ada.account});
  rig.must(ReportClusterNodes{"train", {{"a-1"}}});
  const PodShape shape{"H100", 8};
  rig.must(ReservePods{rig.ada, "train", {}, shape, 1, boundary(3)});
  const std::string slot = rig.must(ClaimSlot{"train", {"first", "other", "first"}, shape});
  EXPECT_EQ(rig.refusal(ClaimSlot{"train", {"second", "other", "second"}, shape}), kFull);
  rig.advance_to(boundary(3));
  EXPECT_EQ(rig.state().get<PodSlot>(slot).evict_at, boundary(3) - 30 * kMinute);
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

TEST(Absorption, AReservationThatFollowsAnotherTakesOverAsManyInstancesAsItHasSlots) {
  for (const Duration ahead : {Duration(kDay), Duration(10)}) {
    Rig rig(2);
    rig.must(rig.reserve(2, boundary(2)));
    const std::string older = rig.must(rig.launch());
    const std::string newer = rig.must(rig.launch());
    rig.buy(1, 2);
    rig.advance_to(boundary(2) - ahead);
    CreateReservation renewal = rig.reserve(1, boundary(4));
    renewal.start = boundary(2);
    const std::string next = rig.must(renewal);
    rig.advance_to(boundary(2) + kMinute);
    EXPECT_EQ(rig.instance(older).reservation_id, next);
    EXPECT_FALSE(rig.instance(older).noticed());
    EXPECT_EQ(rig.instance(newer).state, InstanceState::terminated);
  }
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

TEST(Failures, ABlockThatDeliversNothingStaysShortToItsEndAndCostsNothing) {
  Rig rig(1);
  const std::string id = rig.buy(1, 1);
  rig.must(FailNode{"a-1"});
  rig.advance_to(boundary(2) - kMinute);
  EXPECT_EQ(rig.reservation(id).short_by(), 1);
  rig.wait(kDay);
  EXPECT_EQ(format_money(rig.accountant().charged(rig.ada.account)), "0.00");
}

TEST(Offerings, OneSellsOnceAtItsFeeAndBeforeItBegins) {
  Rig rig(40);
  const BlockOffering offering = rig.offerings(1, 1, 1).at(0);
  rig.must(PurchaseBlock{rig.ada, offering});
  EXPECT_EQ(rig.refusal(PurchaseBlock{rig.ada, offering}), Code::offering_expired);

  const BlockOffering cheap = rig.offerings(2, 1, 1).at(0);
  rig.buy(30, 1);
  EXPECT_GT(rig.offerings(2, 1, 1).at(0).fee, cheap.fee);
  EXPECT_EQ(rig.refusal(PurchaseBlock{rig.ada, cheap}), Code::offering_expired);

  const BlockOffering begun = rig.offerings(3, 1, 1).at(0);
  rig.advance_to(boundary(1) + Duration(1));
  EXPECT_EQ(rig.refusal(PurchaseBlock{rig.ada, begun}), Code::offering_expired);
}

TEST(Subscriptions, InstalmentsFromThe31stKeepTheirDayAndAddUp) {
  Rig rig(1);
  const Subscribe command{rig.ada, kZone, kType, "", 1, 36, parse_time("2027-01-31T00:00:00Z").value()};
  const SubscriptionQuote quote = quote_subscription(rig.state(), command).value();
  EXPECT_EQ(format_time(quote.instalments.at(1).month.start), "2027-02-28T00:00:00Z");
  EXPECT_EQ(format_time(quote.instalments.at(2).month.start), "2027-03-31T00:00:00Z");
  EXPECT_EQ(format_time(quote.instalments.at(13).month.start), "2028-02-29T00:00:00Z");
  rig.must(command);
  rig.wait(1200 * kDay);
  // 1,096 days at $36 an hour, less 30%.
  EXPECT_EQ(format_money(rig.accountant().charged(rig.ada.account)), "662860.80");
}

}  // namespace
}  // namespace berth::model
