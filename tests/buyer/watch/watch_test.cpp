#include "buyer/watch/watch.h"

#include <gmock/gmock.h>

#include "buyer/finder/blocks.h"
#include "providers/fake_provider.h"

namespace berth::buyer {
namespace {

using namespace std::chrono_literals;
using client::BlockOffering;
using client::Failure;
using client::Reservation;
using providers::FakeClock;
using providers::FakeProvider;
using testing::ElementsAre;
using testing::IsEmpty;
using Cause = WatchEnd::Cause;

std::string id_of(const ListedReservation& listed) {
  return listed.reservation.id;
}

std::string id_of(const BlockOffering& offering) {
  return offering.id;
}

struct Watching : testing::Test {
  FakeClock clock;
  FakeProvider provider{clock};
  WatchOptions options{.interval = 1min, .max_wait = 10min};
  std::vector<std::string> heard;  // each after the minute at which it was reported
  const Failure denial{Failure::Kind::denied, "", "not allowed"};

  void hear(const std::string& what) { heard.push_back(fmt::format("{} {}", clock.elapsed() / 1min, what)); }

  template <typename Record>
  WatchEnd run(Watch<Record> watch) {
    watch.on_poll = [&](const WatchReport<Record>& report) {
      for (const Record& record : report.initial) hear("initial " + id_of(record));
      for (const Record& record : report.added) hear("added " + id_of(record));
      for (const Record& record : report.removed) hear("removed " + id_of(record));
      for (const auto& pair : report.changed) hear("changed " + id_of(pair.second));
      for (const Record& record : report.unused) hear("unused " + id_of(record));
      for (const Record& record : report.found) hear("found " + id_of(record));
    };
    watch.on_new_gaps = [&](const WatchGaps& gaps) {
      hear(gaps.empty() ? "no gaps" : "gap " + gaps[0].region);
    };
    return run_watch(watch, options, clock);
  }

  WatchEnd watch_reservations(decltype(same_block)* same = same_reservation) {
    const auto ask = [&]() -> client::Outcome<client::Survey<ListedReservation>> {
      const auto survey = BERTH_TRY(provider.find_reservations({}, {}));
      return client::Survey<ListedReservation>{list_reservations(survey.items, {.now = clock.now()}, {}),
                                               survey.regions};
    };
    return run<ListedReservation>({ask, same});
  }

  WatchEnd watch_offerings() {
    const auto ask = [&]() -> client::Outcome<client::Survey<BlockOffering>> {
      return BERTH_TRY(find_blocks(provider, {.wanted = {{FakeProvider::kType}}}, clock.now()));
    };
    return run<BlockOffering>({ask, same_offering});
  }

  std::string reserve(const std::string& zone) { return provider.put(provider.make_reservation(zone, 4)).id; }

  void change_at(std::chrono::minutes when, const std::string& id, void (*change)(Reservation&)) {
    clock.after(when, [this, id, change] {
      Reservation reservation = provider.truth().at(id);
      change(reservation);
      provider.put(reservation);
    });
  }
};

TEST_F(Watching, ReportsEachChangeOnce) {
  const std::string id = reserve("east-a");
  clock.after(2min, [&] { reserve("west-a"); });
  change_at(4min, id, [](Reservation& r) { r.available = 1; });
  change_at(6min, id, [](Reservation& r) { r.state = "cancelled"; });
  EXPECT_EQ(watch_reservations().cause, Cause::time_up);
  EXPECT_THAT(heard, ElementsAre("0 initial cr-1", "2 added cr-2", "4 changed cr-1", "6 removed cr-1"));
}

TEST_F(Watching, BlocksChangeWithTheirUseAndNotTheirFreeSlots) {
  const std::string id = reserve("east-a");
  change_at(2min, id, [](Reservation& r) { r.available = 3; });
  change_at(4min, id, [](Reservation& r) { r.used = 1; });
  watch_reservations(same_block);
  EXPECT_THAT(heard, ElementsAre("0 initial cr-1", "4 changed cr-1"));
}

TEST_F(Watching, AnyFieldThatIsShownIsNewsAndOneThatIsNotIsNone) {
  const std::string id = reserve("east-a");
  change_at(2min, id, [](Reservation& r) { r.zone_id = "use1-az1"; });
  change_at(4min, id, [](Reservation& r) { r.ebs_optimized = true; });
  watch_reservations();
  EXPECT_THAT(heard, ElementsAre("0 initial cr-1", "4 changed cr-1"));
}

TEST(WatchedTypes, ChangeWithTheirThreadsAndTheirSlicesOfAGpu) {
  const client::TypeInRegion before{.hardware = {.accelerators = client::Accelerators{.is_gpu = true}}};
  client::TypeInRegion after = before;
  EXPECT_TRUE(same_type(before, after));
  after.hardware.threads_per_core = 2;
  EXPECT_FALSE(same_type(before, after));
  after = before;
  after.hardware.accelerators->partition_size = 0.5;
  EXPECT_FALSE(same_type(before, after));
}

TEST_F(Watching, ARegionThatIsDownHasNotChangedAndIsMentionedOnce) {
  reserve("east-a");
  clock.after(1min, [&] { provider.down["east"] = {Failure::Kind::timed_out, "", "after 5.1 s"}; });
  clock.after(2min, [&] { provider.down["east"].message = "after 5.3 s"; });
  clock.after(5min, [&] { provider.down.clear(); });
  watch_reservations();
  EXPECT_THAT(heard, ElementsAre("0 initial cr-1", "1 gap east", "5 no gaps"));
}

TEST_F(Watching, ARegionsFirstAnswerIsNoNewsHoweverLate) {
  reserve("west-a");
  provider.down["west"] = denial;
  clock.after(3min, [&] { provider.down.clear(); });
  watch_reservations();
  EXPECT_THAT(heard, ElementsAre("0 gap west", "3 no gaps", "3 initial cr-1"));
}

TEST_F(Watching, ReportsUnusedCapacityOnceForEachIdleSpell) {
  options.unused_for = 2min;
  const std::string id = reserve("east-a");
  change_at(5min, id, [](Reservation& r) { r.used = 1; });
  change_at(6min, id, [](Reservation& r) { r.used = 0; });
  watch_reservations();
  EXPECT_THAT(heard, ElementsAre("0 initial cr-1", "2 unused cr-1", "5 changed cr-1", "6 changed cr-1",
                                 "8 unused cr-1"));
}

TEST_F(Watching, ABlockThatIsClosingIsNotUnused) {
  options.unused_for = 2min;
  Reservation block = provider.make_reservation("east-a", 4);
  block.is_block = true;
  block.end = clock.now() + 20min;
  provider.put(block);
  watch_reservations();
  EXPECT_THAT(heard, ElementsAre("0 initial cr-1"));
}

TEST_F(Watching, EndsAtTheFirstMatch) {
  options.until_found = true;
  clock.after(150s, [&] { provider.offer_block("west-a", 1, 3, 1, 900); });
  EXPECT_EQ(watch_offerings().cause, Cause::found);
  EXPECT_THAT(heard, ElementsAre("3 added cb-1", "3 found cb-1"));
}

TEST_F(Watching, KnowsAnOfferingByItsEndAndZone) {
  BlockOffering& offering = provider.offer_block("east-a", 1, 3, 1, 900);
  clock.after(1min, [&] { offering.id = "cb-new"; });
  clock.after(2min, [&] {
    offering.start += kMinute;
    offering.upfront_fee_micros -= 1;
  });
  clock.after(3min, [&] { offering.upfront_fee_micros *= 2; });
  watch_offerings();
  EXPECT_THAT(heard, ElementsAre("0 initial cb-1", "3 changed cb-new"));
}

TEST_F(Watching, TwoTypesInOneZoneAndWindowAreTwoOfferings) {
  provider.offer_block("east-a", 1, 3, 1, 900);
  clock.after(2min, [&] { provider.offer_block("east-a", 1, 3, 1, 950).instance_type = "p5e.48xlarge"; });
  const auto ask = [&] { return client::Survey<BlockOffering>{provider.blocks_on_sale, {{"east"}}}; };
  run<BlockOffering>({ask, same_offering});
  EXPECT_THAT(heard, ElementsAre("0 initial cb-1", "2 added cb-2"));
}

TEST_F(Watching, ADenialEndsItOnlyAtTheStart) {
  provider.down = {{"east", denial}, {"west", denial}};
  EXPECT_EQ(watch_reservations().cause, Cause::refused);
  EXPECT_EQ(clock.elapsed(), 0min);
  EXPECT_THAT(heard, IsEmpty());

  provider.down.clear();
  clock.after(1min, [&] { provider.down = {{"east", denial}, {"west", denial}}; });
  EXPECT_EQ(watch_reservations().cause, Cause::last_poll_failed);
  EXPECT_EQ(clock.elapsed(), 10min);
}

TEST_F(Watching, OutlastsAnOutageAtTheStart) {
  provider.faults["regions"].assign(12, {FakeProvider::outage()});
  EXPECT_EQ(watch_reservations().cause, Cause::never_answered);
  EXPECT_EQ(watch_reservations().cause, Cause::time_up);
}

TEST_F(Watching, KeepsItsRhythmWhenAskingIsSlowAndStopsOnTime) {
  options.max_wait = 270s;
  provider.hook = [&](const std::string& call) { clock.advance(call == "regions" ? 20s : 0s); };
  watch_reservations();
  EXPECT_EQ(provider.calls["regions"], 5);
  EXPECT_EQ(clock.elapsed(), 270s);
}

}  // namespace
}  // namespace berth::buyer
