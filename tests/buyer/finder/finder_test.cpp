#include <gmock/gmock.h>
#include <cstdlib>
#include <filesystem>

#include "base/os/file.h"
#include "buyer/finder/blocks.h"
#include "buyer/finder/offering_notes.h"
#include "buyer/finder/reservations.h"
#include "providers/fake_provider.h"

namespace berth::buyer {
namespace {

using providers::FakeClock;
using providers::FakeProvider;
using testing::ElementsAre;

struct Finding : testing::Test {
  FakeClock clock;
  FakeProvider provider{clock};

  FoundBlocks find(int count, int hours, std::optional<Time> latest_end = {}) {
    return *find_blocks(provider,
                        {.wanted = {{FakeProvider::kType}, count}, .hours = hours, .latest_end = latest_end},
                        clock.now());
  }
};

TEST_F(Finding, RoundsALengthUpToOneThatIsSold) {
  EXPECT_EQ(find(1, 25).request.hours, 48);
  EXPECT_EQ(find(1, 15 * 24).request.hours, 21 * 24);
}

TEST_F(Finding, TriesAnOperatorsOwnLengthsFirst) {
  provider.traits.operator_sets_catalog = true;
  EXPECT_EQ(find(1, 15 * 24).request.hours, 15 * 24);

  provider.offer_block("east-a", 1, 2, 21, 900);
  provider.faults["block_offerings"].assign(2,
                                            {refuse(providers::Refusal::invalid_value, "not that length")});
  const FoundBlocks found = find(1, 15 * 24);
  EXPECT_EQ(found.request.hours, 21 * 24);
  EXPECT_EQ(found.items.size(), 1U);
}

TEST_F(Finding, ADayOfStartIsBoundedByTheRoundedLength) {
  provider.offer_block("east-a", 1, 2, 21, 900).end += 11 * kHour;
  provider.offer_block("east-a", 1, 4, 21, 800);
  const auto found = find_blocks(provider,
                                 {.wanted = {{FakeProvider::kType}},
                                  .hours = 15 * 24,
                                  .earliest_start = clock.now() + 2 * kDay,
                                  .last_start = clock.now() + 3 * kDay - kSecond},
                                 clock.now());
  EXPECT_THAT(found->items, ElementsAre(testing::Field(&client::BlockOffering::id, "cb-1")));
}

TEST_F(Finding, SuggestsTheMostInstancesThatFitInFewSearches) {
  for (int count = 1; count <= 11; ++count) provider.offer_block("west-a", count, 5, 1, 900);
  for (int count = 1; count <= 3; ++count) provider.offer_block("east-a", count, 1, 1, 900);
  const BlockAlternatives alternatives = find_alternatives(provider, find(64, 24)).value();
  EXPECT_EQ(alternatives.fewer_instances.value().count, 11);
  EXPECT_FALSE(alternatives.other_dates);
  EXPECT_TRUE(alternatives.complete);
  EXPECT_LE(provider.calls["block_offerings"], 2 * 8);
}

TEST_F(Finding, SuggestsTheEarliestOtherDate) {
  provider.offer_block("east-a", 4, 9, 1, 900);
  provider.offer_block("west-a", 4, 7, 1, 990);
  const BlockAlternatives alternatives =
      find_alternatives(provider, find(4, 24, clock.now() + 3 * kDay)).value();
  EXPECT_EQ(alternatives.other_dates.value().zone, "west-a");
  EXPECT_FALSE(alternatives.fewer_instances);
}

TEST_F(Finding, AdmitsWhereItCouldNotLookForAlternatives) {
  const FoundBlocks found = find(4, 24);
  provider.down["west"] = FakeProvider::outage();
  EXPECT_FALSE(find_alternatives(provider, found).value().complete);
  provider.down["east"] = FakeProvider::outage();
  EXPECT_FALSE(find_alternatives(provider, find(4, 24)));
}

TEST_F(Finding, ListsWhatStillBills) {
  std::vector<client::Reservation> all;
  for (const char* state : {"expired", "cancelled", "cancelling", "scheduled", "active"}) {
    all.push_back(provider.make_reservation("east-a", 2));
    all.back().state = state;
  }
  const auto states = [&](const ListingFilter& filter) {
    std::vector<std::string> listed;
    for (const auto& row : list_reservations(all, {.now = clock.now()}, filter))
      listed.push_back(row.reservation.state);
    return listed;
  };
  EXPECT_THAT(states({}), ElementsAre("active", "cancelling", "scheduled"));
  EXPECT_THAT(states({.min_free = 1}), ElementsAre("active"));
  all[2].is_block = all[3].is_block = true;
  EXPECT_THAT(states({.blocks_only = true}), ElementsAre("scheduled"));
}

struct OfferingNotes : Finding {
  std::string folder = testing::TempDir() + "notes-XXXXXX";

  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder); }
};

TEST_F(OfferingNotes, ReadsAndKeepsThoseOfTheFirstRelease) {
  ASSERT_TRUE(os::write_file(folder + "/offerings.json", R"([{"offering_id": "cb-old",
      "instance_type": "p5.48xlarge", "instance_count": 2, "availability_zone": "us-west-2-lax-1a",
      "region": "us-west-2", "start_date": "2027-01-04T11:30:00Z", "end_date": "2027-01-05T11:30:00Z",
      "duration_hours": 24, "upfront_fee": "1920.5000", "currency_code": "USD", "zone_type": "local-zone",
      "caveats": ["local-zone"], "remarks": ["is in a Local Zone"]}])"));
  remember_offerings(folder, {provider.offer_block("east-a", 4, 1, 1, 900)});

  const client::BlockOffering old = recall_offering(folder, "cb-old").value();
  EXPECT_EQ(old.upfront_fee_micros, 1'920'500'000);
  EXPECT_EQ(old.region, "us-west-2");
  EXPECT_EQ(old.zone_type, "local-zone");
  EXPECT_EQ(recall_offering(folder, "cb-1").value().count, 4);
  EXPECT_FALSE(recall_offering(folder, "cb-2"));
}

TEST_F(OfferingNotes, ReplacesADamagedFile) {
  ASSERT_TRUE(os::write_file(folder + "/offerings.json", R"([{"offering_id": "cb-1"}])"));
  EXPECT_FALSE(recall_offering(folder, "cb-1"));
  remember_offerings(folder, {provider.offer_block("east-a", 4, 1, 1, 900)});
  EXPECT_EQ(recall_offering(folder, "cb-1").value().upfront_fee, "900");
}

}  // namespace
}  // namespace berth::buyer
