// What fits the calendar, and on which island.

#include "ledger/rig.h"

namespace berth::model {
namespace {

TEST(Admission, SparesAndFailuresOverlap) {
  Rig rig(6, 2);
  rig.must(FailNode{"a-1"});
  rig.must(FailNode{"a-2"});
  EXPECT_EQ(rig.refusal(rig.reserve(5)), kFull);
  rig.must(FailNode{"a-3"});
  EXPECT_EQ(rig.refusal(rig.reserve(4)), kFull);
  EXPECT_EQ(rig.refusal(rig.reserve(3)), std::nullopt);
}

TEST(Admission, WhatHasNoEndMustNeverCollide) {
  Rig rig(4);
  rig.buy(3, 50);
  EXPECT_EQ(rig.execute(rig.launch(2)).refusal.value().message,
            "There is not enough h8.large capacity in us-east-1a for 2 instances: 1 would fit.");
  EXPECT_EQ(rig.refusal(rig.reserve(2)), kFull);
  EXPECT_EQ(rig.refusal(rig.reserve(4, boundary(50) + Duration(1))), kFull);
  EXPECT_EQ(rig.refusal(rig.reserve(4, boundary(50))), std::nullopt);
}

TEST(Admission, OnlyAddedLoadIsJudged) {
  Rig rig(4);
  const std::string id = rig.must(rig.reserve(4, boundary(2)));
  rig.must(FailNode{"a-1"});
  rig.must(FailNode{"a-2"});
  EXPECT_EQ(rig.refusal(ModifyReservation{rig.ada, id, 3}), std::nullopt);
  EXPECT_EQ(rig.refusal(ModifyReservation{rig.ada, id, {}, boundary(3)}), kFull);
  EXPECT_EQ(rig.refusal(ModifyReservation{rig.ada, id, 2, boundary(3)}), std::nullopt);
}

TEST(Admission, OpenEndedHoldsLeaveBigIslandsWhole) {
  Rig rig(fleet_of({island_of("big", 8), island_of("small", 3)}));
  rig.must(rig.launch(2));
  rig.must(rig.reserve(3));
  EXPECT_EQ(rig.offerings(8, 1, 1).size(), 1U);
}

TEST(Islands, AnIdleBlockMovesWholeToLetAnotherFit) {
  Rig rig(fleet_of({island_of("a", 4), island_of("b", 4)}));
  const std::string filler = rig.buy(3, 1);
  const std::string first = rig.buy(2, 1, 2);
  const std::string second = rig.buy(1, 1, 2);
  ASSERT_NE(rig.reservation(first).placements[0].island, rig.reservation(second).placements[0].island);
  rig.buy(4, 2);
  EXPECT_EQ(rig.reservation(first).placements[0].island, rig.reservation(second).placements[0].island);
  EXPECT_EQ(rig.reservation(filler).placements.size(), 1U);
}

TEST(Islands, AnActiveBlockStays) {
  Rig rig(fleet_of({island_of("a", 4), island_of("b", 4)}));
  rig.buy(3, 1);
  rig.buy(2, 1, 2);
  rig.buy(1, 1, 2);
  rig.advance_to(boundary(1));
  EXPECT_TRUE(rig.offerings(4, 2, 1).empty());
}

TEST(Islands, AReservationSpansThemAndABlockDoesNot) {
  Rig rig(fleet_of({island_of("a", 3), island_of("b", 3)}));
  EXPECT_TRUE(rig.offerings(4, 1, 1).empty());
  EXPECT_EQ(rig.reservation(rig.must(rig.reserve(5))).placements.size(), 2U);
}

}  // namespace
}  // namespace berth::model
