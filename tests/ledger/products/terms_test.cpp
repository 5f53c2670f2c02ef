// What is particular to blocks, subscriptions and pod reservations.

#include "ledger/rig.h"

namespace berth::model {
namespace {

TEST(LastMinutes, NoExtensionAfterTheWarningAndNoLaunchOnceTerminationBegins) {
  Rig rig(2);
  const std::string id = rig.buy(2, 1);
  rig.advance_to(boundary(2) - 41 * kMinute);
  const ExtensionOffering offering = find_extension_offering(rig.state(), rig.ada, id, kDay).value().value();
  rig.wait(kMinute);
  EXPECT_EQ(rig.refusal(ExtendBlock{rig.ada, offering}), Code::incorrect_state);
  const std::string late = rig.must(rig.launch(1, Market::capacity_block, id));
  rig.wait(10 * kMinute);
  EXPECT_EQ(rig.instance(late).state, InstanceState::terminated);
  EXPECT_EQ(rig.refusal(rig.launch(1, Market::capacity_block, id)), Code::incorrect_state);
}

TEST(Offerings, OneSellsOnceAtItsFeeAndBeforeItBegins) {
  Rig rig(40);
  const BlockOffering offering = rig.offerings(1, 1, 1).at(0);
  rig.must(PurchaseBlock{rig.ada, offering});
  EXPECT_EQ(rig.refusal(PurchaseBlock{rig.ada, offering}), Code::offering_expired);

  const BlockOffering cheap = rig.offerings(2, 1, 1).at(0);
  rig.buy(30, 1);
  EXPECT_GT(rig.offerings(2, 1, 1).at(0).fee, cheap.fee);
  EXPECT_EQ(rig.refusal(PurchaseBlock{rig.ada, cheap}), Code::offering_expired);

  const BlockOffering begun = rig.offerings(3, 1, 1).at(0);
  rig.advance_to(boundary(1) + Duration(1));
  EXPECT_EQ(rig.refusal(PurchaseBlock{rig.ada, begun}), Code::offering_expired);
}

TEST(Subscriptions, InstalmentsFromThe31stKeepTheirDayAndAddUp) {
  Rig rig(1);
  const Subscribe command{rig.ada, kZone, kType, "", 1, 36, parse_time("2027-01-31T00:00:00Z").value()};
  const SubscriptionQuote quote = quote_subscription(rig.state(), command).value();
  EXPECT_EQ(format_time(quote.instalments.at(1).month.start), "2027-02-28T00:00:00Z");
  EXPECT_EQ(format_time(quote.instalments.at(2).month.start), "2027-03-31T00:00:00Z");
  EXPECT_EQ(format_time(quote.instalments.at(13).month.start), "2028-02-29T00:00:00Z");
  rig.must(command);
  rig.wait(1200 * kDay);
  // 1,096 days at $36 an hour, less 30%.
  EXPECT_EQ(format_money(rig.accountant().charged(rig.ada.account)), "662860.80");
}

TEST(Pods, SlotsShareNodesWhichGoBackWithTheirLastSlot) {
  Rig rig(4);
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(GrantNamespace{"train", "ml", rig.ada.account});
  rig.must(ReportClusterNodes{"train", {{"a-1"}, {"a-2"}, {"a-3"}}});
  const PodShape shape{"H100", 2, 16'000, 32'768};
  EXPECT_EQ(rig.refusal(ReservePods{rig.ada, "train", {}, shape, 13}), kFull);
  const std::string id = rig.must(ReservePods{rig.ada, "train", {}, shape, 12});
  EXPECT_TRUE(rig.offerings(2, 1, 1).empty());
  rig.must(ModifyReservation{rig.ada, id, 8});
  EXPECT_FALSE(rig.offerings(2, 1, 1).empty());
}

// Only one of the island's nodes is in the cluster, so the slot needs that very node.
TEST(Pods, InterruptibleOnesBorrowADatedSlotUntilShortlyBeforeItsStart) {
  Rig rig(2);
  rig.must(RegisterCluster{"train", rig.bo.account});
  rig.must(GrantNamespace{"train", "ml", rig.ada.account});
  rig.must(ReportClusterNodes{"train", {{"a-1"}}});
  const PodShape shape{"H100", 8};
  rig.must(ReservePods{rig.ada, "train", {}, shape, 1, boundary(3)});
  const std::string slot = rig.must(ClaimSlot{"train", {"first", "other", "first"}, shape});
  EXPECT_EQ(rig.refusal(ClaimSlot{"train", {"second", "other", "second"}, shape}), kFull);
  rig.advance_to(boundary(3));
  EXPECT_EQ(rig.state().get<PodSlot>(slot).evict_at, boundary(3) - 30 * kMinute);
}

}  // namespace
}  // namespace berth::model
