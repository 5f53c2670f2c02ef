#include "service/rig.h"

namespace berth::service {
namespace {

Fleet fleet_that_releases_no_shows() {
  Fleet fleet = four_nodes();
  fleet.policy.no_show_after = kHour;
  return fleet;
}

std::string reserve_from(Rig& rig, Time start) {
  return rig.with([&](Work& work) {
    return work
        .execute(ledger::CreateReservation{.caller = {work.principal().account},
                                           .zone = "us-east-1a",
                                           .instance_type = "p5.48xlarge",
                                           .count = 1,
                                           .start = start})
        .value();
  });
}

bool is_still_held(const Rig& rig, const std::string& id) {
  const auto* reservation = rig.state().find<ledger::Reservation>(id);
  return reservation != nullptr && !reservation->finished();
}

TEST(Outage, ExcusesWhatBeganMeanwhileButNotWhatBeginsAfterwards) {
  Rig rig(fleet_that_releases_no_shows());
  const std::string during = reserve_from(rig, kStart + kHour);
  const std::string afterwards = reserve_from(rig, kStart + 4 * kHour);
  rig.clock.pass(3 * kHour);
  rig.restart();
  rig.pass(3 * kHour);
  EXPECT_TRUE(is_still_held(rig, during));
  EXPECT_FALSE(is_still_held(rig, afterwards));
}

TEST(Outage, ThatIsTooLongToBelieveStillExcusesOnceTheClockIsConfirmed) {
  Rig rig(fleet_that_releases_no_shows());
  const std::string during = reserve_from(rig, kStart + 2 * kDay);
  rig.clock.pass(Timekeeper::kLongestDowntime + kDay);
  rig.restart();
  ASSERT_TRUE(rig.with([](Work& work) { return work.confirm_clock(work.clock().machine_time); }));
  EXPECT_EQ(rig.state().now(), rig.clock.now());
  EXPECT_TRUE(is_still_held(rig, during));
}

TEST(Outage, ExcusesNothingInASandboxWhoseClockStoodStill) {
  Rig rig(fleet_that_releases_no_shows(), kStart);
  const std::string id = rig.ask(Rig::reserve(1, kStart + kDay))->body;
  rig.clock.pass(3 * kHour);
  rig.restart();
  EXPECT_EQ(rig.state().get<ledger::Reservation>(id).no_show_at(), kStart + kHour);
}

}  // namespace
}  // namespace berth::service
