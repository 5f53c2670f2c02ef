#include "ledger/products/block/block_clock.h"

#include "ledger/rig.h"

namespace berth::model {
namespace {

Fleet hourly_fleet(const std::string& time_zone) {
  Fleet fleet = fleet_of({island_of("a", 2)});
  fleet.policy.block_step = kHour;
  fleet.policy.time_zone = time_zone;
  return fleet;
}

Time instant(const char* text) {
  return parse_time(text).value();
}

TEST(BlockClock, HoursFollowAClockChangeOfHalfAnHour) {
  const State state(hourly_fleet("Australia/Lord_Howe"), {.now = kStart});
  const BlockClock clock(state);
  const std::vector<Time> hours{instant("2027-10-03T00:00:00+10:30"), instant("2027-10-03T01:00:00+10:30"),
                                instant("2027-10-03T03:00:00+11:00"), instant("2027-10-03T04:00:00+11:00")};
  for (std::size_t index = 1; index < hours.size(); ++index) {
    EXPECT_EQ(clock.text(clock.boundary_after(hours[index - 1])), clock.text(hours[index]));
    EXPECT_EQ(clock.text(clock.boundary_before(hours[index])), clock.text(hours[index - 1]));
  }
}

TEST(BlockClock, HoursAreWholeInAZoneThatIsBehindByAFraction) {
  const State state(hourly_fleet("America/St_Johns"), {.now = kStart});
  EXPECT_EQ(BlockClock(state).soonest(), instant("2027-01-04T06:00:00-03:30"));
}

TEST(BlockClock, ADayEndsAtMidnightHoweverLongItIs) {
  const State state(hourly_fleet("Europe/Berlin"), {.now = kStart});
  const BlockClock clock(state);
  EXPECT_EQ(clock.end_of_day(instant("2027-03-28T00:00:00+01:00")), instant("2027-03-29T00:00:00+02:00"));
  EXPECT_EQ(clock.end_of_day(instant("2027-10-31T00:00:00+02:00")), instant("2027-11-01T00:00:00+01:00"));
}

TEST(BlockClock, ASearchSkipsWhatIsSoldAndFindsAGapOfOneHour) {
  Rig rig(hourly_fleet("UTC"));
  const auto book = [&](std::optional<Time> start, Duration length) {
    return rig
        .reservation(rig.must(BookBlocks{.caller = rig.ada, .gpus = 16, .start = start, .length = length}))
        .span.start;
  };
  const Time gap = kStart + 20 * kDay;
  book(kStart, 20 * kDay);
  book(gap + kHour, kDay);
  const auto offered = find_block_offerings(rig.state(), {rig.bo, kType, kZone, 1, kHour}).value();
  EXPECT_EQ(offered.at(0).span.start, gap);
  EXPECT_EQ(offered.at(1).span.start, gap + kHour + kDay);
  EXPECT_EQ(book({}, 2 * kHour), gap + kHour + kDay);
  EXPECT_EQ(book({}, kHour), gap);
}

}  // namespace
}  // namespace berth::model
