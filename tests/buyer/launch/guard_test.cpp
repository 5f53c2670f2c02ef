#include "buyer/launch/guard.h"

#include <gmock/gmock.h>
#include <future>

#include "providers/fake_provider.h"

namespace berth::buyer {
namespace {

using namespace std::chrono_literals;

struct Guarding : testing::Test {
  providers::FakeClock clock;
  providers::FakeProvider provider{clock};
  client::Reservation block = provider.make_reservation("east-a", 4);

  Guarding() {
    block.is_block = true;
    block.end = clock.now() + 2h;
  }

  Timetable timetable() { return *derived_timetable(provider, clock, "east", provider.put(block).id); }

  // The minutes in the next five hours at which the job is signalled.
  std::vector<std::int64_t> signals(std::optional<Duration> lead) {
    Guard guard(lead, clock);
    std::vector<std::int64_t> minutes;
    for (; clock.elapsed() < 5h; clock.advance(1min)) {
      if (guard.check(timetable()).signal) minutes.push_back(clock.elapsed() / 1min);
    }
    return minutes;
  }
};

TEST_F(Guarding, SignalsOnceAtAwsWarningFortyMinutesBeforeTheEnd) {
  EXPECT_THAT(signals({}), testing::ElementsAre(80));
}

TEST_F(Guarding, CountsALeadFromTermination) {
  EXPECT_THAT(signals(1h), testing::ElementsAre(30));
}

TEST_F(Guarding, SignalsAgainAfterALateExtension) {
  clock.after(85min, [&] { *block.end += 2h; });
  EXPECT_THAT(signals({}), testing::ElementsAre(80, 200));
}

TEST_F(Guarding, SignalsWhenAReservationWithNoEndIsCancelled) {
  block.is_block = false;
  block.end.reset();
  clock.after(7min, [&] { block.state = "cancelled"; });
  EXPECT_THAT(signals({}), testing::ElementsAre(7));
}

TEST_F(Guarding, TellsOfAPlanOnlyWhenItIsNew) {
  Guard guard({}, clock);
  EXPECT_THAT(guard.check(timetable()).text, testing::HasSubstr("signalled at 2027-01-01T01:20:00Z"));
  EXPECT_EQ(guard.check(timetable()).text, "");
  *block.end += kDay;
  EXPECT_THAT(guard.check(timetable()).text, testing::HasSubstr("signalled at 2027-01-02T01:20:00Z"));
}

TEST_F(Guarding, AnOldTimetableGoesByTheProvidersClock) {
  Timetable ahead = timetable();
  ahead.clock_lead = 30min;
  Timetable sandbox = timetable();
  sandbox.clock_lead.reset();
  clock.advance(50min);
  EXPECT_TRUE(Guard({}, clock).check(ahead).signal);
  clock.advance(kDay);
  EXPECT_FALSE(Guard({}, clock).check(sandbox).signal);
}

TEST_F(Guarding, TheFollowerKeepsTheLastTimetableAndTellsOfAnOutageOnce) {
  std::vector<bool> outages;
  std::promise<void> asked_enough;
  const std::future<void> enough = asked_enough.get_future();
  int asked = 0;
  const auto source = [&]() -> client::Outcome<Timetable> {
    if (++asked == 6) asked_enough.set_value();
    if (asked == 3) return Timetable{.state = "third"};
    return providers::FakeProvider::outage();
  };
  {
    const TimetableFollower follower({.state = "first"}, source, clock, 1min,
                                     [&](const auto& failure) { outages.push_back(failure.has_value()); });
    ASSERT_EQ(enough.wait_for(1min), std::future_status::ready);
    EXPECT_EQ(follower.latest().state, "third");
  }
  EXPECT_THAT(outages, testing::ElementsAre(true, false, true));
}

}  // namespace
}  // namespace berth::buyer
