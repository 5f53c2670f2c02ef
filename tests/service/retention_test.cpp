#include "service/rig.h"

namespace berth::service {
namespace {

class Pruning : public testing::Test {
 protected:
  void book_and_cancel(int rounds) {
    ASSERT_TRUE(rig.ask([&](Work& work) {
      for (int round = 0; round < rounds; ++round) {
        EXPECT_TRUE(
            work.execute(ledger::CancelReservation{{work.principal().account}, Rig::reserve()(work).body}));
      }
      return Reply{};
    }));
  }

  std::int64_t stored_events() {
    return rig.disk.behind_its_back().integer("SELECT count(*) FROM events").value().value();
  }

  void prune(const Retention& retention) {
    rig.retention = retention;
    rig.restart();
    while (rig.writer->next_due() < rig.clock.uptime() + Duration(1)) rig.pass(Milliseconds(10));
  }

  Rig rig;
};

TEST_F(Pruning, DeletesOnlyWhenAskedAndAPageAtATime) {
  book_and_cancel(500);
  const std::int64_t old = stored_events();
  rig.pass(2 * kDay);
  book_and_cancel(1);
  const std::int64_t all = stored_events();
  prune({});
  EXPECT_EQ(stored_events(), all);

  rig.retention.events = kDay;
  rig.restart();
  EXPECT_EQ(stored_events(), all - 250);
  prune(rig.retention);
  EXPECT_EQ(stored_events(), all - old);
  EXPECT_EQ(rig.writer->memory()->head.events, static_cast<std::uint64_t>(all - old));
}

TEST_F(Pruning, TellsTheWebhookThatMissedEventsAndNoOther) {
  for (const WebhookSpec& spec : {WebhookSpec{"https://away.example.com/", {"* State Change"}},
                                  WebhookSpec{"https://picky.example.com/", {"Nothing"}}}) {
    ASSERT_TRUE(rig.with([&](Work& work) { return create_webhook(work, spec); }));
  }
  book_and_cancel(1);
  rig.retention.events = kDay;
  rig.restart();
  rig.pass(Duration(1));
  rig.pass(Duration(1));
  rig.pass(Duration(1));
  rig.pass(2 * kDay);
  ASSERT_TRUE(rig.writer->run_batch({}));
  ASSERT_EQ(stored_events(), 0);

  rig.restart();
  ASSERT_EQ(rig.effects.deliveries.size(), 1U);
  const FakeEffects::Delivery delivery = rig.effects.deliveries.front();
  EXPECT_EQ(delivery.request.url, "https://away.example.com/");
  EXPECT_EQ(json::View(json::parse(delivery.request.body).value())["detail-type"].text(),
            "Berth Events Pruned");
  delivery.done(http::Response{200});
  rig.settle();
  rig.restart();
  EXPECT_TRUE(rig.effects.deliveries.empty());
}

}  // namespace
}  // namespace berth::service
