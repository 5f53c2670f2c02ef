#include <gtest/gtest.h>
#include <future>
#include <stdexcept>

#include "ledger/idle/measured_use.h"
#include "service/history/use_history.h"
#include "service/measuring/readings.h"
#include "service/real_world.h"
#include "service/rig.h"

namespace berth::service {
namespace {

using testing::IsSubstring;

const PrometheusSettings kSite{.url = "https://prometheus.example.org",
                               .query = "DCGM_FI_DEV_GPU_UTIL",
                               .node_label = "Hostname",
                               .gpu_label = "gpu",
                               .interval = kMinute};

// By the seconds since kStart.
using Scrapes = std::map<int, std::string>;

Scrapes every(int step, int first, int last, const std::string& value = "0") {
  Scrapes scrapes;
  for (int at = first; at <= last; at += step) scrapes[at] = value;
  return scrapes;
}

json::Value scraped(const Scrapes& scrapes, const json::Object& more = {}) {
  json::Object labels{{"__name__", "DCGM_FI_DEV_GPU_UTIL"}, {"Hostname", "n1"}, {"gpu", "0"}};
  for (const auto& label : more) labels[label.key()] = label.value();
  json::Array values;
  for (const auto& [at, value] : scrapes)
    values.push_back(json::Array{kStart.time_since_epoch().count() + at, value});
  return json::Object{{"metric", labels}, {"values", values}};
}

http::Response matrix_of(const json::Array& series, json::Object more = {}) {
  more["status"] = "success";
  more["data"] = json::Object{{"resultType", "matrix"}, {"result", series}};
  return {.body = json::compact(more)};
}

// The first minute of a node with one GPU, asked about two minutes after its end.
class Readings : public testing::Test {
 protected:
  UseAnswer read(const json::Array& series) const { return read_answer(question, matrix_of(series)).value(); }
  ledger::GpuReading reading(const json::Array& series) const { return read(series).readings.at("n1").at(0); }

  std::string problems(const json::Array& series) const {
    const UseAnswer answer = read(series);
    EXPECT_TRUE(answer.readings.empty());
    EXPECT_NE(answer.coverage.error, "");
    std::string text;
    for (const auto& [problem, names] : answer.coverage.problems)
      text += problem + ": " + names.first[0] + "\n";
    return text;
  }

  std::string failure(const http::Completion& outcome) const {
    return read_answer(question, outcome).error().message;
  }

  UseQuestion question{kSite, {{{"n1"}, 1}}, {kStart, kStart + kMinute}, kStart + 3 * kMinute};
  Scrapes quiet = every(15, -125, 175);
};

TEST_F(Readings, OneSampleOfTheLeastWorkIsWork) {
  EXPECT_FALSE(reading({scraped(quiet)}).worked);
  for (const int at : {10, 55, 175}) {
    Scrapes burst = quiet;
    burst.at(at) = "0.000001";
    const ledger::GpuReading seen =
        reading({scraped(quiet), scraped(burst, {{"__name__", "DCGM_FI_PROF_GR_ENGINE_ACTIVE"}})});
    EXPECT_TRUE(seen.worked) << at;
    EXPECT_EQ(seen.busy_percent, 0);
  }
}

TEST_F(Readings, TheAverageIsOfTheSpanAlone) {
  quiet.at(-20) = quiet.at(10) = quiet.at(160) = "100";
  EXPECT_EQ(reading({scraped(quiet)}).busy_percent, 20);
}

TEST_F(Readings, SamplesMustCoverAllOfTheTime) {
  for (const int at : {-5, 10, 55, 130}) {
    Scrapes gap = quiet;
    gap.erase(at);
    EXPECT_EQ(problems({scraped(gap)}), "a scrape was missed: n1\n") << at;
  }
  EXPECT_PRED_FORMAT2(IsSubstring, "only just begun", problems({scraped(every(15, 10, 175))}));
  EXPECT_PRED_FORMAT2(IsSubstring, "have stopped", problems({scraped(every(15, -125, 130))}));
  EXPECT_PRED_FORMAT2(IsSubstring, "have stopped", problems({scraped({{-5, "0"}})}));
  EXPECT_PRED_FORMAT2(IsSubstring, "further apart", problems({scraped(every(120, -70, 170))}));
  EXPECT_FALSE(reading({scraped(every(60, -119, 121))}).worked);
}

TEST_F(Readings, WhatIsNoPercentageIsNotIdle) {
  for (const char* value : {"NaN", "+Inf", "-1", "9223372036854775794", "", "0x"}) {
    quiet.at(25) = value;
    EXPECT_PRED_FORMAT2(IsSubstring, "no percentage", problems({scraped(quiet)})) << value;
  }
}

TEST_F(Readings, TwoSeriesForOneGpuAreNotBelieved) {
  for (const int offset : {0, 1, 7, 14}) {
    EXPECT_PRED_FORMAT2(
        IsSubstring, "two series",
        problems({scraped(quiet), scraped(every(15, offset - 125, 180), {{"job", "another"}})}));
  }
}

TEST_F(Readings, AGpuIsFollowedFromPodToPod) {
  const json::Object exporter{{"namespace", "gpu-operator"}, {"pod", "exporter"}};
  json::Object trainer = exporter;
  trainer["exported_namespace"] = "lab";
  trainer["exported_pod"] = "train";
  EXPECT_EQ(reading({scraped(every(15, -125, -20), exporter), scraped(every(15, -5, 175), trainer)}).pod,
            "lab/train");
  EXPECT_EQ(reading({scraped(quiet, {{"namespace", "lab"}, {"pod", "train"}})}).pod, "lab/train");

  quiet.erase(25);
  const ledger::GpuReading visited = reading({scraped(quiet, exporter), scraped({{25, "50"}}, trainer)});
  EXPECT_TRUE(visited.worked);
  EXPECT_EQ(visited.pod, "");
}

TEST_F(Readings, MigInstancesCountOnlyByTheirOwnMetric) {
  EXPECT_PRED_FORMAT2(IsSubstring, "MIG instances", problems({scraped(quiet, {{"GPU_I_ID", "1"}})}));
  const auto instance = [](const char* id, const Scrapes& scrapes) {
    return scraped(scrapes, {{"__name__", "DCGM_FI_PROF_GR_ENGINE_ACTIVE"}, {"GPU_I_ID", id}});
  };
  EXPECT_EQ(reading({instance("1", quiet), instance("2", every(15, -125, 175, "0.8"))}).busy_percent, 40);
  EXPECT_PRED_FORMAT2(IsSubstring, "have stopped",
                      problems({instance("1", quiet), instance("2", every(15, -125, 25))}));
}

TEST_F(Readings, NamesAreNeverGuessed) {
  const json::Array qualified{scraped(quiet, {{"Hostname", "n1.example.org"}})};
  EXPECT_EQ(problems(qualified), "a Hostname that is no node's name: n1.example.org\nno series: n1\n");
  EXPECT_PRED_FORMAT2(IsSubstring, "no label Hostname: n1:9400",
                      problems({scraped(quiet, {{"Hostname", ""}, {"instance", "n1:9400"}})}));
  for (const char* gpu : {"1", "-1", "", "nvidia0"}) {
    EXPECT_PRED_FORMAT2(IsSubstring, "names none of the node's GPUs",
                        problems({scraped(quiet), scraped(quiet, {{"gpu", gpu}})}));
  }
  question.settings.domain = "example.org";
  EXPECT_EQ(read(qualified).coverage.measured_gpus, 1);
  question.fleet[0].gpus = 2;
  EXPECT_PRED_FORMAT2(IsSubstring, "some of the node's GPUs", problems(qualified));
}

TEST_F(Readings, OnlyAWholeAnswerIsUsed) {
  EXPECT_PRED_FORMAT2(IsSubstring, "may be partial: 'a store is down'",
                      failure(matrix_of({scraped(quiet)}, {{"warnings", json::Array{"a store is down"}}})));
  EXPECT_PRED_FORMAT2(IsSubstring, "'parse error'",
                      failure(http::Response{400, {}, R"({"status": "error", "error": "parse error"})"}));
  EXPECT_PRED_FORMAT2(IsSubstring, "status 503", failure(http::Response{503, {}, "Service Unavailable"}));
  for (const char* body : {"", "<html>", "[]", R"({"status": "success", "data": {"resultType": "vector"}})"})
    EXPECT_PRED_FORMAT2(IsSubstring, "check the URL", failure(http::Response{200, {}, body}));
  EXPECT_EQ(read({}).coverage.error, "the query finds no recent samples");
}

Fleet fleet_that_reclaims() {
  Fleet fleet = four_nodes();
  fleet.policy.reclaim_idle_after = 20 * kMinute;
  return fleet;
}

class Polling : public testing::Test {
 protected:
  explicit Polling(std::optional<Time> sandbox_clock = {}) : rig(fleet_that_reclaims(), sandbox_clock) {}

  ledger::Decision<> set(const PrometheusSettings& settings = kSite) {
    return rig.with([&](Work& work) { return set_prometheus(work, settings); });
  }

  std::string launch() {
    const ledger::RunInstances command{.caller = {rig.principal.account, "us-east-1"},
                                       .instance_type = "p5.48xlarge"};
    EXPECT_TRUE(rig.with([&](Work& work) { return work.execute(command); }));
    return rig.state().holdings(rig.principal.account).instances.rbegin()->second->id;
  }

  // As from a Prometheus that has scraped every GPU for ten minutes, and found it idle.
  http::Response all_idle(Duration ahead = {}) const {
    const auto now = static_cast<int>((rig.clock.now() + ahead - kStart).count());
    json::Array series;
    for (const char* node : {"n1", "n2", "n3", "n4"}) {
      for (int gpu = 0; gpu < 8; ++gpu)
        series.push_back(
            scraped(every(60, now - 600, now), {{"Hostname", node}, {"gpu", std::to_string(gpu)}}));
    }
    return matrix_of(series);
  }

  void answer(const http::Completion& outcome) {
    ASSERT_EQ(rig.effects.deliveries.size(), 1U);
    std::exchange(rig.effects.deliveries, {}).front().done(outcome);
    rig.settle();
  }

  // A question is under way before and after each.
  void idle_for(int minutes, Duration ahead = {}) {
    for (int minute = 0; minute < minutes; ++minute) {
      answer(all_idle(ahead));
      rig.pass(kMinute);
    }
  }

  void down_for(int minutes) {
    for (int minute = 0; minute < minutes; ++minute) {
      answer(http::Response{.status = 503});
      rig.pass(kMinute);
    }
  }

  const ledger::Activity& activity(const std::string& id) const {
    return rig.state().get<ledger::Instance>(id).activity;
  }
  const Measuring& status() const { return rig.writer->memory()->measuring; }

  Rig rig;
};

TEST_F(Polling, IdlenessCountsFromWhenItWasSetAndIsActedOnOnceTheSamplesAreIn) {
  const std::string id = launch();
  rig.pass(kHour);
  ASSERT_TRUE(set());
  idle_for(24);
  EXPECT_EQ(activity(id).idle_since, kStart + kHour);
  EXPECT_EQ(activity(id).reclaim_at(), kStart + kHour + 22 * kMinute);
  EXPECT_FALSE(activity(id).reclaimed);
  idle_for(1);
  EXPECT_TRUE(activity(id).reclaimed);
  EXPECT_NE(rig.state().get<ledger::Instance>(id).state, ledger::InstanceState::running);
}

TEST_F(Polling, AShortFailureIsMadeUpForAndALongOneIsNot) {
  const std::string id = launch();
  ASSERT_TRUE(set());
  idle_for(5);
  down_for(3);
  EXPECT_EQ(rig.writer->statistics().prometheus_failing, 1U);
  EXPECT_EQ(rig.writer->statistics().gpus_unmeasured, 32U);
  idle_for(7);
  EXPECT_EQ(rig.writer->statistics().prometheus_failing, 0U);
  EXPECT_EQ(activity(id).idle_since, kStart);
  EXPECT_NE(activity(id).warned_at, kForever);
  down_for(30);
  idle_for(1);
  EXPECT_EQ(activity(id).idle_since, kStart + 42 * kMinute);
  EXPECT_EQ(activity(id).warned_at, kForever);
}

TEST_F(Polling, ARestartBeginsIdlenessAgainAndCountsNothingTwice) {
  const std::string id = launch();
  ASSERT_TRUE(set());
  idle_for(15);
  rig.restart();
  idle_for(5);
  EXPECT_EQ(activity(id).idle_since, kStart + 15 * kMinute);
  const auto days = rig.with([](Work& work) { return pool_use(work, kStart); });
  ASSERT_EQ(days.size(), 1U);
  constexpr std::int64_t kMeasured = std::int64_t{12 + 2} * 60 * 8;
  EXPECT_EQ(days[0].gpu_seconds, (ledger::MeasuredSeconds{.measured = kMeasured, .idle = kMeasured}));
}

TEST_F(Polling, EachDayHasItsOwnSeconds) {
  launch();
  rig.pass(15 * kHour - Duration(90));
  ASSERT_TRUE(set());
  idle_for(7);
  const auto days = rig.with([](Work& work) { return pool_use(work, kStart); });
  ASSERT_EQ(days.size(), 2U);
  EXPECT_EQ(days[0].gpu_seconds.measured, 90 * 8);
  EXPECT_EQ(days[1].gpu_seconds.measured, 150 * 8);
  EXPECT_EQ(days[1].day, kStart + 15 * kHour);
}

TEST_F(Polling, AClockThatIsWrongEitherWayMeasuresNothing) {
  const std::string id = launch();
  ASSERT_TRUE(set());
  idle_for(5, kMinute);
  EXPECT_PRED_FORMAT2(IsSubstring, "ahead", status().coverage.error);
  idle_for(5, -3 * kMinute);
  EXPECT_PRED_FORMAT2(IsSubstring, "behind", status().coverage.problems.begin()->first);
  EXPECT_EQ(activity(id).measured_at, kForever);
}

TEST_F(Polling, AnAnswerToEarlierSettingsIsDropped) {
  ASSERT_TRUE(set());
  ASSERT_TRUE(set());
  answer(all_idle());
  EXPECT_EQ(status().asked_at, kForever);
  ASSERT_TRUE(rig.ask([](Work& work) {
    forget_prometheus(work);
    return Reply{};
  }));
  answer(all_idle());
  rig.pass(kHour);
  rig.restart();
  EXPECT_TRUE(rig.effects.deliveries.empty());
}

TEST_F(Polling, AWriterThatHasStoodDownAsksNoMore) {
  ASSERT_TRUE(set());
  rig.writer->unload();
  answer(all_idle());
  rig.pass(kHour);
  EXPECT_TRUE(rig.effects.deliveries.empty());
}

TEST_F(Polling, ManyRecordsAreJudgedInTurns) {
  Fleet fleet = fleet_that_reclaims();
  for (int node = 5; node <= 250; ++node) fleet.islands[0].nodes.push_back(fmt::format("n{}", node));
  ASSERT_TRUE(rig.with([&](Work& work) { return work.change_fleet(fleet); }));
  for (int made = 0; made < 250; ++made) ASSERT_EQ(rig.ask(Rig::reserve())->status, 200);
  ASSERT_TRUE(set());
  idle_for(3);
  std::exchange(rig.effects.deliveries, {}).front().done(all_idle());
  for (const int judged : {100, 200, 250}) {
    ASSERT_TRUE(rig.writer->run_batch({}));
    const auto is_judged = [](const auto& entry) { return entry.second.activity.measured_at != kForever; };
    EXPECT_EQ(std::ranges::count_if(rig.state().all<ledger::Reservation>(), is_judged), judged);
  }
}

TEST_F(Polling, TheQueryMustSelectRawSeries) {
  PrometheusSettings settings = kSite;
  for (const char* query : {"", "avg(up)", "up[5m]", "up * 100", "up{} offset 1h", "up{a='b'} or up{}",
                            "up{}[5m:1s] #}", "up{a=\"}", "up{ # }"}) {
    settings.query = query;
    EXPECT_FALSE(set(settings)) << query;
  }
  for (const char* query : {"gpu:busy_ratio", R"( up {a="}#\"", b=~`\`} )", R"({__name__=~"a|b"})"}) {
    settings.query = query;
    EXPECT_TRUE(set(settings)) << query;
  }
}

TEST_F(Polling, ASecretGoesOnlyOverTls) {
  PrometheusSettings settings = kSite;
  settings.token = "secret";
  ASSERT_TRUE(set(settings));
  EXPECT_EQ(http::find_header(rig.effects.deliveries.at(0).request.headers, "Authorization"),
            "Bearer secret");
  settings.url = "http://prometheus.example.org";
  EXPECT_PRED_FORMAT2(IsSubstring, "without TLS", set(settings).error().message);
}

class SandboxPolling : public Polling {
 protected:
  SandboxPolling() : Polling(kStart) {}
};

TEST_F(SandboxPolling, AnswersAreShownAndUsedForNothing) {
  const std::string id = launch();
  ASSERT_TRUE(rig.with([](Work& work) { return work.move_clock(kStart + 10 * kMinute); }));
  ASSERT_TRUE(set());
  idle_for(10);
  EXPECT_EQ(status().coverage.measured_gpus, 32);
  EXPECT_EQ(activity(id).measured_at, kForever);
}

TEST(Fetching, AnExceptionWhileReadingTheAnswerBecomesAFailure) {
  std::promise<std::function<void()>> deferred;
  std::future<std::function<void()>> task = deferred.get_future();
  RealEffects effects([&](std::function<void()> it) { deferred.set_value(std::move(it)); });
  bool thrown = false;
  std::string failure;
  effects.fetch({.url = "no URL"}, "", [&](const http::Completion& outcome) -> std::function<void()> {
    if (!std::exchange(thrown, true)) throw std::length_error("too long");
    return [&, message = outcome.error().message] { failure = message; };
  });
  task.get()();
  EXPECT_EQ(failure, "its answer could not be read: too long");
}

}  // namespace
}  // namespace berth::service
