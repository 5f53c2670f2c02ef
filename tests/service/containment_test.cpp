// What the writer does when the ledger meets its own bug. Each is planted by a command that only tests have.

#include <gmock/gmock.h>

#include "service/rig.h"

namespace berth::service {
namespace {

using ledger::Reservation;
using testing::ElementsAre;

struct SetShare {
  std::string reservation;
  int count = 1;
  int used = 0;
};

ledger::Decision<> decide(ledger::Transaction& tx, const SetShare& command) {
  tx.edit(tx.get<Reservation>(command.reservation), [&](Reservation& it) {
    it.placements.at(0).count = command.count;
    it.placements.at(0).used = command.used;
  });
  return {};
}

TEST(Containment, ARequestThatMeetsABugFailsAloneAndIsCounted) {
  Rig rig;
  const std::string id = rig.ask(Rig::reserve()).value().body;
  std::vector<Answer> outcomes;
  const auto request = [&](std::function<Reply(Work&)> run) {
    return Request{.principal = rig.principal, .run = std::move(run), .done = [&](Answer outcome) {
                     outcomes.push_back(std::move(outcome));
                   }};
  };
  const auto oversell = [&](Work& work) { return Reply{work.execute(SetShare{id, 5}) ? 200 : 400}; };
  ASSERT_TRUE(rig.writer->run_batch({request(Rig::reserve()), request(oversell), request(Rig::reserve())}));

  EXPECT_EQ(outcomes.at(0).value().status, 200);
  EXPECT_EQ(outcomes.at(1).error(), RequestError::internal);
  EXPECT_EQ(outcomes.at(2).value().status, 200);
  EXPECT_EQ(rig.writer->statistics().internal_errors, 1U);
  rig.restart();
  EXPECT_EQ(rig.state().all<Reservation>().size(), 3U);
  EXPECT_EQ(rig.state().get<Reservation>(id).placements.at(0).count, 1);
}

TEST(Containment, ATimerThatMeetsABugIsCountedUntilItIsMended) {
  Rig rig;
  const std::string id = rig.ask(Rig::reserve(1, kStart + kHour)).value().body;
  ASSERT_TRUE(rig.with([&](Work& work) {
    return work.execute(ledger::RunInstances{
        .caller = {work.principal().account, "us-east-1"}, .instance_type = "p5.48xlarge", .target = id});
  }));
  // A reservation that has forgotten its instance cannot take the slot back at its end.
  ASSERT_TRUE(rig.with([&](Work& work) { return work.execute(SetShare{id, 1, 0}); }));
  rig.pass(kHour);
  EXPECT_THAT(rig.state().set_aside(), ElementsAre(id));
  EXPECT_EQ(rig.writer->statistics().internal_errors, 1U);
  EXPECT_EQ(rig.writer->statistics().set_aside, 1U);
  EXPECT_EQ(rig.ask(Rig::reserve()).value().status, 200);

  ASSERT_TRUE(rig.with([&](Work& work) { return work.execute(SetShare{id, 1, 1}); }));
  rig.restart();
  EXPECT_EQ(rig.writer->statistics().set_aside, 1U);
  rig.pass(kMinute);
  EXPECT_EQ(rig.writer->statistics().set_aside, 0U);
  EXPECT_TRUE(rig.state().get<Reservation>(id).finished());
}

TEST(SandboxClock, ALongMoveLetsOtherRequestsInAndIsAnsweredOnArrival) {
  Rig rig(four_nodes(), kStart);
  ASSERT_EQ(rig.ask(Rig::reserve()).value().status, 200);
  const Time target = kStart + 3000 * kDay;
  std::optional<Time> answered_at;
  ASSERT_TRUE(
      rig.writer->run_batch({{.principal = rig.principal,
                              .run = [&](Work& work) { return Reply{work.move_clock(target) ? 200 : 400}; },
                              .done = [&](const Answer&) { answered_at = rig.state().now(); }}}));
  EXPECT_FALSE(answered_at);
  EXPECT_LT(rig.with([](Work& work) { return work.state().now(); }), target);
  rig.settle();
  EXPECT_EQ(answered_at, target);
}

}  // namespace
}  // namespace berth::service
