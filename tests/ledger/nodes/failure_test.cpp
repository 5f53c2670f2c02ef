// What a failed node costs, and whom.

#include "ledger/rig.h"

namespace berth::model {
namespace {

TEST(Failure, ASpareStandsInAndThenTheNewestIdleHoldFallsShort) {
  Rig rig(5, 1);
  const std::string older = rig.must(rig.reserve(2));
  const std::string newer = rig.must(rig.reserve(2));
  const std::string victim = rig.must(rig.launch(1, Market::on_demand, older));
  rig.must(FailNode{rig.instance(victim).node});
  EXPECT_EQ(rig.instance(victim).state, InstanceState::terminated);
  EXPECT_EQ(rig.reservation(older).available() + rig.reservation(newer).available(), 4);

  rig.must(FailNode{"a-5"});
  EXPECT_EQ(rig.reservation(older).available(), 2);
  EXPECT_EQ(std::pair(rig.reservation(newer).available(), rig.reservation(newer).count), std::pair(1, 2));
  rig.wait(kHour);
  rig.must(RestoreNode{"a-5"});
  EXPECT_EQ(rig.events().back().type, "Berth Reservation Restored");
}

TEST(Failure, AFutureBlockIsFlaggedAndDeliversWhatExists) {
  Rig rig(4);
  const std::string id = rig.buy(4, 1);
  rig.must(FailNode{"a-1"});
  EXPECT_EQ(rig.reservation(id).at_risk(), 1);
  rig.advance_to(boundary(1));
  EXPECT_EQ(rig.refusal(rig.launch(4, Market::capacity_block, id)), Code::reservation_full);
  EXPECT_EQ(rig.refusal(rig.launch(3, Market::capacity_block, id)), std::nullopt);
}

TEST(Failures, ABlockThatDeliversNothingStaysShortToItsEndAndCostsNothing) {
  Rig rig(1);
  const std::string id = rig.buy(1, 1);
  rig.must(FailNode{"a-1"});
  rig.advance_to(boundary(2) - kMinute);
  EXPECT_EQ(rig.reservation(id).short_by(), 1);
  rig.wait(kDay);
  EXPECT_EQ(format_money(rig.accountant().charged(rig.ada.account)), "0.00");
}

}  // namespace
}  // namespace berth::model
