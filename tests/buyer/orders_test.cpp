#include "buyer/orders/follow.h"

#include "buyer/rig.h"

namespace berth::buyer {
namespace {

using OrderState = Order::State;

// An order for two instances for two days, for $2,000 at most. Reads lag by two minutes.
struct OrderRig : BuyerRig {
  OrderRig() { provider.lag = 2 * kMinute; }

  void sell_a_block() {
    provider.usage_classes = {"capacity-block"};
    provider.offer_block("east-a", 2, 1, 2, 700);
  }

  // A block of ours that is full, and ends in a day.
  void sell_an_extension() {
    sell_a_block();
    Reservation block = provider.make_reservation("east-a", 2);
    block.is_block = true;
    block.available = 0;
    block.end = provider.blocks_on_sale.back().start;
    provider.extensions_on_sale.emplace(provider.put(block).id, provider.blocks_on_sale.back());
    provider.blocks_on_sale.clear();
    clock.advance(provider.lag);
  }

  PassResult pass() {
    EXPECT_TRUE(journal->place({.name = "train", .account = account.name(), .need = need}));
    return value_of(advance_order(account, *journal, "train", prompter));
  }

  // A pass a minute, for longer than reads lag.
  OrderState settle() {
    for (int i = 0; i < 4; ++i, clock.advance(kMinute)) pass();
    return pass().order.state();
  }

  // With a pass every hour, for a day at most.
  OrderState follow() {
    EXPECT_TRUE(journal->place({.name = "train", .account = account.name(), .need = need}));
    const Schedule schedule({.poll = kHour, .timeout = kDay}, clock);
    const OrderListener listener{prompter, [] {}, [](PassResult&, bool) { return Result<>(); }};
    return value_of(follow_order(account, *journal, "train", schedule, listener)).order.state();
  }

  void edit(const std::function<void(Order&)>& change) const {
    value_of(journal->update("train", [&](Order& order) {
      change(order);
      return Result<>();
    }));
  }

  Need need{.instance_types = {FakeProvider::kType}, .count = 2, .days = 2, .max_cost = usd(2000)};
  std::function<void()> while_asking = [] {};  // between the plan and the purchase
  const Prompter prompter{.tell = [](const std::string&) {},
                          .tell_gaps = [](const auto&) {},
                          .approve =
                              [this](const Plan&) {
                                while_asking();
                                return Result<>();
                              },
                          .approve_rest = [](const Order&) { return Result<>(); }};
};

struct Orders : testing::Test, OrderRig {};

TEST_F(Orders, KeepToLimitsThatAreNarrowedAtAnyPointBeforePaying) {
  for (int point = 1;; ++point) {
    OrderRig rig;
    rig.sell_a_block();
    int calls = 0;
    bool was_narrowed = false;
    rig.provider.hook = [&](const std::string& call) {
      if (++calls != point || call == "purchase_block" || rig.provider.charged > Money()) return;
      rig.edit([&](Order& order) { order.need.start_by = rig.clock.now() + kHour; });
      was_narrowed = true;
    };
    rig.pass();
    EXPECT_EQ(rig.provider.charged, usd(was_narrowed ? 0 : 700)) << point;
    if (!was_narrowed) break;
  }
}

TEST_F(Orders, BuyTheCheapestPlanOnce) {
  sell_a_block();
  provider.offer_block("west-a", 2, 3, 2, 600);
  EXPECT_EQ(settle(), OrderState::filled);
  EXPECT_EQ(provider.charged, usd(600));
  EXPECT_EQ(pass().order.spent(), usd(600));
}

TEST_F(Orders, SpendUpToTheCapAndNoMore) {
  sell_a_block();
  need.max_cost = usd(700) - Money{1};
  EXPECT_EQ(settle(), OrderState::open);
  EXPECT_EQ(provider.charged, Money());
  edit([](Order& order) { order.need.max_cost = usd(700); });
  EXPECT_EQ(settle(), OrderState::filled);
}

TEST_F(Orders, ObeyACapThatIsLoweredJustBeforePaying) {
  sell_a_block();
  while_asking = [&] { edit([](Order& order) { order.need.max_cost = usd(699); }); };
  EXPECT_EQ(pass().order.state(), OrderState::open);
  EXPECT_EQ(provider.charged, Money());
}

TEST_F(Orders, AskAgainBeforePayingAPriceThatRoseWithinTheCap) {
  sell_a_block();
  while_asking = [&] { provider.blocks_on_sale.front().upfront_fee_micros = usd(701).micros; };
  EXPECT_EQ(pass().order.state(), OrderState::open);
  EXPECT_EQ(provider.charged, Money());
  EXPECT_EQ(pass().order.spent(), usd(701));
}

TEST_F(Orders, StopASplitWhoseSecondHalfWouldPassTheCap) {
  provider.usage_classes = {"capacity-block"};
  client::BlockOffering& half = provider.offer_block("east-a", 1, 1, 2, 900);
  need.allow_split = true;
  provider.hook = [&](const std::string&) {
    if (provider.charged > Money()) half.upfront_fee_micros = usd(1101).micros;
  };
  EXPECT_EQ(settle(), OrderState::partial);
  EXPECT_EQ(provider.charged, usd(900));

  provider.hook = nullptr;
  half.upfront_fee_micros = usd(1100).micros;
  EXPECT_EQ(settle(), OrderState::filled);
  EXPECT_EQ(provider.charged, usd(2000));
}

TEST_F(Orders, FindABlockWhoseReplyWasLost) {
  sell_a_block();
  provider.faults["purchase_block"] = {FakeProvider::lost_reply()};
  EXPECT_EQ(pass().order.state(), OrderState::unknown);
  EXPECT_EQ(settle(), OrderState::filled);
  EXPECT_EQ(provider.calls["purchase_block"], 1);
}

TEST_F(Orders, NeverAssumeThatABlockWasNotBought) {
  sell_a_block();
  provider.faults["purchase_block"] = {FakeProvider::lost_request()};
  const Purchase sent = pass().order.purchases.at(0);
  clock.advance(12 * kHour);
  EXPECT_EQ(settle(), OrderState::unknown);
  EXPECT_EQ(provider.calls["purchase_block"], 1);

  provider.down["east"] = FakeProvider::outage();
  EXPECT_FALSE(resolve_order(account, *journal, "train", prompter, sent));
  provider.down.clear();
  EXPECT_TRUE(resolve_order(account, *journal, "train", prompter, sent));
  EXPECT_EQ(settle(), OrderState::filled);
  EXPECT_EQ(provider.charged, usd(700));
}

TEST_F(Orders, RepeatAReservationUnderItsToken) {
  provider.pools["east-a"].free = 10;
  provider.faults["create_reservation"] = {FakeProvider::lost_reply(), {FakeProvider::outage()}};
  EXPECT_EQ(pass().order.state(), OrderState::unknown);
  EXPECT_EQ(pass().order.state(), OrderState::filled);
  EXPECT_EQ(really_held(), 2);
}

TEST_F(Orders, AdoptWhatALostJournalBoughtAndBuyNothingWhileItsRegionIsDown) {
  sell_a_block();
  provider.offer_block("west-a", 2, 1, 2, 800);
  ASSERT_EQ(settle(), OrderState::filled);
  lose_journal();
  provider.down["east"] = FakeProvider::outage();
  EXPECT_EQ(settle(), OrderState::open);
  EXPECT_TRUE(pass().regions.at(0).is_gap());
  provider.down.clear();
  EXPECT_EQ(settle(), OrderState::filled);
  EXPECT_EQ(provider.charged, usd(700));
}

// Crashes the first pass at each point in turn. Gives how often the order was then left in doubt.
int sweep_crashes(const std::function<void(OrderRig&)>& arrange, Money fee) {
  int in_doubt = 0;
  for (int point = 1;; ++point) {
    SCOPED_TRACE(point);
    OrderRig rig;
    arrange(rig);
    const bool crashed = rig.crash_at(point, [&] { rig.pass(); });
    if (rig.settle() == OrderState::unknown) {
      ++in_doubt;
      EXPECT_EQ(rig.provider.charged, Money());
    } else {
      EXPECT_EQ(rig.pass().order.state(), OrderState::filled);
      EXPECT_EQ(rig.provider.charged, fee);
      EXPECT_EQ(rig.really_held(), 2);
    }
    if (!crashed) return in_doubt;
  }
}

// Only a crash between the journal's `sent` and the purchase itself needs the user.
TEST(OrderCrashes, ABlockIsBoughtAtMostOnce) {
  EXPECT_EQ(sweep_crashes(&OrderRig::sell_a_block, usd(700)), 1);
}

// Its block is tagged first, which adds two such points.
TEST(OrderCrashes, AnExtensionIsBoughtAtMostOnce) {
  EXPECT_EQ(sweep_crashes(&OrderRig::sell_an_extension, usd(700)), 3);
}

TEST(OrderCrashes, AnIdempotentPurchaseIsMadeExactlyOnce) {
  const auto arrange = [](OrderRig& rig) {
    rig.provider.traits.idempotent_purchase = true;
    rig.provider.lag = {};
    rig.sell_a_block();
    rig.provider.offer_block("east-b", 2, 1, 2, 800);
  };
  EXPECT_EQ(sweep_crashes(arrange, usd(700)), 0);
}

TEST(OrderCrashes, AReservationIsMadeExactlyOnce) {
  EXPECT_EQ(sweep_crashes([](OrderRig& rig) { rig.provider.pools["east-b"].free = 10; }, Money()), 0);
}

TEST_F(Orders, AreFollowedUntilSomethingIsOnSaleOrTheTimeIsUp) {
  provider.usage_classes = {"capacity-block"};
  EXPECT_EQ(follow(), OrderState::open);
  EXPECT_EQ(clock.elapsed(), kDay);
  clock.after(90 * kMinute, [&] { provider.offer_block("east-a", 2, 3, 2, 700); });
  EXPECT_EQ(follow(), OrderState::filled);
  EXPECT_EQ(clock.elapsed(), kDay + 2 * kHour);
}

TEST_F(Orders, LookForALostPurchaseSoonerThanTheirPoll) {
  sell_a_block();
  provider.faults["purchase_block"] = {FakeProvider::lost_reply()};
  EXPECT_EQ(follow(), OrderState::filled);
  EXPECT_EQ(clock.elapsed(), provider.lag);
  EXPECT_EQ(provider.charged, usd(700));
}

TEST_F(Orders, StopLookingAfterFiveMinutesAndBuyNothingElse) {
  sell_a_block();
  provider.faults["purchase_block"] = {FakeProvider::lost_request()};
  EXPECT_EQ(follow(), OrderState::unknown);
  EXPECT_EQ(clock.elapsed(), 5 * kMinute);
  EXPECT_EQ(provider.charged, Money());
}

}  // namespace
}  // namespace berth::buyer
