// How an instance gains, changes and loses its right to a node.

#include "ledger/rig.h"

namespace berth::model {
namespace {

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

}  // namespace
}  // namespace berth::model
