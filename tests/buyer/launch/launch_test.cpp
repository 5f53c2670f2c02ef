#include "buyer/launch/launch.h"

#include <gmock/gmock.h>

#include "providers/fake_provider.h"

namespace berth::buyer {
namespace {

using namespace std::chrono_literals;
using client::Failure;
using providers::FakeClock;
using providers::FakeProvider;
using testing::ElementsAre;
using testing::HasSubstr;

struct Launching : testing::Test {
  FakeClock clock;
  FakeProvider provider{clock};
  client::Reservation reservation = provider.make_reservation("east-a", 4);
  client::Launch launch{.count = 2, .client_token = "token"};
  std::vector<std::string> said;
  WaitOptions options{.wait = true,
                      .poll = 1min,
                      .deadline = 60min,
                      .on_wait = [this](const std::string& reason) { said.push_back(reason); },
                      .on_failed_poll = [this](const std::string& reason) { said.push_back(reason); }};

  void change_at(std::chrono::minutes when, const std::string& state, int available) {
    clock.after(when, [this, state, available] {
      reservation.state = state;
      reservation.available = available;
      provider.put(reservation);
    });
  }

  client::Outcome<std::vector<client::Instance>> run() {
    const LaunchTarget target{provider.put(reservation), {FakeProvider::kAccount, clock.now()}};
    EXPECT_TRUE(target.aim(launch));
    return launch_when_ready(provider, clock, target, launch, options);
  }
};

TEST_F(Launching, WaitsForTheStartThroughFailedPolls) {
  reservation.state = "scheduled";
  reservation.start = clock.now() + 30min;
  change_at(30min, "active", 4);
  provider.faults["reservation"].assign(3, {FakeProvider::outage()});
  EXPECT_EQ(run()->size(), 2U);
  EXPECT_EQ(clock.elapsed(), 30min);
  EXPECT_THAT(said, ElementsAre("cr-1 is scheduled, and starts at 2027-01-01T00:30:00Z.", "no connection"));
}

TEST_F(Launching, FindsAMissingPermissionBeforeItWaits) {
  reservation.state = "scheduled";
  provider.faults["run_instances"].push_back({{Failure::Kind::denied, "", "not allowed"}});
  EXPECT_EQ(run().error().message, "not allowed");
  EXPECT_EQ(clock.elapsed(), 0min);
}

TEST_F(Launching, TriesAgainOnlyOnceThereIsRoomForAll) {
  reservation.available = 0;
  change_at(5min, "active", 1);
  change_at(9min, "active", 2);
  EXPECT_TRUE(run());
  EXPECT_EQ(clock.elapsed(), 9min);
  EXPECT_EQ(provider.calls["run_instances"], 2);
}

TEST_F(Launching, OutlastsABlockThatIsActiveOnlyInName) {
  provider.faults["run_instances"].assign(3, {refuse(providers::Refusal::not_yet_active, "Not yet.")});
  EXPECT_TRUE(run());
  EXPECT_THAT(said, ElementsAre("Not yet."));
}

TEST_F(Launching, ARepeatDoesNotWaitForTheRoomThatItTookItself) {
  launch.count = 4;
  const std::string first = run()->front().id;
  reservation = provider.truth().at(reservation.id);
  EXPECT_EQ(run()->front().id, first);
  EXPECT_EQ(provider.instances.size(), 4U);
}

TEST_F(Launching, NeverRepeatsALaunchOfUnknownOutcome) {
  provider.faults["run_instances"].push_back(FakeProvider::lost_reply());
  EXPECT_EQ(run().error().kind, Failure::Kind::outcome_unknown);
  EXPECT_EQ(provider.calls["run_instances"], 1);
}

TEST_F(Launching, GivesUpAtTheDeadline) {
  reservation.available = 0;
  options.deadline = 150s;
  EXPECT_TRUE(run().error().no_capacity());
  EXPECT_EQ(clock.elapsed(), 150s);
}

TEST_F(Launching, GivesUpWhenTheBlockBeginsToClose) {
  reservation.available = 0;
  reservation.is_block = true;
  reservation.end = clock.now() + 40min;
  EXPECT_THAT(run().error().message, HasSubstr("is ending"));
  EXPECT_EQ(clock.elapsed(), 10min);
}

TEST_F(Launching, DoesNotBlameCapacityWhenItCouldNotLook) {
  reservation.available = 0;
  clock.after(50min, [&] { provider.down["east"] = FakeProvider::outage(); });
  const Failure failure = run().error();
  EXPECT_FALSE(failure.no_capacity());
  EXPECT_THAT(failure.message, HasSubstr("no connection"));
}

TEST_F(Launching, ADryRunNeverWaitsAndWithoutWaitNeedsRoom) {
  reservation.available = 1;
  launch.dry_run = true;
  EXPECT_TRUE(run());
  options.wait = false;
  EXPECT_EQ(run().error().message, "cr-1 has 1 slot free");
  EXPECT_EQ(clock.elapsed(), 0min);
}

}  // namespace
}  // namespace berth::buyer
