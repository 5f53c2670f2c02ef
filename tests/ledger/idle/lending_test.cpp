#include "ledger/idle/lending.h"

#include <gmock/gmock.h>

#include "ledger/idle/hourly_rig.h"

namespace berth::model {
namespace {

constexpr Money kSpotHour{10'800'000};

class LoanRig : public HourlyRig {
 public:
  using HourlyRig::HourlyRig;

  RunInstances spot(int gpus = 8) const {
    RunInstances command = launch(1, Market::spot);
    command.caller = bo;
    if (gpus < 8) command.instance_type = size_name(kType, gpus);
    return command;
  }
};

TEST(Lending, ABorrowerPaysTheHolderAShareAndLeavesAtTwoMinutesNotice) {
  LoanRig rig(1);
  const std::string block = rig.must(rig.booking(rig.ada, 8, 0, 8));
  EXPECT_EQ(rig.refusal(rig.spot()), kFull);
  rig.must(Lend{rig.ada, block});
  const std::string borrower = rig.must(rig.spot());
  rig.wait(kHour);
  EXPECT_EQ(rig.accruing(rig.bo, ChargeKind::spot), kSpotHour);
  EXPECT_EQ(rig.accruing(rig.ada, ChargeKind::lending_credit), -kSpotHour.scaled(1, 2));
  EXPECT_EQ(borrowed_gpus(rig.state(), rig.reservation(block)), 8);

  const std::string own = rig.must(rig.launch_in(rig.ada, block));
  EXPECT_EQ(rig.instance(borrower).terminate_at, rig.state().now() + 2 * kMinute);
  rig.wait(2 * kMinute);
  EXPECT_EQ(rig.instance(own).state, InstanceState::running);
  EXPECT_EQ(rig.accruing(rig.ada, ChargeKind::lending_credit), Money{});
}

TEST(Lending, UnsoldNodesAreUsedFirstAndTheCountIsALimit) {
  LoanRig rig(3);
  const std::string block = rig.must(rig.booking(rig.ada, 16, 0, 8));
  rig.must(Lend{rig.ada, block, 1});
  const std::string first = rig.must(rig.spot());
  const std::string second = rig.must(rig.spot());
  EXPECT_EQ(rig.refusal(rig.spot()), kFull);
  EXPECT_TRUE(rig.instance(first).lenders.empty());
  EXPECT_EQ(rig.instance(second).lenders.at(0).reservation_id, ReservationId(block));

  // Another slot is idle, so the holder's launch disturbs nobody.
  rig.must(rig.launch_in(rig.ada, block));
  EXPECT_FALSE(rig.instance(second).noticed());
  rig.must(Lend{rig.ada, block, 0});
  EXPECT_TRUE(rig.instance(second).noticed());
  EXPECT_FALSE(rig.instance(first).noticed());
}

TEST(Lending, ABorrowerOutlivesTheLoanIfNothingFollowsAndIsGoneInTimeIfSomethingDoes) {
  LoanRig rig(1, [](Policy& it) { it.lend_by_default = true; });
  rig.must(rig.booking(rig.ada, 8, 0, 1));
  rig.must(rig.booking(rig.ada, 8, 2, 1));
  const std::string borrower = rig.must(rig.spot());
  rig.advance_to(rig.hour(1));
  EXPECT_FALSE(rig.instance(borrower).noticed());
  EXPECT_TRUE(rig.instance(borrower).lenders.empty());
  rig.advance_to(rig.hour(2) - 5 * kMinute);
  EXPECT_EQ(rig.instance(borrower).state, InstanceState::terminated);
}

TEST(Lending, AMachineThatIsHalfOnUnsoldGpusPaysTheHolderForHalf) {
  LoanRig rig(1, [](Policy& it) { it.lend_by_default = true; });
  const std::string lent = rig.must(rig.booking(rig.ada, 2, 0, 8));
  rig.must(rig.launch_in(rig.ada, rig.must(rig.booking(rig.ada, 4, 0, 8))));
  const std::string borrower = rig.must(rig.spot(4));
  rig.wait(kHour);
  // Half of a node, half of that borrowed, and half of that credited.
  EXPECT_EQ(rig.accruing(rig.ada, ChargeKind::lending_credit), -kSpotHour.scaled(1, 8));

  const std::string own = rig.must(rig.launch_in(rig.ada, lent));
  rig.wait(2 * kMinute);
  EXPECT_EQ(rig.instance(borrower).state, InstanceState::terminated);
  EXPECT_EQ(rig.instance(own).state, InstanceState::running);
}

TEST(Lending, ItIsTheLenderWhoWaitsForTheBorrowerAndNotAHolderWhoLentNothing) {
  LoanRig rig(2);
  const std::string lent = rig.must(rig.booking(rig.ada, 8, 0, 8));
  const std::string kept = rig.must(rig.booking(rig.ada, 8, 0, 8));
  rig.must(Lend{rig.ada, lent});
  rig.must(rig.spot());
  const std::string lenders = rig.must(rig.launch_in(rig.ada, lent));
  const std::string others = rig.must(rig.launch_in(rig.ada, kept));
  EXPECT_EQ(rig.instance(others).state, InstanceState::running);
  rig.wait(2 * kMinute);
  EXPECT_EQ(rig.instance(lenders).state, InstanceState::running);
}

TEST(Lending, SizesMayBorrowAWholeNode) {
  LoanRig rig(1);
  const std::string reservation = rig.must(rig.reserve(1));
  rig.must(Lend{rig.ada, reservation});
  rig.must(rig.spot(4));
  rig.must(rig.spot(2));
  EXPECT_EQ(borrowed_gpus(rig.state(), rig.reservation(reservation)), 6);
  const std::string own = rig.must(rig.launch_in(rig.ada, reservation));
  rig.wait(2 * kMinute);
  EXPECT_EQ(rig.instance(own).state, InstanceState::running);
}

TEST(Subletting, AGuestIsHeldToItsCapAndPaysTheHolderTheRateOfItsLaunch) {
  LoanRig rig(3);
  const std::string block = rig.must(rig.booking(rig.ada, 24, 0, 8));
  const Money rate{20'000'000};
  rig.must(ShareReservation{rig.ada, block, {rig.bo.account}, {}, GuestTerms{2, rate}});
  EXPECT_EQ(rig.refusal(rig.launch_in(rig.bo, block, 3)), Code::reservation_full);
  rig.must(rig.launch_in(rig.bo, block, 2));
  EXPECT_EQ(rig.refusal(rig.launch_in(rig.bo, block)), Code::reservation_full);
  rig.must(rig.launch_in(rig.ada, block));

  rig.must(ShareReservation{rig.ada, block, {rig.bo.account}, {}, GuestTerms{1, kPrice}});
  rig.wait(kHour);
  EXPECT_EQ(rig.reservation(block).used(), 3);
  EXPECT_EQ(rig.accruing(rig.bo, ChargeKind::sublet), rate + rate);
  EXPECT_EQ(rig.accruing(rig.ada, ChargeKind::sublet_credit), -(rate + rate));
}

TEST(Subletting, NobodyIsChargedForAShareThatTheyDidNotNameOrAboveTheFleetsPrice) {
  LoanRig rig(2);
  const std::string reservation = rig.must(rig.reserve(1));
  const auto share = [&](Money rate) {
    return rig.refusal(ShareReservation{rig.ada, reservation, {rig.bo.account}, {}, GuestTerms{{}, rate}});
  };
  EXPECT_EQ(share(kPrice + Money{1}), Code::invalid_value);
  EXPECT_EQ(share(kPrice), std::nullopt);
  RunInstances unaware = rig.launch();
  unaware.caller = rig.bo;
  EXPECT_EQ(rig.instance(rig.must(unaware)).tenure, Tenure::hold);
}

TEST(Subletting, TheRateCountsAgainstTheGuestsBudget) {
  LoanRig rig(1);
  const std::string block = rig.must(rig.booking(rig.ada, 8, 0, 8));
  rig.must(ShareReservation{rig.ada, block, {rig.bo.account}, {}, GuestTerms{{}, kPrice}});
  rig.must(SetAccountTerms{rig.bo.account, {{{BudgetKind::spend_per_week, 1'000'000}}}});
  EXPECT_EQ(rig.refusal(rig.launch_in(rig.bo, block)), Code::over_budget);
}

}  // namespace
}  // namespace berth::model
