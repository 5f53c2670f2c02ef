#include "ledger/reports/fleet_hours.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <array>

namespace berth::ledger {
namespace {

const Time kMidnight = parse_time("2027-01-04T00:00:00Z").value();
const Span kTenHours{kMidnight, kMidnight + 10 * kHour};

class TenHoursOfEightGpus : public testing::Test {
 protected:
  TenHoursOfEightGpus() { hours.add_gpus({kMidnight, kForever}, {.fleet = 8}, 1); }

  void charge(ChargeKind kind, int gpus, Span span = kTenHours) {
    hours.add_charge({.kind = kind, .span = span, .unit_seconds = span.length().count(), .gpus = gpus});
  }

  // Worked, idle, lent, unsold and down.
  std::array<std::int64_t, 5> parts() const {
    const FleetSeconds day = hours.days().at(0);
    return {day.worked / 3600, day.idle / 3600, day.lent / 3600, day.unsold / 3600, day.down / 3600};
  }

  FleetHours hours{{kMidnight, kMidnight + kDay}, kTenHours.end};
};

TEST_F(TenHoursOfEightGpus, WhatRanAndWasMeasuredAsIdleIsNotWork) {
  charge(ChargeKind::reserved_use, 4);
  charge(ChargeKind::reserved_idle, 2);
  hours.add_measured(kMidnight, {.measured = 30 * 3600, .busy = 9 * 3600, .idle = 15 * 3600});
  hours.add_measured(kMidnight + kDay, {.measured = 3600, .idle = 3600});
  EXPECT_THAT(parts(), testing::ElementsAre(25, 35, 0, 20, 0));
}

TEST_F(TenHoursOfEightGpus, AChargeThatWasReadLaterEndsWithTheReport) {
  charge(ChargeKind::on_demand, 2, {kMidnight, kMidnight + 11 * kHour});
  EXPECT_THAT(parts(), testing::ElementsAre(20, 0, 0, 60, 0));
}

TEST_F(TenHoursOfEightGpus, OldChargesForNodesThatHaveGoneStillSumToTheFleet) {
  charge(ChargeKind::reserved_use, 6);
  charge(ChargeKind::reserved_idle, 6);
  EXPECT_THAT(parts(), testing::ElementsAre(60, 20, 0, 0, 0));
}

TEST(TurnedAway, IsOnlyWhatFoundNoRoomByItsLatestStart) {
  WaitingRequest request{.state = RequestState::expired,
                         .finished_at = kMidnight + kSecond,
                         .length = kHour,
                         .latest_start = kMidnight,
                         .gpus_wanted = 4};
  EXPECT_EQ(gpu_seconds_turned_away(request), 4 * 3600);
  request.passed_over = Obstacle::budget;
  EXPECT_EQ(gpu_seconds_turned_away(request), 0);
  request.passed_over.reset();
  request.finished_at = kMidnight - kHour;
  EXPECT_EQ(gpu_seconds_turned_away(request), 0);
}

}  // namespace
}  // namespace berth::ledger
