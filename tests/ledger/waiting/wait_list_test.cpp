#include "ledger/waiting/wait_list.h"

#include <gmock/gmock.h>

#include "ledger/idle/hourly_rig.h"

namespace berth::model {
namespace {

class WaitRig : public HourlyRig {
 public:
  using HourlyRig::HourlyRig;

  std::string join(const Caller& caller, int gpus, int from_hour, int hours, int by_hour) {
    return must(JoinWaitList{booking(caller, gpus, from_hour, hours), hour(by_hour)});
  }
  const WaitingRequest* waiting(const std::string& id) const { return state().find<WaitingRequest>(id); }
  int place(const std::string& id) const { return place_in_line(state(), *waiting(id)); }
};

TEST(WaitList, ARequestThatFitsIsBookedAtOnceUnderItsOwnId) {
  WaitRig rig(1);
  rig.must(rig.booking(rig.ada, 8, 1, 3));
  const std::string id = rig.join(rig.bo, 8, 1, 2, 10);
  EXPECT_EQ(rig.waiting(id), nullptr);
  EXPECT_EQ(rig.reservation(id).span, (Span{rig.hour(4), rig.hour(6)}));
}

TEST(WaitList, ACancellationGoesToTheOldestThatFitsAndNobodyElseCanGetIn) {
  WaitRig rig(2);
  rig.must(rig.booking(rig.ada, 8, 2, 4));
  const std::string held = rig.must(rig.booking(rig.ada, 8, 2, 4));
  const std::string large = rig.join(rig.bo, 16, 2, 4, 2);
  const std::string first = rig.join(rig.bo, 8, 2, 4, 2);
  const std::string second = rig.join(rig.bo, 8, 2, 4, 2);
  EXPECT_EQ(rig.place(second), 3);
  rig.reload();

  rig.must(CancelReservation{rig.ada, held});
  EXPECT_EQ(rig.reservation(first).account, rig.bo.account);
  EXPECT_EQ(rig.place(large), 1);
  EXPECT_EQ(rig.place(second), 2);
  EXPECT_EQ(rig.refusal(rig.booking(rig.ada, 8, 2, 4)), kFull);
  EXPECT_EQ(rig.refusal(LeaveWaitList{rig.bo, first}), Code::incorrect_state);
}

TEST(WaitList, FreedGpusOfASharedNodeFillARequestForASize) {
  WaitRig rig(1);
  rig.must(rig.booking(rig.ada, 4, 1, 4));
  const std::string held = rig.must(rig.booking(rig.ada, 4, 1, 4));
  const std::string id = rig.join(rig.bo, 2, 1, 2, 2);
  ASSERT_NE(rig.waiting(id), nullptr);
  rig.must(CancelReservation{rig.ada, held});
  EXPECT_EQ(rig.reservation(id).instance_type, size_name(kType, 2));
}

TEST(WaitList, ABlockThatShrinksToPartOfItsNodeLeavesTheRestToTheList) {
  WaitRig rig(1);
  const std::string held = rig.must(rig.booking(rig.ada, 8, 2, 4));
  const std::string id = rig.join(rig.bo, 4, 2, 4, 2);
  rig.must(ChangeBlock{.caller = rig.ada, .id = held, .gpus = 4});
  EXPECT_EQ(rig.waiting(id), nullptr);
}

TEST(WaitList, ARepairedNodeAndALargerFleetFillItToo) {
  WaitRig rig(1);
  rig.must(FailNode{"a-1", "broken"});
  const std::string first = rig.join(rig.bo, 8, 2, 4, 2);
  const std::string second = rig.join(rig.bo, 8, 2, 4, 2);
  rig.must(RestoreNode{"a-1"});
  EXPECT_EQ(rig.waiting(first), nullptr);
  ASSERT_NE(rig.waiting(second), nullptr);
  ASSERT_TRUE(rig.change_fleet(rig.hourly_fleet(2, [](Policy&) {})));
  EXPECT_EQ(rig.reservation(second).span.start, rig.hour(2));
}

TEST(WaitList, ANoShowsNodeIsTakenOverInTheSameSecond) {
  WaitRig rig(1, [](Policy& it) { it.no_show_after = 20 * kMinute; });
  rig.must(rig.booking(rig.ada, 8, 1, 8));
  const std::string id = rig.join(rig.bo, 8, 1, 2, 3);
  rig.advance_to(rig.hour(1) + 20 * kMinute);
  EXPECT_EQ(rig.reservation(id).span, (Span{rig.hour(1) + 20 * kMinute, rig.hour(4)}));
}

TEST(WaitList, OneOverItsBudgetKeepsItsPlaceAndIsFilledWhenThatIsRaised) {
  WaitRig rig(1);
  const std::string held = rig.must(rig.booking(rig.ada, 8, 2, 4));
  const std::string id = rig.join(rig.bo, 8, 2, 4, 2);
  rig.must(SetAccountTerms{rig.bo.account, {{{BudgetKind::gpu_hours_per_week, 31}}}});
  rig.must(CancelReservation{rig.ada, held});
  ASSERT_NE(rig.waiting(id), nullptr);
  EXPECT_EQ(rig.waiting(id)->passed_over, Obstacle::budget);
  EXPECT_EQ(rig.times_of("Berth Wait List Passed Over").size(), 1);

  rig.must(SetAccountTerms{rig.bo.account, {{{BudgetKind::gpu_hours_per_week, 32}}}});
  EXPECT_EQ(rig.reservation(id).count, 1);
}

TEST(WaitList, TwoFillsOfOneDecisionCannotTogetherPassTheCapOnWhatIsOwed) {
  WaitRig rig(2);
  const std::string held = rig.must(rig.booking(rig.ada, 16, 2, 1));
  rig.must(SetAccountTerms{rig.bo.account, {.max_owed = Money{50'000'000}}});
  const std::string first = rig.join(rig.bo, 8, 2, 1, 2);
  const std::string second = rig.join(rig.bo, 8, 2, 1, 2);
  rig.must(CancelReservation{rig.ada, held});
  EXPECT_EQ(rig.waiting(first), nullptr);
  EXPECT_NE(rig.waiting(second), nullptr);
}

TEST(WaitList, ItIsNeverFilledAboveItsHighestCost) {
  WaitRig rig(2, [](Policy& it) { it.price_ceiling_permille = 2000; });
  const std::string other = rig.must(rig.booking(rig.ada, 8, 2, 1));
  const std::string held = rig.must(rig.booking(rig.ada, 8, 2, 1));
  JoinWaitList request{rig.booking(rig.bo, 8, 2, 1)};
  request.booking.max_total = Money{35'000'000};
  EXPECT_EQ(rig.refusal(request), Code::invalid_value);
  request.booking.max_total = kPrice;
  const std::string id = rig.must(request);
  rig.must(CancelReservation{rig.ada, held});
  EXPECT_EQ(rig.waiting(id)->passed_over, Obstacle::price);
  rig.must(CancelReservation{rig.ada, other});
  EXPECT_EQ(rig.reservation(id).periods().front().fee, kPrice);
}

TEST(WaitList, ItExpiresOnceItsLatestStartHasPassed) {
  WaitRig rig(1);
  rig.must(rig.booking(rig.ada, 8, 1, 8));
  const std::string id = rig.join(rig.bo, 8, 1, 2, 3);
  rig.advance_to(rig.hour(3));
  EXPECT_NE(rig.waiting(id), nullptr);
  rig.wait(kSecond);
  EXPECT_EQ(rig.waiting(id), nullptr);
  EXPECT_THAT(rig.events().back().detail,
              testing::Contains(std::pair<std::string, Event::Value>{"state", "expired"}));
}

// Each hour somebody books one node at the very edge of the horizon, so that both are never free together.
TEST(WaitList, AStreamOfSmallBookingsCannotStarveALargeRequest) {
  WaitRig rig(2, [](Policy& it) { it.booking_horizon = kDay; });
  for (int hour = 0; hour <= 24; ++hour) rig.must(rig.booking(rig.ada, 8, hour, 2));
  const std::string id = rig.join(rig.bo, 16, 1, 4, 24 * 7);
  for (int hour = 1; hour < 24; ++hour) {
    rig.advance_to(rig.hour(hour));
    rig.must(rig.booking(rig.ada, 8, hour + 24, 2));
    ASSERT_NE(rig.waiting(id), nullptr);
  }
  rig.advance_to(kStart + kLongWait);
  EXPECT_EQ(rig.reservation(id).span.start, rig.hour(49));
}

TEST(WaitList, ANewStartAtTheHorizonGoesToTheListFirst) {
  WaitRig rig(1, [](Policy& it) { it.booking_horizon = kDay; });
  rig.must(rig.booking(rig.ada, 8, 0, 26));
  const std::string id = rig.join(rig.bo, 8, 1, 1, 48);
  rig.advance_to(rig.hour(2) - kSecond);
  EXPECT_NE(rig.waiting(id), nullptr);
  rig.wait(kSecond);
  EXPECT_EQ(rig.reservation(id).span.start, rig.hour(26));
}

TEST(WaitList, NothingIsFilledForTimeWhenTheServerWasDown) {
  WaitRig rig(1);
  const std::string held = rig.must(rig.booking(rig.ada, 8, 0, 24));
  const std::string id = rig.join(rig.bo, 8, 0, 2, 12);
  rig.must(NoteOutage{rig.hour(6)});
  rig.must(CancelReservation{rig.ada, held});
  rig.advance_to(rig.hour(6));
  EXPECT_EQ(rig.reservation(id).span.start, rig.hour(6));
}

TEST(WaitList, ALongBlockThatThisWeeksBudgetRefusesIsFilledInTheNext) {
  WaitRig rig(1);
  rig.must(SetAccountTerms{rig.bo.account, {{{BudgetKind::gpu_hours_per_week, 600}}}});
  rig.must(rig.booking(rig.bo, 8, 0, 75));
  const std::string id = rig.join(rig.bo, 8, 0, 72, 24 * 14);
  EXPECT_EQ(rig.reservation(id).span.start, parse_time("2027-01-11").value());
}

TEST(WaitList, OneOverItsQuotaStartsWhenItsOwnBlockEnds) {
  WaitRig rig(2);
  rig.must(SetAccountLimits{rig.bo.account, {{Quota::gpus, 8}}, {Form::blocks}});
  rig.must(rig.booking(rig.bo, 8, 0, 100));
  EXPECT_EQ(rig.reservation(rig.join(rig.bo, 8, 0, 2, 200)).span.start, rig.hour(100));
}

TEST(WaitList, AnObstacleIsForgottenOnceTheRoomHasGone) {
  WaitRig rig(1);
  rig.must(SetAccountLimits{rig.bo.account, {{Quota::gpus, 4}}, {Form::blocks}});
  const std::string id = rig.join(rig.bo, 8, 5, 2, 5);
  EXPECT_EQ(rig.waiting(id)->passed_over, Obstacle::quota);
  const std::string held = rig.must(rig.booking(rig.ada, 8, 5, 2));
  rig.wait(kHour);
  EXPECT_EQ(rig.waiting(id)->passed_over, std::nullopt);
  rig.must(CancelReservation{rig.ada, held});
  EXPECT_EQ(rig.waiting(id)->passed_over, Obstacle::quota);
  EXPECT_EQ(rig.times_of("Berth Wait List Passed Over").size(), 1);
}

TEST(WaitList, RoomThatACancellationLetsAnotherHoldLeaveIsFoundAtOnce) {
  WaitRig rig(2);
  Fleet fleet = rig.hourly_fleet(2, [](Policy&) {});
  fleet.islands.push_back(island_of("b", 1));
  ASSERT_TRUE(rig.change_fleet(fleet));
  rig.must(rig.booking(rig.ada, 16, 100, 48));
  const std::string in_the_way = rig.must(rig.booking(rig.ada, 8, 80, 72));
  rig.must(rig.booking(rig.ada, 8, 10, 90));
  const std::string id = rig.join(rig.bo, 16, 10, 4, 10);
  ASSERT_NE(rig.waiting(id), nullptr);
  rig.must(CancelReservation{rig.ada, in_the_way});
  EXPECT_EQ(rig.waiting(id), nullptr);
}

TEST(WaitList, EachAccountsEntriesAreCappedAndOnlyItsOwnCanLeave) {
  WaitRig rig(1, [](Policy& it) { it.wait_list_limit = 1; });
  rig.must(rig.booking(rig.ada, 8, 1, 8));
  const JoinWaitList request{rig.booking(rig.bo, 8, 1, 1)};
  const std::string id = rig.must(request);
  EXPECT_EQ(rig.refusal(request), Code::quota_exceeded);
  EXPECT_EQ(rig.refusal(LeaveWaitList{rig.ada, id}), Code::not_found);
  rig.must(LeaveWaitList{rig.bo, id});
  EXPECT_EQ(rig.refusal(JoinWaitList{rig.booking(rig.bo, 16, 1, 1)}), kFull);
  EXPECT_EQ(rig.refusal(request), std::nullopt);
}

}  // namespace
}  // namespace berth::model
