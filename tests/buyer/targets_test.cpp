#include "buyer/targets/keep.h"

#include "buyer/rig.h"

namespace berth::buyer {
namespace {

// Ten instances over two zones. Reads lag by four minutes.
struct TargetRig : BuyerRig {
  TargetRig() {
    provider.lag = 4 * kMinute;
    provider.pools["east-a"].free = provider.pools["east-b"].free = 50;
  }

  // As a run from cron does, it starts with nothing but the journal.
  TargetStatus pass() {
    return value_of(TargetReconciler(account, *journal, target, [](const std::string&) {}).advance());
  }

  // A pass a minute, until the journal's word has given way to reads. None may overshoot.
  TargetStatus converge() {
    for (int i = 0; i < 8; ++i, clock.advance(kMinute)) {
      pass();
      EXPECT_LE(really_held(), target.count);
    }
    return pass();
  }

  // With a pass every ten minutes.
  Kept keep_for(Duration timeout, bool release_if_short) {
    const Schedule schedule({.poll = 10 * kMinute, .timeout = timeout}, clock);
    return value_of(keep_target(account, *journal, target, schedule, release_if_short,
                                {[] {}, [](const auto&) {}, [](const auto&) {}}));
  }

  Target target{.terms = {.name = "serving", .instance_type = FakeProvider::kType},
                .count = 10,
                .regions = {"east"},
                .zones = 2,
                .max_hourly = usd(1000)};
};

struct Targets : testing::Test, TargetRig {};

TEST_F(Targets, ReserveNothingTwiceWhileReadsLag) {
  EXPECT_TRUE(converge().meets(target));
  EXPECT_EQ(really_held(), 10);
  EXPECT_EQ(provider.calls["create_reservation"], 2);
  EXPECT_EQ(provider.calls["resize_reservation"], 0);
}

TEST_F(Targets, GatherWhatIsFreeAndTheRestAsItAppears) {
  provider.pools["east-b"].free = 3;
  EXPECT_EQ(pass().held(), 8);
  provider.pools["east-b"].free = 50;
  const TargetStatus status = converge();
  EXPECT_EQ(status.survives_zone_loss(), 5);
  EXPECT_EQ(really_held(), 10);
}

TEST_F(Targets, StayUnderTheHourlyCap) {
  target.max_hourly = usd(79);
  EXPECT_EQ(converge().hourly(), usd(70));
  EXPECT_EQ(really_held(), 7);
}

TEST_F(Targets, ReserveNothingAtAnUnknownPrice) {
  provider.faults["prices"] = {{FakeProvider::outage()}};
  EXPECT_TRUE(pass().failure);
  EXPECT_EQ(really_held(), 0);
}

TEST_F(Targets, ReleaseOnlyIdleSlots) {
  converge();
  Reservation busy = provider.truth().begin()->second;
  busy.available = 2;
  provider.put(busy);
  clock.advance(provider.lag);
  target.count = 0;
  EXPECT_EQ(pass().held(), 3);
  EXPECT_EQ(really_held(), 3);
}

TEST_F(Targets, HoldingsThatCannotBeReadAreNotTakenForNone) {
  converge();
  provider.faults["reservations"] = {{FakeProvider::outage()}};
  EXPECT_FALSE(pass().is_known);
  EXPECT_EQ(really_held(), 10);
}

TEST_F(Targets, RepeatAChangeWhoseReplyWasLost) {
  provider.faults["create_reservation"] = {FakeProvider::lost_reply(), {FakeProvider::outage()}};
  EXPECT_TRUE(converge().meets(target));
  EXPECT_EQ(really_held(), 10);
}

TEST(TargetCrashes, ConvergeAfterOneAtAnyPoint) {
  bool crashed = true;
  for (int point = 1; crashed; ++point) {
    SCOPED_TRACE(point);
    TargetRig rig;
    rig.provider.pools["east-b"].free = 3;
    crashed = rig.crash_at(point, [&] { rig.pass(); });
    rig.provider.pools["east-b"].free = 50;
    EXPECT_TRUE(rig.converge().meets(rig.target));
    EXPECT_EQ(rig.really_held(), 10);
  }
}

TEST_F(Targets, ThatAreNeverMetGiveBackTheirGainsOnlyIfAsked) {
  provider.pools["east-b"].free = 3;
  EXPECT_TRUE(keep_for(kHour, true).released);
  EXPECT_EQ(clock.elapsed(), kHour);
  EXPECT_EQ(really_held(), 0);

  EXPECT_FALSE(keep_for(kHour, false).released);
  EXPECT_EQ(really_held(), 8);
  // What an earlier run gathered is not this run's to give back.
  keep_for(kHour, true);
  EXPECT_EQ(really_held(), 8);
}

TEST_F(Targets, ThatWereOnceMetGiveNothingBack) {
  clock.after(15 * kMinute, [&] {
    Reservation lost = provider.truth().begin()->second;
    lost.state = "cancelled";
    lost.size = lost.total = lost.available = 0;
    provider.put(lost);
    provider.pools["east-a"].free = provider.pools["east-b"].free = 0;
  });
  const Kept kept = keep_for(kHour, true);
  EXPECT_FALSE(kept.status.meets(target));
  EXPECT_FALSE(kept.released);
  EXPECT_EQ(really_held(), 5);
}

TEST_F(Targets, OfZeroEndOnceNothingIsHeld) {
  converge();
  target.count = 0;
  const auto began = clock.elapsed();
  EXPECT_TRUE(keep_for(kDay, false).status.meets(target));
  EXPECT_EQ(really_held(), 0);
  EXPECT_EQ(clock.elapsed(), began);
}

}  // namespace
}  // namespace berth::buyer
