#pragma once

#include <gtest/gtest.h>
#include <optional>

#include "base/json/json.h"
#include "fleet/file/fleet_file.h"
#include "service/fakes.h"
#include "service/writer/writer.h"

namespace berth::service {

inline const Time kStart = parse_time("2027-01-04T09:00:00Z").value();

inline Fleet four_nodes() {
  return parse_fleet(R"(
prices: {p5.48xlarge: 50}
islands:
  - {name: a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "n[1-4]"}
policy: {webhook_hosts: [hooks.example.com]}
)",
                     "fleet.yaml")
      .value();
}

// A writer on fakes, and the few requests that its tests need.
class Rig {
 public:
  explicit Rig(const Fleet& fleet = four_nodes(), std::optional<Time> sandbox_clock = {}) {
    EXPECT_TRUE(bootstrap(dependencies, {fleet}, sandbox_clock));
    restart();
    principal = writer->keyring()
                    .find(*writer->memory()->directory.keys_by_owner().begin()->second.begin())
                    .value()
                    .principal;
  }

  // Whatever was under way outside is forgotten, as after a kill.
  void restart() {
    writer.emplace(dependencies, retention);
    effects.runs.clear();
    effects.deliveries.clear();
    effects.mailings.clear();
    const Result<> loaded = writer->load();
    EXPECT_TRUE(loaded) << loaded.error().message;
  }

  const ledger::State& state() const { return writer->memory()->ledger.state(); }

  Answer ask(std::function<Reply(Work&)> run, std::optional<Retry> retry = {}) {
    std::optional<Answer> outcome;
    static_cast<void>(writer->run_batch({{.principal = principal,
                                          .id = "request",
                                          .action = "Test",
                                          .retry = std::move(retry),
                                          .run = std::move(run),
                                          .done = [&](Answer answer) { outcome = std::move(answer); }}}));
    return outcome.value();
  }

  // What a function gives, once it has run as a request.
  template <typename Function>
  auto with(Function function) {
    std::optional<decltype(function(std::declval<Work&>()))> result;
    EXPECT_TRUE(ask([&](Work& work) {
      result.emplace(function(work));
      return Reply{};
    }));
    return std::move(result).value();
  }

  // Replies with the reservation's id, or 400.
  static std::function<Reply(Work&)> reserve(int count = 1, Time end = kForever) {
    return [=](Work& work) {
      const auto id = work.execute(ledger::CreateReservation{.caller = {work.principal().account},
                                                             .zone = "us-east-1a",
                                                             .instance_type = "p5.48xlarge",
                                                             .count = count,
                                                             .end = end});
      return id ? Reply{.body = *id} : Reply{.status = 400, .body = id.error().message};
    };
  }

  std::vector<ledger::Event> events() {
    return with([](Work& work) { return work.events({}); });
  }

  // Runs batches for as long as the writer asks for them.
  void settle() {
    for (int round = 0; writer->next_due() <= clock.uptime(); ++round) {
      ASSERT_LT(round, 100) << "the writer never rests";
      ASSERT_TRUE(writer->run_batch({}));
    }
  }

  void pass(Milliseconds time) {
    clock.pass(time);
    settle();
  }

  FakeDisk disk;
  FakeClock clock{kStart};
  FakeEffects effects;
  Vault vault{std::string(32, 'k')};
  std::unique_ptr<store::Store> store = store::make_store(disk.connector());
  Dependencies dependencies{*store, vault, clock, effects};
  Retention retention;  // from the next restart
  std::optional<Writer> writer;
  Principal principal;
};

}  // namespace berth::service
