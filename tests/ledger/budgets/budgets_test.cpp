#include "ledger/budgets/budgets.h"

#include <gmock/gmock.h>

#include "ledger/rig.h"

namespace berth::model {
namespace {

using testing::HasSubstr;
using enum BudgetKind;

// Blocks by the hour, which can be changed. The clock starts on a Monday at 09:00.
class Budgets : public testing::Test, public Rig {
 protected:
  static Fleet hourly_fleet() {
    Fleet fleet = fleet_of({island_of("a", 8)});
    fleet.policy.block_step = kHour;
    fleet.policy.free_cancellation = kDay;
    fleet.policy.give_back_refund_permille = 250;
    fleet.policy.price_floor_permille = fleet.policy.price_ceiling_permille = 1000;
    return fleet;
  }

  Budgets() : Rig(hourly_fleet()) {}

  void limit(BudgetLimits limits, OverBudget rule = OverBudget::allow) {
    must(SetAccountTerms{ada.account, {std::move(limits)}, rule});
  }

  static BookBlocks booking(const Caller& caller, Duration from_start, int hours) {
    return {.caller = caller, .gpus = 8, .start = kStart + from_start, .length = hours * kHour};
  }

  Caller member(const std::string& name) const { return {ada.account, kRegion, name, true}; }

  std::vector<Time> times_of(std::string_view type) const {
    std::vector<Time> times;
    for (const Event& event : events()) {
      if (event.type == type) times.push_back(event.time);
    }
    return times;
  }
};

TEST_F(Budgets, ARefusalSaysWhatIsLeftAndWhenItRenews) {
  limit({{gpu_hours_per_week, 40}});
  must(booking(ada, kDay, 3));
  EXPECT_THAT(
      execute(booking(ada, 2 * kDay, 3)).text(),
      HasSubstr("This adds 24 GPU-hours, and the weekly budget of 40 GPU-hours for the account ada has 16 "
                "GPU-hours left in the week from 2027-01-04. It renews at 2027-01-11T00:00:00Z."));
  must(booking(ada, 2 * kDay, 2));
}

TEST_F(Budgets, TheSoonestIsRefusedRatherThanPutOffAndNextWeekIsOffered) {
  limit({{gpu_hours_per_week, 8}});
  must(booking(ada, kDay, 1));
  const Answer answer = execute(BookBlocks{.caller = ada, .gpus = 8, .length = kHour});
  EXPECT_EQ(answer.refusal.value().code, Code::over_budget);
  EXPECT_THAT(answer.text(),
              HasSubstr("would fit: 8 GPUs (1 x h8.large in us-east-1a) from 2027-01-11T00:00:00Z"));
}

TEST_F(Budgets, ABookingCountsInTheWeeksInWhichItsHoursFall) {
  limit({{gpu_hours_per_week, 40}});
  must(booking(ada, 6 * kDay + 10 * kHour, 10));  // from Sunday 19:00
  EXPECT_EQ(refusal(booking(ada, kDay, 1)), Code::over_budget);
  EXPECT_EQ(refusal(booking(ada, 8 * kDay, 1)), Code::over_budget);
  must(booking(ada, 14 * kDay, 5));
}

TEST_F(Budgets, HoursThatHavePassedStaySpentWhateverBecomesOfTheBooking) {
  limit({{gpu_hours_per_week, 48}});
  const std::string id = must(booking(ada, kHour, 6));
  wait(5 * kHour);
  must(CancelReservation{ada, id});
  wait(3 * kHour);
  reload();
  EXPECT_EQ(refusal(booking(ada, kDay, 3)), Code::over_budget);
  must(booking(ada, kDay, 2));
}

TEST_F(Budgets, AMoveIsJudgedInTheWeekThatItMovesTo) {
  limit({{gpu_hours_per_week, 40}});
  const std::string first = must(booking(ada, 2 * kDay, 5));
  const std::string second = must(booking(ada, 9 * kDay, 5));
  EXPECT_EQ(refusal(ChangeBlock{ada, second, kStart + 3 * kDay}), Code::over_budget);
  must(ChangeBlock{ada, first, kStart + 3 * kDay});
}

TEST_F(Budgets, MoneyThatIsNotRefundedStaysSpent) {
  limit({{spend_per_week, 4 * kPrice.micros}});
  must(CancelReservation{ada, must(booking(ada, 2 * kHour, 4))});
  EXPECT_EQ(refusal(booking(ada, 2 * kHour, 2)), Code::over_budget);
  must(booking(ada, 2 * kHour, 1));
}

TEST_F(Budgets, WhatIsOverALoweredBudgetIsDeliveredAndCanStillShrink) {
  const std::string id = must(booking(ada, kHour, 6));
  limit({{gpu_hours_per_week, 1}}, OverBudget::end);
  wait(kHour);
  const std::string machine = must(launch(1, Market::capacity_block, id));
  must(ChangeBlock{ada, id, {}, 5 * kHour});
  wait(4 * kHour);
  EXPECT_EQ(instance(machine).state, InstanceState::running);
}

TEST_F(Budgets, EachUserHasTheirOwnWithinTheAccounts) {
  limit({{gpu_hours_per_month, 100}});
  must(SetAllowance{ada.account, "", {{gpu_hours_per_week, 16}}});
  must(SetAllowance{ada.account, "lee", {{gpu_hours_per_week, 200}}});
  must(booking(member("kim"), kDay, 2));
  EXPECT_THAT(execute(booking(member("kim"), kDay, 1)).text(), HasSubstr("16 GPU-hours for kim"));
  must(booking(member("lee"), kDay, 10));
  EXPECT_THAT(execute(booking(member("lee"), kDay, 1)).text(),
              HasSubstr("100 GPU-hours for the account ada"));
}

TEST_F(Budgets, OpenEndedUseIsWarnedAndThenEndsJustAsItReachesTheBudget) {
  limit({{gpu_hours_per_week, 80}}, OverBudget::end);
  const std::string reserved = must(reserve(1));
  const std::string inside = must(launch());
  const std::string spot = must(launch(1, Market::spot));
  wait(5 * kHour + kMinute);
  EXPECT_EQ(times_of("Berth Budget Nearly Spent"), std::vector{kStart + 4 * kHour});
  EXPECT_EQ(times_of("Berth Budget Running Out"), std::vector{kStart + 5 * kHour - 15 * kMinute});
  EXPECT_EQ(reservation(reserved).state, ReservationState::cancelled);
  for (const std::string& id : {inside, spot}) {
    EXPECT_EQ(instance(id).reason_code, "Server.BudgetExceeded");
    EXPECT_EQ(instance(id).changed_at, kStart + 5 * kHour);
  }
  EXPECT_EQ(refusal(launch()), Code::over_budget);
}

TEST_F(Budgets, RaisingTheBudgetAfterTheWarningSavesTheWork) {
  limit({{gpu_hours_per_week, 8}}, OverBudget::end);
  const std::string id = must(launch());
  wait(50 * kMinute);
  limit({{gpu_hours_per_week, 80}}, OverBudget::end);
  wait(2 * kHour);
  EXPECT_EQ(instance(id).state, InstanceState::running);
}

TEST_F(Budgets, AllowedUseGoesOnAndIsWarnedAgainBeforeANewRuleEndsIt) {
  limit({{gpu_hours_per_week, 8}});
  const std::string id = must(launch());
  wait(kDay);
  EXPECT_EQ(refusal(launch()), Code::over_budget);
  limit({{gpu_hours_per_week, 8}}, OverBudget::end);
  wait(14 * kMinute);
  EXPECT_EQ(instance(id).state, InstanceState::running);
  wait(kMinute);
  EXPECT_EQ(instance(id).state, InstanceState::terminated);
  EXPECT_EQ(times_of("Berth Budget Running Out").size(), 2);
}

TEST_F(Budgets, ReservationsOfSecondsAreNoWayToStartMachinesPastIt) {
  limit({{gpu_hours_per_week, 20}}, OverBudget::end);
  const auto moment = [&](int hour) {
    CreateReservation command = reserve(4, kStart + hour * kHour + 6 * kSecond);
    command.start = kStart + hour * kHour;
    return command;
  };
  must(moment(1));
  must(moment(2));
  EXPECT_EQ(refusal(moment(3)), Code::over_budget);
}

TEST_F(Budgets, GivingUpDatedTimeDoesNotPayForUseWithNoEnd) {
  const std::string id = must(reserve(1, kStart + 10 * kHour));
  limit({{gpu_hours_per_week, 1}});
  EXPECT_EQ(refusal(ModifyReservation{ada, id, 8, kForever}), Code::over_budget);
}

TEST_F(Budgets, ALaunchOfSomeToManyGetsAsManyAsItCanAfford) {
  limit({{gpu_hours_per_week, 6}});
  RunInstances command = launch();
  command.max_count = 8;
  EXPECT_EQ(execute(command).ids.size(), 3);
}

TEST_F(Budgets, AMachineMovesToADatedBookingRatherThanEnd) {
  must(reserve(1));
  const std::string machine = must(launch());
  const std::string dated = must(reserve(1, kStart + 10 * kHour));
  limit({{gpu_hours_per_week, 88}}, OverBudget::end);
  wait(2 * kHour);
  EXPECT_EQ(instance(machine).reservation_id, dated);
}

TEST_F(Budgets, AWeekThatBookingsHaveNearlySpentIsAnnouncedAsItBegins) {
  limit({{gpu_hours_per_week, 40}});
  must(booking(ada, 15 * kDay, 4));
  wait(20 * kDay);
  EXPECT_EQ(times_of("Berth Budget Nearly Spent"), std::vector{kStart + 14 * kDay - 9 * kHour});
}

TEST_F(Budgets, AWeekThatACancellationHasSpentIsAnnouncedAsItBegins) {
  wait(6 * kDay);
  must(CancelReservation{ada, must(booking(ada, 6 * kDay + 16 * kHour, 4))});  // from Monday 01:00
  limit({{spend_per_week, 3 * kPrice.micros}});
  wait(kDay);
  EXPECT_EQ(times_of("Berth Budget Nearly Spent"), std::vector{kStart + 7 * kDay - 9 * kHour});
}

TEST_F(Budgets, AGuestPaysForASharedSlotWithinItsOwnLimits) {
  const std::string id = must(reserve(2, kStart + kDay));
  must(ShareReservation{ada, id, {bo.account}});
  must(SetAccountTerms{bo.account, {.max_owed = kPrice}, OverBudget::end});
  RunInstances command = launch(1, Market::on_demand, id);
  command.caller = bo;
  const std::string machine = must(command);
  wait(kHour);
  EXPECT_EQ(instance(machine).state, InstanceState::terminated);
  EXPECT_EQ(times_of("Berth Budget Nearly Spent").size(), 1);
  EXPECT_EQ(refusal(command), Code::over_budget);
}

TEST_F(Budgets, AMembersOpenReservationTakesNoTeammatesMachine) {
  CreateReservation kims = reserve(1, kStart + kDay);
  kims.caller = member("kim");
  const std::string id = must(kims);
  RunInstances command = launch();
  command.caller = member("lee");
  EXPECT_EQ(instance(must(command)).reservation_id, "");
  command.caller = member("kim");
  EXPECT_EQ(instance(must(command)).reservation_id, id);
}

TEST(Suspension, ABookingThatCouldNotBeUsedIsNoNoShow) {
  Fleet fleet = fleet_of({island_of("a", 2)});
  fleet.policy.no_show_after = 30 * kMinute;
  for (const Duration suspended_for : {29 * kMinute, 60 * kMinute}) {
    Rig rig(fleet);
    const std::string id = rig.must(rig.reserve(1, kStart + kDay));
    rig.must(SetSuspended{rig.ada.account});
    rig.wait(suspended_for);
    rig.must(SetSuspended{rig.ada.account, false});
    rig.wait(kHour);
    EXPECT_EQ(rig.reservation(id).state, ReservationState::active);
  }
}

TEST(TimeZones, ANewOneKeepsWhatWasSpent) {
  Fleet fleet = fleet_of({island_of("a", 2)});
  Ledger ledger(fleet, {.now = kStart});
  const Caller ada{ledger.execute(CreateAccount{"ada"}).value()};
  ASSERT_TRUE(ledger.execute(CreateReservation{ada, kZone, kType, 1, {}, kStart + 2 * kHour}));
  ledger.advance_to(kStart + kDay);
  fleet.policy.time_zone = "America/New_York";
  ASSERT_TRUE(ledger.change_fleet(fleet));
  const Time now = ledger.state().now();
  EXPECT_EQ(spent_in(ledger.state(), {ada.account}, zone_of(fleet.policy).week_of(now), now).gpu_seconds,
            16 * 3600);
}

TEST_F(Budgets, TheCapCountsInstalmentsToComeAndFallsWithPayments) {
  must(SetAccountTerms{ada.account, {.max_owed = kPrice.scaled(1000, 1)}});
  EXPECT_EQ(refusal(Subscribe{ada, kZone, kType, "", 1, 12}), Code::over_budget);
  must(reserve(1, kStart + 900 * kHour));
  EXPECT_THAT(execute(booking(ada, kDay, 101)).text(),
              HasSubstr("has $3,600.00 left of the $36,000.00 that it may owe"));
  must(NotePayment{ada.account, kPrice});
  must(booking(ada, kDay, 101));
}

TEST_F(Budgets, ASuspendedAccountKeepsWhatItHasAndAddsNothing) {
  const std::string id = must(reserve(2, kStart + 2 * kHour));
  const std::string machine = must(launch());
  must(SetSuspended{ada.account, true, "Unpaid"});
  EXPECT_THAT(execute(launch(1, Market::on_demand, id)).text(), HasSubstr("The reason given: Unpaid"));
  EXPECT_EQ(refusal(booking(ada, kDay, 1)), Code::suspended);
  wait(kDay);
  EXPECT_EQ(instance(machine).tenure, Tenure::hold);
  must(SetSuspended{ada.account, false});
  must(launch());
}

TEST_F(Budgets, AMemberNeitherChangesNorLaunchesIntoATeammatesBooking) {
  const std::string id = must(booking(member("kim"), {}, 4));
  RunInstances command = launch(1, Market::capacity_block, id);
  command.caller = member("lee");
  EXPECT_EQ(refusal(command), Code::unauthorized);
  EXPECT_EQ(refusal(CancelReservation{member("lee"), id}), Code::unauthorized);
  must(HandOver{ada.account, "kim", "lee"});
  must(command);
}

// The model knows one price list, so this asks the ledger alone.
TEST(OwnRates, EveryFormCostsItsShareOfTheAccountsOwnPrice) {
  const auto bill_with = [](const OwnRates& rates) {
    Fleet fleet = fleet_of({island_of("a", 64)});
    fleet.islands[0].sizes = {2};
    add_sizes(fleet);
    Ledger ledger(fleet, {.now = kStart});
    const Caller ada{ledger.execute(CreateAccount{"ada"}).value(), kRegion};
    const auto must = [&](const auto& command) {
      const Answer answer = answer_of(ledger.execute(command));
      EXPECT_FALSE(answer.refusal) << answer.text();
      return answer.ids.empty() ? "" : answer.ids.front();
    };
    const PodShape shape{"H100", 2};
    must(SetAccountTerms{.id = ada.account, .rates = rates});
    must(RegisterCluster{"east", ada.account});
    must(GrantNamespace{"east", "ada", ada.account});
    const std::string reserved = must(CreateReservation{ada, kZone, size_name(kType, 2), 1});
    must(ModifyReservation{ada, reserved, 2});
    const std::string block = must(BookBlocks{.caller = ada, .gpus = 8, .length = kDay});
    must(ChangeBlock{ada, block, {}, 2 * kDay});
    must(ExtendBlock{ada, find_extension_offering(ledger.state(), ada, block, kDay).value().value()});
    must(RenewSubscription{ada, must(Subscribe{ada, kZone, kType, "", 1, 1}), 1});
    must(ModifyReservation{ada, must(ReservePods{ada, "east", {}, shape, 1}), 2});
    must(ClaimSlot{"east", {"uid", "ada", "pod"}, {"H100", 4}});
    must(RunInstances{.caller = ada, .instance_type = kType});
    must(RunInstances{.caller = ada, .instance_type = kType, .market = Market::spot});
    ledger.advance_to(kStart + 40 * kDay);
    return owed_by(ledger.state(), ada.account);
  };
  const MoneySum half = bill_with({}).times(1, 2);
  EXPECT_EQ(bill_with({.discount_permille = 500}).text(), half.text());
  EXPECT_EQ(bill_with({{{kType, kPrice.scaled(1, 2)}}, 900}).text(), half.text());
}

}  // namespace
}  // namespace berth::model
