#include "buyer/planner/planner.h"

#include "buyer/rig.h"

namespace berth::buyer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Two instances for two days, which on demand cost $960.
struct Planning : testing::Test, BuyerRig {
  Outcome<Plans> plans() {
    return make_plans(account, need, *provider.find_reservations(need.regions, {}), Claims());
  }

  std::vector<std::string> ranking() {
    std::vector<std::string> lines;
    const Plans found = *plans();
    for (const Plan& plan : found.ranked) {
      lines.push_back(fmt::format("{} {}{}", to_string(plan.strategy),
                                  plan.cost() ? format_money(*plan.cost()) : "unknown",
                                  plan.obstacle.empty() ? "" : ": " + plan.obstacle));
    }
    return lines;
  }

  Need need{.instance_types = {FakeProvider::kType}, .count = 2, .days = 2, .regions = {"east"}};
};

TEST_F(Planning, RanksByCostOrByStart) {
  provider.offer_block("east-a", 2, 1, 2, 1200);
  provider.offer_block("east-b", 2, 5, 2, 700);
  EXPECT_THAT(ranking(), ElementsAre("block 700.00", "reservation 960.00", "block 1200.00"));
  need.soonest = true;
  EXPECT_THAT(ranking(), ElementsAre("reservation 960.00", "block 1200.00", "block 700.00"));
}

TEST_F(Planning, ChargesOnlyForWhatIdleSlotsDoNotCover) {
  provider.put(provider.make_reservation("east-a", 1));
  EXPECT_THAT(ranking(), ElementsAre("reservation 480.00", "reservation 960.00"));
  provider.put(provider.make_reservation("east-b", 2));
  EXPECT_THAT(ranking(), ElementsAre("owned 0.00", "reservation 480.00"));
}

TEST_F(Planning, PricesAnotherAccountsSlotsAsTheyWereSold) {
  Reservation shared = provider.make_reservation("east-a", 2);
  shared.owner_id = "444455556666";
  provider.put(shared);
  EXPECT_EQ(ranking().front(), "owned 960.00");
  provider.sold[shared.id] = {.highest_rate = usd(7)};
  EXPECT_EQ(ranking().front(), "owned 672.00");
}

TEST_F(Planning, AddsUpTheFeesOfASplit) {
  provider.usage_classes = {"capacity-block"};
  provider.offer_block("east-a", 1, 1, 2, 300);
  EXPECT_THAT(ranking(), ElementsAre());
  need.allow_split = true;
  EXPECT_THAT(ranking(), ElementsAre("smaller-blocks 600.00"));
}

TEST_F(Planning, TheCapAllowsForAReservationThatEndsLate) {
  need.max_cost = usd(979);
  EXPECT_THAT(ranking(), ElementsAre(HasSubstr("may end it an hour late")));
  need.max_cost = usd(980);
  EXPECT_THAT(ranking(), ElementsAre("reservation 960.00"));
  need.max_cost = usd(960);
  provider.traits.late_end = {};
  EXPECT_THAT(ranking(), ElementsAre("reservation 960.00"));
}

TEST_F(Planning, AnUnknownPriceIsNeverWithinTheCap) {
  provider.faults["prices"] = {{FakeProvider::outage()}};
  provider.offer_block("east-a", 2, 1, 2, 700).currency = "EUR";
  provider.offer_block("east-a", 2, 2, 2, 5000);
  provider.offer_block("east-a", 2, 3, 2, 5001);
  need.max_cost = usd(5000);
  EXPECT_THAT(ranking(), ElementsAre("block 5000.00", "block 5001.00: costs more than --max-cost",
                                     HasSubstr("reservation unknown: its price is unknown"),
                                     HasSubstr("block unknown: its price is unknown")));
}

TEST_F(Planning, ARegionThatCannotBeAskedIsNotOneThatSellsNothing) {
  need.instance_types = {"p9.huge"};
  EXPECT_THAT(plans().error().message, HasSubstr("is not sold"));
  EXPECT_FALSE(check_sold(account, need));

  provider.down["east"] = FakeProvider::outage();
  EXPECT_TRUE(check_sold(account, need));
  const Outcome<Plans> found = plans();
  ASSERT_TRUE(found);
  EXPECT_TRUE(found->regions.at(0).is_gap());
  EXPECT_EQ(found->dead_end, "");
}

TEST_F(Planning, AFailedSearchIsAGapBesideThePlansThatWereFound) {
  provider.faults["block_offerings"] = {{FakeProvider::outage()}};
  const Plans found = *plans();
  EXPECT_EQ(found.ranked.size(), 1U);
  EXPECT_TRUE(found.regions.at(0).is_gap());
}

}  // namespace
}  // namespace berth::buyer
