#include "service/rig.h"
#include "service/storage/stored.h"

namespace berth::service {
namespace {

using enum ClockReport::Status;

constexpr Duration kYear = 365 * kDay;

class WallClock : public testing::Test {
 protected:
  ClockReport report() {
    return rig.with([](Work& work) { return work.clock(); });
  }
  Time now() {
    return rig.with([](Work& work) { return work.state().now(); });
  }
  ledger::Decision<> confirm(Time time) {
    return rig.with([=](Work& work) { return work.confirm_clock(time); });
  }

  // With no request to prompt the writer.
  void step(Milliseconds by) {
    rig.clock.jump(by);
    rig.settle();
  }

  Rig rig;
};

TEST_F(WallClock, AStepAheadIsHeldWhileTimeGoesOnUntilItIsCorrected) {
  Time expected = kStart;
  for (const Duration size : {16 * kMinute, kHour, kDay, kYear, 1000 * kYear}) {
    const std::string id = rig.ask(Rig::reserve(1, expected + 3 * kHour))->body;
    step(size);
    EXPECT_EQ(rig.writer->statistics().clock_ahead_seconds, static_cast<std::uint64_t>(size.count()));
    EXPECT_FALSE(rig.state().get<ledger::Reservation>(id).finished());
    rig.pass(3 * kHour);
    EXPECT_TRUE(rig.state().get<ledger::Reservation>(id).finished()) << "timers follow uptime";
    EXPECT_TRUE(report().selling);
    step(-size);
    EXPECT_EQ(rig.writer->statistics().clock_ahead_seconds, 0U);
    EXPECT_EQ(now(), expected += 3 * kHour);
  }
}

TEST_F(WallClock, SmallStepsAreFollowedUnlessTheyComeThickAndFast) {
  for (int day = 0; day < 30; ++day) {
    step(10 * kMinute);
    rig.pass(kDay);
    ASSERT_EQ(now(), rig.clock.now());
  }
  const Time before = now();
  for (int count = 0; count < 100; ++count) {
    step(kMinute);
    now();
  }
  EXPECT_EQ(report().status, held);
  rig.restart();
  EXPECT_EQ(report().status, held);
  EXPECT_EQ(now(), before + Timekeeper::kLargestStep);
}

TEST_F(WallClock, ARestartWhileHeldStaysHeldAndCountsItsDowntime) {
  step(kDay);
  for (int restarts = 1; restarts <= 3; ++restarts) {
    rig.clock.pass(kHour);
    rig.restart();
    EXPECT_EQ(report().status, held);
    EXPECT_TRUE(report().selling);
    EXPECT_EQ(now(), kStart + restarts * kHour);
  }
  rig.clock.jump(-kDay);
  rig.clock.pass(kHour);
  rig.restart();
  EXPECT_EQ(report().status, ok);
  EXPECT_EQ(now(), kStart + 4 * kHour);
}

TEST_F(WallClock, ARebootThatCorrectsTheClockEndsTheHold) {
  for (const Duration size : {16 * kMinute, 30 * kMinute, kHour, kYear}) {
    step(size);
    ASSERT_EQ(report().status, held);
    rig.clock.jump(-size);
    rig.clock.pass(5 * kMinute);
    rig.restart();
    EXPECT_EQ(report().status, ok);
    EXPECT_EQ(now(), rig.clock.now());
  }
}

TEST_F(WallClock, ATakeoverFromAnIdleWriterOfFormat1IsNoStepAhead) {
  rig.store->erase_document(kServer, kClockHold);
  ASSERT_TRUE(rig.store->commit());
  for (const ClockReport::Status expected : {ok, held}) {  // the second takes over from the first
    rig.clock.pass(8 * kHour);
    rig.writer.emplace(rig.dependencies, rig.retention);
    ASSERT_TRUE(rig.writer->load({}, kMinute));
    EXPECT_EQ(report().status, expected);
  }
}

TEST_F(WallClock, AFailedCommitNeitherHidesAStepNorConfirmsIt) {
  rig.disk.fault = [](std::string_view statement) {
    return statement == "COMMIT" ? FakeDisk::Fault::refused : FakeDisk::Fault::none;
  };
  rig.clock.jump(kDay);
  EXPECT_FALSE(rig.ask([&](Work& work) {
    EXPECT_TRUE(work.confirm_clock(kStart + kDay));
    return Reply{};
  }));
  rig.disk.fault = nullptr;
  ASSERT_TRUE(rig.writer->load());
  EXPECT_EQ(report().status, held);
  EXPECT_EQ(now(), kStart);
}

TEST_F(WallClock, AStartAfterALongGapSellsNothingUntilItIsConfirmed) {
  rig.clock.pass(kYear);
  for (int restarts = 0; restarts < 2; ++restarts) {
    rig.restart();
    EXPECT_EQ(now(), kStart);
    EXPECT_TRUE(rig.ask(Rig::reserve())->body.starts_with("Nothing is sold until"));
  }
  EXPECT_EQ(confirm(kStart + kDay).error().code, ledger::Code::invalid_value);
  EXPECT_TRUE(confirm(kStart + kYear));
  EXPECT_EQ(confirm(kStart + kYear).error().code, ledger::Code::incorrect_state);
  rig.restart();
  EXPECT_EQ(now(), kStart + kYear);
  EXPECT_EQ(rig.ask(Rig::reserve())->status, 200);
}

TEST_F(WallClock, OrdinaryDowntimeCatchesUpOnceTheClockIsRight) {
  for (const Duration error : {Duration(), kYear, -30 * kYear}) {
    rig.clock.pass(20 * kDay);
    rig.clock.jump(error);
    rig.restart();
    EXPECT_EQ(report().status == ok, error == Duration());
    step(-error);
    EXPECT_EQ(report().status, ok);
    EXPECT_EQ(now(), rig.clock.now());
  }
}

TEST_F(WallClock, AStepBackIsReportedAndItsCorrectionIsNoStepAhead) {
  step(-kYear);
  rig.pass(kHour);
  EXPECT_EQ(report().status, behind);
  EXPECT_EQ(now(), kStart);
  step(kYear);
  EXPECT_EQ(report().status, ok);
  EXPECT_EQ(now(), kStart + kHour);
}

TEST_F(WallClock, ARetryActsOnceWhateverTheClockDoesMeanwhile) {
  const auto reserve = [&](const char* token) { return rig.ask(Rig::reserve(), Retry{token})->body; };
  const std::string before = reserve("before");
  step(-kYear);
  const std::string while_behind = reserve("behind");
  step(2 * kYear);
  const std::string while_held = reserve("held");
  EXPECT_EQ(reserve("before"), before);
  EXPECT_EQ(reserve("behind"), while_behind);
  ASSERT_TRUE(confirm(rig.clock.now()));
  EXPECT_EQ(reserve("held"), while_held);
}

}  // namespace
}  // namespace berth::service
