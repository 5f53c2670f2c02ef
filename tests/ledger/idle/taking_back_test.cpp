// No-shows, and what is measured as idle.

#include <gmock/gmock.h>

#include "ledger/idle/hourly_rig.h"
#include "ledger/idle/measured_use.h"
#include "ledger/idle/no_shows.h"

namespace berth::model {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void release_no_shows(Policy& policy) {
  policy.no_show_after = 20 * kMinute;
}

TEST(NoShows, AreWarnedHalfwayAndThenReleased) {
  HourlyRig rig(1, release_no_shows);
  const std::string block = rig.must(rig.booking(rig.ada, 8, 1, 4));
  rig.advance_to(rig.hour(2));
  EXPECT_THAT(rig.times_of("Berth Reservation No Show Warning"), ElementsAre(rig.hour(1) + 10 * kMinute));
  EXPECT_EQ(rig.reservation(block).finished_at, rig.hour(1) + 20 * kMinute);
}

TEST(NoShows, OneThatWasShortEvenForAMomentIsKept) {
  HourlyRig rig(1, release_no_shows);
  const std::string block = rig.must(rig.booking(rig.ada, 8, 1, 4));
  rig.advance_to(rig.hour(1) + kMinute);
  rig.must(FailNode{"a-1", "broken"});
  rig.wait(kMinute);
  rig.must(RestoreNode{"a-1"});
  rig.advance_to(rig.hour(2));
  EXPECT_EQ(rig.reservation(block).state, ReservationState::active);
}

TEST(NoShows, OneThatBeganWhileTheServerWasDownIsKept) {
  HourlyRig rig(2, release_no_shows);
  const std::string during = rig.must(rig.booking(rig.ada, 8, 1, 4));
  const std::string after = rig.must(rig.booking(rig.ada, 8, 3, 4));
  rig.must(NoteOutage{rig.hour(2)});
  rig.advance_to(rig.hour(4));
  EXPECT_EQ(rig.reservation(during).state, ReservationState::active);
  EXPECT_EQ(rig.reservation(after).state, ReservationState::cancelled);
}

// One node, on which what is idle for an hour is taken back.
class IdleRig : public HourlyRig {
 public:
  IdleRig() : HourlyRig(1, [](Policy& it) { it.reclaim_idle_after = kHour; }) {}

  static GpuReadings quiet() {
    GpuReadings readings;
    for (int gpu = 0; gpu < 8; ++gpu) readings["a-1"][gpu] = {};
    return readings;
  }

  // In reports of ten minutes.
  void measure(int minutes, const GpuReadings& readings = quiet()) {
    for (int passed = 0; passed < minutes; passed += 10) {
      const Time from = state().now();
      wait(10 * kMinute);
      must(
          ReportUse{{from, state().now()}, std::make_shared<GpuReadings>(readings), measurable_ids(state())});
    }
  }

  std::string running_block(int gpus = 8) {
    std::string block = must(booking(ada, gpus, 0, 24));
    must(launch_in(ada, block));
    return block;
  }
};

TEST(MeasuredUse, AnIdleBlockIsWarnedAndThenTakenBack) {
  IdleRig rig;
  const std::string block = rig.running_block();
  rig.measure(50);
  EXPECT_THAT(rig.times_of("Berth Idle Warning"), ElementsAre(kStart + 30 * kMinute));
  EXPECT_EQ(rig.reservation(block).state, ReservationState::active);
  rig.measure(10);
  EXPECT_EQ(rig.reservation(block).state, ReservationState::cancelled);
  EXPECT_THAT(rig.times_of("Berth Idle Reclaimed"), ElementsAre(rig.hour(1)));
}

TEST(MeasuredUse, AMomentsWorkAMissingGpuOrAGapInTheReportsRestartsTheTime) {
  GpuReadings burst = IdleRig::quiet();
  burst["a-1"][7].worked = true;
  GpuReadings partial = IdleRig::quiet();
  partial["a-1"].erase(7);
  const std::vector<std::function<void(IdleRig&)>> breaks{[&](IdleRig& it) { it.measure(10, burst); },
                                                          [&](IdleRig& it) { it.measure(10, partial); },
                                                          [](IdleRig& it) { it.wait(5 * kHour); }};
  for (const auto& interrupt : breaks) {
    IdleRig rig;
    const std::string block = rig.running_block();
    rig.measure(50);
    interrupt(rig);
    rig.measure(50);
    EXPECT_EQ(rig.reservation(block).state, ReservationState::active);
    rig.measure(10);
    EXPECT_EQ(rig.reservation(block).state, ReservationState::cancelled);
  }
}

TEST(MeasuredUse, AMachineThatCameAndWentBetweenTwoReportsCountsAsWork) {
  IdleRig rig;
  const std::string block = rig.must(rig.booking(rig.ada, 8, 0, 24));
  rig.measure(50);
  rig.must(TerminateInstances{rig.ada, {rig.must(rig.launch_in(rig.ada, block))}});
  rig.measure(50);
  EXPECT_EQ(rig.reservation(block).state, ReservationState::active);
}

TEST(MeasuredUse, ANeighbourOnTheSameNodeIsJudgedByItsOwnGpus) {
  IdleRig rig;
  const std::string idle = rig.running_block(4);
  const std::string busy = rig.running_block(4);
  GpuReadings readings = IdleRig::quiet();
  readings["a-1"][4] = {80, true};
  rig.measure(60, readings);
  EXPECT_EQ(rig.reservation(idle).state, ReservationState::cancelled);
  EXPECT_EQ(rig.reservation(busy).state, ReservationState::active);
  EXPECT_EQ(rig.reservation(busy).activity.busy_percent, 20);
}

TEST(MeasuredUse, AnIdleMachineIsStoppedRatherThanTerminated) {
  for (const bool reserved : {false, true}) {
    IdleRig rig;
    const std::string machine =
        rig.must(reserved ? rig.launch_in(rig.ada, rig.must(rig.reserve(1))) : rig.launch());
    rig.measure(60);
    EXPECT_EQ(rig.instance(machine).state, InstanceState::stopped);
    EXPECT_EQ(rig.instance(machine).reason_code, "Server.IdleReclaimed");
    rig.must(StartInstances{rig.ada, {machine}});
    rig.measure(50);
    EXPECT_EQ(rig.instance(machine).state, InstanceState::running);
  }
}

TEST(MeasuredUse, ShortReportsOfLightUseAddUpExactly) {
  IdleRig rig;
  const std::string block = rig.running_block();
  GpuReadings readings = IdleRig::quiet();
  readings["a-1"][0] = {8, true};
  for (int second = 0; second < 5; ++second) {
    rig.wait(kSecond);
    rig.must(ReportUse{
        {rig.state().now() - kSecond, rig.state().now()}, std::make_shared<GpuReadings>(readings), {block}});
  }
  const Activity& activity = rig.reservation(block).activity;
  EXPECT_EQ(activity.gpu_seconds, 40);
  EXPECT_EQ(activity.percent_seconds, 40);
}

TEST(MeasuredUse, AnExemptAccountAndWhatWasSoldBeforeThePolicyAreSpared) {
  IdleRig rig;
  ASSERT_TRUE(rig.change_fleet(rig.hourly_fleet(1, [](Policy&) {})));
  rig.running_block(4);
  ASSERT_TRUE(rig.change_fleet(rig.hourly_fleet(1, [](Policy& it) { it.reclaim_idle_after = kHour; })));
  rig.must(rig.booking(rig.bo, 4, 0, 24));
  rig.must(SetIdleExempt{rig.bo.account});
  rig.measure(120);
  EXPECT_THAT(rig.times_of("Berth Idle Warning"), IsEmpty());
  EXPECT_THAT(rig.times_of("Berth Idle Reclaimed"), IsEmpty());
}

TEST(MeasuredUse, AnExemptGuestIsNotStoppedWithItsHost) {
  IdleRig rig;
  const std::string reservation = rig.must(rig.reserve(1));
  rig.must(ShareReservation{rig.ada, reservation, {rig.bo.account}});
  rig.must(SetIdleExempt{rig.bo.account});
  const std::string machine = rig.must(rig.launch_in(rig.bo, reservation));
  rig.measure(120);
  EXPECT_EQ(rig.instance(machine).state, InstanceState::running);
}

TEST(MeasuredUse, AStaleOrEmptyReportIsRefused) {
  IdleRig rig;
  rig.wait(kDay);
  const auto readings = std::make_shared<GpuReadings>(IdleRig::quiet());
  EXPECT_EQ(rig.refusal(ReportUse{{kStart, rig.hour(1)}, readings}), Code::invalid_value);
  EXPECT_EQ(rig.refusal(ReportUse{{rig.hour(23), rig.hour(24)}, std::make_shared<GpuReadings>()}),
            Code::invalid_value);
}

}  // namespace
}  // namespace berth::model
