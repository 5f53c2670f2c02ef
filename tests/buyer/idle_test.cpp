#include "buyer/idle/idle.h"

#include "buyer/rig.h"
#include "buyer/tags.h"

namespace berth::buyer {
namespace {

// A reservation of ten slots, of which four are in use.
struct IdleSlots : testing::Test, BuyerRig {
  IdleSlots() { use(4); }

  void use(int slots) {
    reservation.available = reservation.total - slots;
    provider.put(reservation);
  }

  IdleReport review() {
    const KnownAccount only{
        .client = unused_client, .provider = account.provider, .viewpoint = *provider.viewpoint()};
    return value_of(review_idle({.known = {only}}, *journal, {}, policy));
  }

  // Samples now, and every six hours for so many hours.
  IdleFinding watch(int hours) {
    for (; hours > 0; hours -= 6, clock.advance(6 * kHour)) review();
    return review().findings.at(0);
  }

  Reservation reservation = provider.make_reservation("east-a", 10);
  ShrinkPolicy policy;
  const client::Client unused_client = *client::Client::open({.endpoint_url = "http://127.0.0.1"});
};

TEST_F(IdleSlots, GoOnlyAfterAWholeWindow) {
  EXPECT_FALSE(watch(18).shrink.is_due);
  const IdleFinding finding = watch(6);
  EXPECT_TRUE(finding.shrink.is_due);
  EXPECT_EQ(finding.waste.slot_daily, usd(240));
  EXPECT_TRUE(apply_shrink(account, finding.waste, finding.shrink.to));
  EXPECT_EQ(really_held(), 4);
}

TEST_F(IdleSlots, AGapInTheSamplesStartsTheWindowAgain) {
  watch(18);
  clock.advance(6 * kHour + kSecond);
  EXPECT_FALSE(watch(18).shrink.is_due);
  EXPECT_TRUE(watch(6).shrink.is_due);
}

TEST_F(IdleSlots, ThePeakAndTheHeadroomStay) {
  policy.headroom = 1;
  use(7);
  watch(6);
  clock.advance(kHour);
  use(4);
  EXPECT_EQ(watch(18).shrink.to, 8);
  EXPECT_EQ(watch(12).shrink.to, 5);
}

TEST_F(IdleSlots, OneThatAnInstanceMissesIsNotSurplus) {
  provider.instances = {
      {.id = "i-1", .instance_type = FakeProvider::kType, .region = "east", .zone = "east-b"}};
  EXPECT_EQ(watch(24).shrink.to, 5);
}

TEST_F(IdleSlots, ThoseOfAKeepStay) {
  reservation.tags[kKeepTag] = "serving";
  use(4);
  EXPECT_FALSE(watch(24).can_shrink());
}

TEST_F(IdleSlots, NoneGoIfOneIsTakenAtTheLastMoment) {
  const IdleFinding finding = watch(24);
  use(5);
  EXPECT_FALSE(apply_shrink(account, finding.waste, finding.shrink.to));
  EXPECT_EQ(really_held(), 10);
}

TEST_F(IdleSlots, CostWhatTheNewestWereSoldFor) {
  provider.sold[reservation.id] = {.lots = {{8, usd(1)}, {2, usd(4)}}};
  EXPECT_EQ(watch(0).waste.slot_daily, usd(48));
}

TEST_F(IdleSlots, WhatCannotBeAskedIsNeitherFreeNorSurplus) {
  provider.faults["prices"] = {{FakeProvider::outage()}};
  IdleReport report = review();
  EXPECT_EQ(report.findings.at(0).waste.slot_daily, std::nullopt);
  EXPECT_EQ(report.notes.size(), 1U);

  provider.faults["live_instances"] = {{FakeProvider::outage()}};
  report = review();
  EXPECT_TRUE(report.findings.empty());
  EXPECT_TRUE(report.regions.at(0).is_gap());
}

TEST_F(IdleSlots, AreWatchedForOneWindowThoughEachLookIsSlow) {
  const auto look = [&]() -> Result<IdleReport> {
    IdleReport report = review();
    clock.advance(3 * kHour);
    return report;
  };
  EXPECT_TRUE(value_of(look_until_due(policy, 4 * kHour, clock, look, [] {})).findings.at(0).shrink.is_due);
  EXPECT_EQ(clock.elapsed(), kDay + 3 * kHour);
}

TEST_F(IdleSlots, AreNotWatchedForEverIfTheSamplesHaveGaps) {
  const auto look = [&]() -> Result<IdleReport> { return review(); };
  EXPECT_FALSE(value_of(look_until_due(policy, 9 * kHour, clock, look, [] {})).findings.at(0).shrink.is_due);
  EXPECT_EQ(clock.elapsed(), 36 * kHour);
}

}  // namespace
}  // namespace berth::buyer
