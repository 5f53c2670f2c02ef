#include "buyer/watch/alerts.h"

#include <gmock/gmock.h>

#include <array>
#include <functional>

#include "providers/fake_provider.h"

namespace berth::buyer {
namespace {

using client::Reservation;
using providers::FakeClock;
using providers::FakeProvider;
using testing::ElementsAre;
using testing::IsEmpty;

// Blocks are in the east. Times are in minutes from the start of the watch.
struct Alerting : testing::Test {
  FakeClock clock;
  FakeProvider provider{clock};
  WatchOptions options{.interval = kMinute, .max_wait = 10 * kHour};
  std::vector<std::string> heard;
  std::vector<std::string> heard_by_other;
  bool hook_works = true;
  bool terms_can_be_read = true;
  std::optional<ExtensionPayments> payments_shown;  // in place of the provider's

  static Time minute(int count) { return FakeClock::kStart + count * kMinute; }
  void at(int when, std::function<void()> event) { clock.after(when * kMinute, std::move(event)); }

  Reservation own_block(int start, int end) {
    Reservation block = provider.make_reservation("east-a", 4);
    block.is_block = true;
    block.state = start > 0 ? "scheduled" : "active";
    block.start = minute(start);
    block.end = minute(end);
    provider.extensions_on_sale.emplace(
        block.id, client::BlockOffering{.id = "cbe-" + block.id, .hours = 24, .end = minute(end) + kDay});
    return provider.put(block);
  }

  void change_at(int when, const Reservation& block) {
    at(when, [this, block] { provider.put(block); });
  }

  void show_payments_at(int when, ExtensionPayments payments) {
    at(when, [this, payments] { payments_shown = payments; });
  }

  void record(const std::vector<BlockAlert>& alerts, std::vector<std::string>& lines) const {
    constexpr std::array kMoments{"start", "cutoff", "end"};
    constexpr std::array kQuotes{" on sale",  " not on sale", " bought",
                                 " too late", " owner only",  " unknown"};
    for (const BlockAlert& alert : alerts) {
      lines.push_back(fmt::format(
          "{} {} at {}{}{}{}", clock.elapsed() / kMinute, kMoments.at(static_cast<std::size_t>(alert.moment)),
          (alert.at - FakeClock::kStart) / kMinute,
          alert.extension ? kQuotes.at(static_cast<std::size_t>(alert.extension->state)) : "",
          alert.failed_payments > 0 ? fmt::format(" after {} failed", alert.failed_payments) : "",
          alert.is_confirmed ? "" : " unconfirmed"));
    }
  }

  BlockAlerts::Seller seller() {
    const auto terms = [this](const ListedReservation& block) -> client::Outcome<BlockTerms> {
      if (!terms_can_be_read) return FakeProvider::outage();
      return BlockTerms{.timetable = {.terminate_at = block.usability.terminate_at, .clock_lead = Duration()},
                        .cutoff = *block.reservation.end - kHour};
    };
    const auto payments = [this](const ListedReservation& block) -> client::Outcome<ExtensionPayments> {
      if (payments_shown) return *payments_shown;
      return extension_payments(provider, block.reservation);
    };
    const auto quote = [this](const ListedReservation& block, int hours) {
      return quote_extension(provider, block.reservation, hours);
    };
    return {terms, payments, quote, [this](const auto&, const auto&) { heard.emplace_back("no terms"); }};
  }

  // Whether every alert was heard.
  bool watch(const AlertLeads& leads) {
    const auto hook = [this](const std::vector<BlockAlert>& alerts) {
      if (hook_works) record(alerts, heard);
      return hook_works;
    };
    const auto other = [this](const std::vector<BlockAlert>& alerts) {
      EXPECT_LE(alerts.size(), 20);
      record(alerts, heard_by_other);
      return true;
    };
    const auto ask = [this]() -> client::Outcome<client::Survey<ListedReservation>> {
      const auto survey = BERTH_TRY(provider.find_reservations({}, {}));
      const client::Viewpoint viewpoint{.account_id = FakeProvider::kAccount, .now = clock.now()};
      return client::Survey<ListedReservation>{list_reservations(survey.items, viewpoint, {}),
                                               survey.regions};
    };
    const auto ignore = [](const auto&) {};
    BlockAlerts alerts(leads, seller(), {hook, other}, clock);
    run_watch<ListedReservation>(
        {ask, same_block, ignore, ignore, std::bind_front(&BlockAlerts::update, &alerts)}, options, clock);
    return alerts.all_heard();
  }
};

TEST_F(Alerting, TellsOnceOfEachLeadAndSearchesOnlyThen) {
  own_block(100, 500);
  EXPECT_TRUE(watch({{Moment::start, {kHour, 10 * kMinute}},
                     {Moment::cutoff, {kHour}},
                     {Moment::end, {3 * kHour, 10 * kMinute}}}));
  EXPECT_THAT(heard, ElementsAre("40 start at 100", "90 start at 100", "290 end at 470 on sale",
                                 "380 cutoff at 440 on sale", "460 end at 470 too late"));
  EXPECT_EQ(provider.calls["extension_offerings"], 2);
}

TEST_F(Alerting, ALongIntervalDelaysNothing) {
  options.interval = kDay;
  own_block(100, 500);
  watch({{Moment::start, {kHour}}, {Moment::end, {3 * kHour, 2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("40 start at 100", "290 end at 470 on sale", "350 end at 470 on sale"));
  EXPECT_EQ(provider.calls["regions"], 4);
}

TEST_F(Alerting, SlowPollsMakeAnAlertEarlyAndNotLate) {
  own_block(100, 500);
  provider.hook = [&](const std::string& call) {
    clock.advance(call == "regions" ? 7 * kMinute : Duration());
  };
  watch({{Moment::start, {kMinute}}});
  EXPECT_THAT(heard, ElementsAre("98 start at 100"));
}

TEST_F(Alerting, StartedLateItTellsOnceOfWhatStillMatters) {
  own_block(-100, 100);
  own_block(-100, 20);
  own_block(-100, -1);
  watch({{Moment::start, {kHour}}, {Moment::end, {kDay, 2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("0 end at 70 on sale", "0 end at -10 too late"));
}

TEST_F(Alerting, TellsAgainOfAMomentThatHasMoved) {
  Reservation block = own_block(100, 300);
  block.start = minute(150);
  change_at(50, block);
  block.end = minute(500);
  change_at(160, block);
  watch({{Moment::start, {kHour}}, {Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("40 start at 100", "90 start at 150", "150 end at 270 on sale",
                                 "350 end at 470 on sale"));
}

TEST_F(Alerting, SaysNothingOfWhatIsNoBlockOrWillNeverRun) {
  Reservation plain = own_block(100, 300);
  plain.is_block = false;
  provider.put(plain);
  for (const char* state : {"cancelled", "payment-failed"}) {
    Reservation block = own_block(100, 300);
    block.state = state;
    change_at(10, block);
  }
  watch({{Moment::start, {kHour}}, {Moment::end, {kHour}}});
  EXPECT_THAT(heard, IsEmpty());
}

TEST_F(Alerting, OnlyTheHookThatFailedIsTriedAgainAndSoon) {
  options.interval = kDay;
  own_block(0, 300);
  hook_works = false;
  at(155, [&] { hook_works = true; });
  EXPECT_TRUE(watch({{Moment::end, {2 * kHour}}}));
  EXPECT_THAT(heard, ElementsAre("155 end at 270 on sale"));
  EXPECT_THAT(heard_by_other, ElementsAre("150 end at 270 on sale"));
  EXPECT_EQ(provider.calls["extension_offerings"], 1);
}

TEST_F(Alerting, AHookThatRecoversHearsHowThingsStandThen) {
  Reservation extended = own_block(0, 300);
  extended.end = minute(3000);
  change_at(200, extended);
  own_block(100, 300);
  hook_works = false;
  at(250, [&] { hook_works = true; });
  watch({{Moment::start, {kHour}}, {Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("250 end at 270 too late"));
}

TEST_F(Alerting, KnowsWhenAnAlertHasGoneUnheard) {
  own_block(0, 700);
  hook_works = false;
  EXPECT_FALSE(watch({{Moment::end, {kDay}}}));
}

TEST_F(Alerting, ARegionThatIsDownSilencesNothingAndItsPriceFollows) {
  own_block(100, 300);
  at(10, [&] { provider.down["east"] = FakeProvider::outage(); });
  at(170, [&] { provider.down.clear(); });
  watch({{Moment::start, {kHour}}, {Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("40 start at 100 unconfirmed", "150 end at 270 unknown unconfirmed",
                                 "170 end at 270 on sale"));
}

TEST_F(Alerting, AThrottledSearchIsRepeatedAndADeniedOneIsNot) {
  using enum client::Failure::Kind;
  own_block(0, 300);
  provider.faults["extension_offerings"] = {{{throttled}}, {{throttled}}};
  at(160, [&] { provider.faults["extension_offerings"] = {{{denied}}}; });
  watch({{Moment::end, {2 * kHour, kHour}}});
  EXPECT_THAT(heard,
              ElementsAre("150 end at 270 unknown", "152 end at 270 on sale", "210 end at 270 unknown"));
  EXPECT_EQ(provider.calls["extension_offerings"], 4);
}

TEST_F(Alerting, WaitsForOneTimeoutInARegionAndNotOneForEachBlock) {
  own_block(0, 300);
  own_block(0, 300);
  provider.faults["extension_history"] = {{{client::Failure::Kind::timed_out}}};
  watch({{Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("150 end at 270 unknown", "150 end at 270 unknown", "151 end at 270 on sale",
                                 "151 end at 270 on sale"));
}

TEST_F(Alerting, OffersNoSecondExtensionWhileTheFirstHasYetToShow) {
  const Reservation block = own_block(0, 300);
  ASSERT_TRUE(provider.purchase_extension(block.region, {"cbe-" + block.id, block.id}));
  EXPECT_TRUE(extension_payments(provider, block)->is_under_way());
  EXPECT_FALSE(extension_payments(provider, provider.truth().at(block.id))->is_under_way());
}

TEST_F(Alerting, TellsOnceOfEachPaymentThatFailsEvenAfterTheCutoff) {
  own_block(0, 300);
  show_payments_at(160, {1, 0});
  show_payments_at(170, {1, 1});
  show_payments_at(230, {2, 1});
  show_payments_at(250, {2, 2});
  watch({{Moment::cutoff, {2 * kHour}}, {Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard,
              ElementsAre("120 cutoff at 240 on sale", "150 end at 270 on sale",
                          "170 end at 270 on sale after 1 failed", "250 end at 270 too late after 2 failed"));
  EXPECT_EQ(provider.calls["extension_offerings"], 3);
}

TEST_F(Alerting, APaymentUnderWayIsWatchedPastTheCutoffWhateverTheInterval) {
  options.interval = kDay;
  own_block(0, 300);
  payments_shown = {1, 0};
  show_payments_at(255, {1, 1});
  watch({{Moment::end, {20 * kMinute}}});
  EXPECT_THAT(heard, ElementsAre("250 end at 270 bought", "255 end at 270 too late after 1 failed"));
}

TEST_F(Alerting, StaleReadsOfPaymentsAreNoNews) {
  own_block(0, 300);
  payments_shown = {1, 0};
  show_payments_at(152, {0, 0});
  for (int when = 160; when < 180; ++when) show_payments_at(when, {1, 1 - when % 2});
  watch({{Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("150 end at 270 bought", "160 end at 270 on sale after 1 failed"));
  EXPECT_EQ(provider.calls["extension_offerings"], 1);
}

TEST_F(Alerting, AnOldEndThatShowsAgainIsNewsOnlyLongAfter) {
  const Reservation block = own_block(0, 500);
  Reservation extended = block;
  extended.end = minute(700);
  for (const int when : {10, 12, 14}) change_at(when, extended);
  for (const int when : {11, 13, 200}) change_at(when, block);
  watch({{Moment::end, {kDay}}});
  EXPECT_THAT(heard, ElementsAre("0 end at 470 on sale", "10 end at 670 on sale", "200 end at 470 on sale"));
}

TEST_F(Alerting, ABlockThatOneReadMissesIsNotToldAgain) {
  const Reservation block = own_block(0, 300);
  Reservation missed = block;
  missed.is_block = false;
  change_at(160, missed);
  change_at(162, block);
  watch({{Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("150 end at 270 on sale"));
}

TEST_F(Alerting, AnAlertSeenAsAGuestIsCorrectedOnce) {
  const Reservation owned = own_block(0, 300);
  Reservation shared = owned;
  shared.owner_id = "444455556666";
  for (const int when : {10, 170, 190}) change_at(when, shared);
  for (const int when : {160, 180, 200}) change_at(when, owned);
  watch({{Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("150 end at 270 owner only", "160 end at 270 on sale"));
}

TEST_F(Alerting, AGuestSpendsNoSearch) {
  Reservation block = own_block(0, 300);
  block.owner_id = "444455556666";
  provider.put(block);
  watch({{Moment::end, {2 * kHour}}});
  EXPECT_THAT(heard, ElementsAre("150 end at 270 owner only"));
  EXPECT_EQ(provider.calls["extension_offerings"], 0);
}

TEST_F(Alerting, SaysOnceThatATimetableCannotBeReadAndKeepsTrying) {
  own_block(100, 300);
  terms_can_be_read = false;
  at(50, [&] { terms_can_be_read = true; });
  watch({{Moment::start, {kHour}}});
  EXPECT_THAT(heard, ElementsAre("no terms", "50 start at 100"));
}

TEST_F(Alerting, ManyAlertsComeInSeveralMessages) {
  for (int i = 0; i < 45; ++i) own_block(30, 300);
  watch({{Moment::start, {kHour}}});
  EXPECT_EQ(heard, std::vector<std::string>(45, "0 start at 30"));
}

}  // namespace
}  // namespace berth::buyer
