#include "service/rig.h"

namespace berth::service {
namespace {

using ledger::Health;
using ledger::InstanceState;

class Drivers : public testing::Test {
 protected:
  static Fleet fleet() {
    Fleet made = four_nodes();
    made.driver = {.command = {"/opt/driver"}, .attempts = 2, .concurrency = 2};
    return made;
  }

  std::vector<ledger::Instance> launch(int count = 1) {
    return rig
        .with([&](Work& work) {
          return work.execute(ledger::RunInstances{.caller = {rig.principal.account, "us-east-1"},
                                                   .instance_type = "p5.48xlarge",
                                                   .min_count = count,
                                                   .max_count = count,
                                                   .details = {.image_id = "ami-1"}});
        })
        .value();
  }

  void terminate(const std::string& id) {
    EXPECT_TRUE(rig.with(
        [&](Work& work) { return work.execute(ledger::TerminateInstances{{rig.principal.account}, {id}}); }));
  }

  // Ends the oldest run, and gives its input.
  json::Value finish(Result<os::Exit> exit = os::Exit{}) {
    const FakeEffects::Run run = rig.effects.runs.at(0);
    rig.effects.runs.pop_front();
    run.done(std::move(exit));
    rig.settle();
    return json::parse(run.command.input).value();
  }

  const ledger::Instance& instance(const std::string& id) { return rig.state().get<ledger::Instance>(id); }
  Health health(const std::string& node) { return rig.state().node(node).health; }

  Rig rig{fleet(), kStart};
};

TEST_F(Drivers, AnInstanceWaitsForItsDriverAtBothEnds) {
  const std::string id = launch()[0].id;
  EXPECT_EQ(instance(id).state, InstanceState::pending);
  const json::Value document = finish();
  const json::View input(document);
  EXPECT_EQ(input["action"].text(), "provision");
  EXPECT_EQ(input["node"].text(), instance(id).node);
  EXPECT_EQ(input["image_id"].text(), "ami-1");
  EXPECT_EQ(instance(id).state, InstanceState::running);

  terminate(id);
  EXPECT_EQ(instance(id).state, InstanceState::shutting_down);
  EXPECT_GT(json::View(finish())["id"].integer(), input["id"].integer());
  EXPECT_EQ(instance(id).state, InstanceState::terminated);
}

TEST_F(Drivers, NoMoreRunAtOnceThanAllowed) {
  launch(4);
  for (const std::size_t running : {2, 2, 2, 1}) {
    EXPECT_EQ(rig.effects.runs.size(), running);
    finish();
  }
  EXPECT_TRUE(rig.effects.runs.empty());
}

TEST_F(Drivers, AnUnfinishedOrderIsRunAgainAfterACrash) {
  launch();
  const std::string input = rig.effects.runs.at(0).command.input;
  rig.restart();
  EXPECT_EQ(rig.effects.runs.at(0).command.input, input);
}

TEST_F(Drivers, ALostBatchStartsNothingAndANodeNeverHasTwoRuns) {
  launch();
  rig.disk.fault = [](std::string_view text) {
    return text == "COMMIT" ? FakeDisk::Fault::ambiguous : FakeDisk::Fault::none;
  };
  EXPECT_FALSE(rig.ask(Rig::reserve()));
  rig.disk.fault = nullptr;
  ASSERT_TRUE(rig.writer->load());
  ASSERT_EQ(rig.effects.runs.size(), 1U);
  EXPECT_TRUE(rig.effects.runs[0].stop.stop_requested());
  finish(os::Exit{.cause = os::Exit::Cause::kCancelled});
  EXPECT_FALSE(rig.effects.runs.at(0).stop.stop_requested());
  EXPECT_EQ(json::View(finish())["attempt"].integer(), 1);
}

TEST_F(Drivers, ANodeThatKeepsFailingIsTakenOutAndReplaced) {
  const ledger::Instance launched = launch()[0];
  const std::string bad = json::View(finish(os::Exit{.code = 1}))["node"].text();
  EXPECT_TRUE(rig.effects.runs.empty()) << "it backs off";
  rig.pass(Duration(1));
  EXPECT_EQ(json::View(finish(os::Exit{.code = 1, .err = "noise\nno GPU\x1b\n"}))["attempt"].integer(), 2);
  EXPECT_EQ(health(bad), Health::failed);
  EXPECT_EQ(rig.state().node(bad).reason, "The driver exited with status 1 on provision: no GPU?");
  EXPECT_NE(json::View(finish())["node"].text(), bad);
  EXPECT_EQ(instance(launched.id).state, InstanceState::running);
}

TEST_F(Drivers, Status65FailsTheLaunchAndSparesTheNode) {
  const std::string id = launch()[0].id;
  const std::string node = json::View(finish(os::Exit{.code = 65, .err = "no such image"}))["node"].text();
  EXPECT_EQ(json::View(finish())["action"].text(), "release");
  EXPECT_EQ(instance(id).state, InstanceState::terminated);
  EXPECT_NE(instance(id).reason.find("no such image"), std::string::npos);
  EXPECT_EQ(health(node), Health::healthy);
}

TEST_F(Drivers, ANodeThatCannotBeCleanedIsNeverHandedOnWhateverTheStatus) {
  const std::string id = launch()[0].id;
  const std::string node = json::View(finish())["node"].text();
  terminate(id);
  finish(os::Exit{.code = 65});
  rig.pass(Duration(1));
  finish(os::Exit{.code = 65});
  EXPECT_EQ(health(node), Health::failed);
}

TEST_F(Drivers, AMissingDriverBlamesNoNode) {
  const std::string id = launch()[0].id;
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(health(json::View(finish(fail("no such file")))["node"].text()), Health::healthy);
    rig.pass(kMinute);
  }
  finish();
  EXPECT_EQ(instance(id).state, InstanceState::running);
}

TEST_F(Drivers, ASandboxClockWaitsForThemForAMinute) {
  int answered = 0;
  const Request move{
      .run = [](Work& work) { return Reply{work.move_clock(work.clock_target() + kHour) ? 200 : 400}; },
      .done = [&](const Answer& outcome) { answered += static_cast<int>(outcome->status == 200); }};
  launch();
  ASSERT_TRUE(rig.writer->run_batch({move}));
  EXPECT_EQ(answered, 0);
  EXPECT_EQ(rig.state().now(), kStart);
  finish();
  EXPECT_EQ(answered, 1);

  launch();
  ASSERT_TRUE(rig.writer->run_batch({move}));
  rig.pass(kMinute);
  EXPECT_EQ(answered, 2);
  EXPECT_EQ(rig.state().now(), kStart + 2 * kHour);
}

TEST_F(Drivers, ARetriedMoveOfTheClockWaitsToo) {
  int answered = 0;
  const Request move{
      .retry = Retry{"token", ""},
      .run = [](Work& work) { return Reply{work.move_clock(work.clock_target() + kHour) ? 200 : 400}; },
      .done = [&](const Answer& outcome) { answered += static_cast<int>(outcome->status == 200); }};
  launch();
  ASSERT_TRUE(rig.writer->run_batch({move, move}));
  EXPECT_EQ(answered, 0);
  finish();
  EXPECT_EQ(answered, 2);
  EXPECT_EQ(rig.state().now(), kStart + kHour);
}

}  // namespace
}  // namespace berth::service
