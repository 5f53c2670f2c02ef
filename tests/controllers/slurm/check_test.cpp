#include "controllers/slurm/install/check.h"

#include <gmock/gmock.h>

namespace berth::slurm {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

auto found(const std::string& level_and_subject, const std::string& words) {
  return AllOf(StartsWith(level_and_subject + ": "), HasSubstr(words));
}

// Four nodes in one partition, with nothing wrong.
class SlurmCheck : public testing::Test {
 protected:
  SlurmCheck() {
    const Names all{"n1", "n2", "n3", "n4"};
    config_ = {.version = "22.05.8", .time = now_, .kill_wait = 30 * kSecond, .return_to_service = 2};
    partitions_ = {{.name = "gpu", .nodes = all, .max_time = kDay}};
    survey_.ledger = {.grants = {{"user:ada", "1"}},
                      .islands = {{"lab", "h100.8x", "H100", 8}},
                      .scheduler = api::Scheduler::slurm,
                      .turnaround = 5 * kMinute};
    for (const std::string& name : all) {
      survey_.ledger.island_index[name] = 0;
      nodes_.push_back({.name = name, .state = "IDLE", .gres = "gpu:nvidia_h100_80gb:8(S:0,1)"});
    }
    survey_.fleet = FleetFacts{{{.name = "lab", .nodes = 4, .node_gpus = 8}}, false, 56 * kDay};
    survey_.may_reserve = true;
  }

  // Without the notes.
  std::vector<std::string> problems() const {
    std::vector<std::string> lines;
    for (const Finding& it : check_cluster(survey_, scope_)) {
      if (it.level == Finding::Level::note) continue;
      const char* level = it.level == Finding::Level::blocker ? "blocker" : "warning";
      lines.push_back(fmt::format("{} {}: {}", level, it.subject, it.message));
    }
    return lines;
  }

  void run(JobId id, Names nodes, Duration limit) {
    jobs_.push_back({.id = id,
                     .state = Job::State::running,
                     .nodes = std::move(nodes),
                     .start = now_,
                     .end = now_ + limit,
                     .limit = limit});
  }

  void sell(int count, Duration from_now) {
    island().holds.push_back({.kind = api::HoldKind::blocks,
                              .count = count,
                              .start = now_ + from_now,
                              .end = now_ + from_now + kDay});
  }

  api::Island& island() { return survey_.fleet->islands.front(); }

  const Time now_ = parse_time("2027-03-01").value();
  Scope scope_{.cluster = "hpc", .islands = {"lab"}};
  Survey survey_;
  Config& config_ = survey_.cluster.config;
  std::vector<Partition>& partitions_ = survey_.cluster.partitions;
  std::vector<Node>& nodes_ = survey_.cluster.nodes;
  std::vector<Job>& jobs_ = survey_.cluster.jobs;
};

TEST_F(SlurmCheck, ASoundBusyClusterHasOnlyNotes) {
  run(1, {"n1", "n2"}, kDay);
  EXPECT_THAT(problems(), ElementsAre());
  EXPECT_EQ(check_cluster(survey_, scope_).at(1).message, "a lease of 1d: bookable from about 1d15m ahead");
}

TEST_F(SlurmCheck, UnlimitedTimeNeedsALeaseAndThenADefault) {
  partitions_[0].max_time = kUnlimited;
  EXPECT_THAT(problems(), ElementsAre(found("blocker partition gpu", "MaxTime is unlimited")));
  scope_.leases = {{{}, kHour}};
  EXPECT_THAT(problems(), ElementsAre(found("blocker partition gpu", "set DefaultTime to 1h or less"),
                                      found("warning partition gpu", "more than 1h would be accepted")));
  partitions_[0].default_time = kHour;
  EXPECT_THAT(problems(), ElementsAre(StartsWith("warning")));
}

TEST_F(SlurmCheck, ShortLeasesOnSomeNodesStrandNoJob) {
  scope_.leases = {{{"n1", "n2"}, {}}};
  jobs_.push_back({.id = 1, .partitions = {"gpu"}, .limit = kDay});
  EXPECT_THAT(problems(), ElementsAre());
}

TEST_F(SlurmCheck, ALeaseMustEndWithinTheHorizon) {
  partitions_[0].max_time = 60 * kDay;
  EXPECT_THAT(problems(), ElementsAre(found("blocker nodes n[1-4]", "booking_horizon of 56d")));
}

TEST_F(SlurmCheck, OnlyAQosThatCanOutlastTheLeaseIsNamed) {
  survey_.qos = {{"normal", false}, {"long", true, 7 * kDay}, {"short", true, kHour}, {"denied", true}};
  partitions_[0].denied_qos = {"denied"};
  EXPECT_THAT(problems(), ElementsAre(found("warning partition gpu", "the QOS long overrides")));
}

TEST_F(SlurmCheck, PendingJobsThatFitNoLeaseAreNamed) {
  partitions_.push_back({.name = "cpu", .nodes = {"c1"}});
  jobs_ = {{.id = 1, .partitions = {"gpu"}, .limit = 2 * kDay},
           {.id = 2, .partitions = {"gpu", "cpu"}, .limit = 2 * kDay},
           {.id = 3, .partitions = {"gpu"}, .limit = 2 * kDay, .least_time = kHour},
           {.id = 4, .partitions = {"gpu"}, .reservations = {"course"}, .limit = 2 * kDay}};
  EXPECT_THAT(problems(), ElementsAre(found("warning job 1", "fits no lease")));
}

TEST_F(SlurmCheck, LongJobsBlockOnlyWhatIsSoldAndHasNoOtherNodes) {
  run(1, {"n1"}, 365 * kDay);
  run(2, {"n2"}, 3 * kDay);
  run(3, {"n2"}, kHour);
  sell(2, kDay);
  sell(3, 3 * kDay + 5 * kMinute);
  const auto endless = found("warning job 1", "no limit");
  const auto beyond = found("warning job 2", "until 2027-03-04T00:00:00Z");
  EXPECT_THAT(problems(), ElementsAre(endless, beyond));
  island().holds.back().start -= kSecond;
  EXPECT_THAT(problems(), ElementsAre(found("blocker island lab",
                                            "at 2027-03-04T00:04:59Z, what is sold would lack 1 node"),
                                      endless, beyond));
}

TEST_F(SlurmCheck, SlicesShareNodesAndLeasesAreNotSold) {
  run(1, {"n1", "n2", "n3"}, kHour);
  island().holds = {{.kind = api::HoldKind::leases, .count = 4, .start = now_},
                    {.count = 4, .start = now_, .gpus = 2}};
  EXPECT_THAT(problems(), ElementsAre());
  island().holds.back().count = 5;
  EXPECT_THAT(problems(), ElementsAre(found("blocker island lab", "n[1-3]")));
}

TEST_F(SlurmCheck, TheSitesReservationsAreNamedAndOursAreNot) {
  survey_.cluster.reservations = {{"course", now_ + 9 * kDay, now_ + 10 * kDay, {"c1", "n1"}},
                                  {"elsewhere", now_, kForever, {"c1"}},
                                  {"berth-hpc-cr-0123456789abcdef0", now_, kForever, {"n2"}}};
  const auto course = found("warning reservation course", "it has n1 from 2027-03-10");
  EXPECT_THAT(problems(), ElementsAre(testing::AllOf(course, HasSubstr("Flags+=OVERLAP"))));
  survey_.cluster.reservations[0].flags = {"OVERLAP"};
  EXPECT_THAT(problems(), ElementsAre(testing::EndsWith("maintenance schedule`")));
  sell(4, 9 * kDay);
  EXPECT_THAT(problems(), ElementsAre(StartsWith("blocker island lab"), course));
}

TEST_F(SlurmCheck, WhatLetsAJobOutlastItsLimitIsFound) {
  config_.over_time_limit = config_.reservation_overrun = 4 * kMinute;
  EXPECT_THAT(problems(), ElementsAre());
  partitions_[0].over_time_limit = 5 * kMinute;
  partitions_[0].preempt_modes = {"SUSPEND"};
  config_.reservation_overrun = kUnlimited;
  config_.preempt_modes = {"GANG"};
  config_.kill_wait = 5 * kMinute;
  EXPECT_THAT(problems(), ElementsAre(found("blocker partition gpu", "OverTimeLimit (5m)"),
                                      found("blocker partition gpu", "suspends jobs"),
                                      found("blocker cluster", "ResvOverRun (unlimited)"),
                                      found("blocker cluster", "GANG"),
                                      found("warning cluster", "may take 5m30s to end a job")));
}

TEST_F(SlurmCheck, GrantsMustBeKnownAndEnforced) {
  survey_.ledger.grants = {{"account:ml", "1"}, {"user:adda", "2"}};
  survey_.unknown_grants = {"user:adda"};
  const auto unknown = found("blocker grant user:adda", "does not know");
  EXPECT_THAT(problems(),
              ElementsAre(found("blocker grant account:ml", "AccountingStorageEnforce"), unknown));
  config_.has_accounting = true;
  config_.enforced = {"associations"};
  EXPECT_THAT(problems(), ElementsAre(unknown));
}

TEST_F(SlurmCheck, NodesAreComparedWithTheFleet) {
  nodes_[0].gres = "gpu:h100:4";
  nodes_[1].gres = "gpu:a100:8";
  nodes_[2].flags = {"DRAIN"};
  nodes_.pop_back();
  partitions_[0].nodes.erase("n4");
  EXPECT_THAT(problems(), ElementsAre(found("blocker node n1", "counts 4 GPUs, and the fleet sells 8"),
                                      found("warning node n2", "'a100'"), found("warning node n3", "drained"),
                                      found("warning node n4", "not shown by Slurm")));
}

TEST_F(SlurmCheck, TheSetupIsChecked) {
  config_.version = "21.08.5";
  config_.return_to_service = 0;
  config_.scheduling_period = kMinute;
  survey_.clock_faults = {"the clock of slurmctld is behind"};
  survey_.user = "ada";
  survey_.may_reserve = false;
  survey_.ledger.scheduler = api::Scheduler::kubernetes;
  survey_.fleet->has_driver = true;
  island().spares = 1;
  partitions_[0].open_to_all = false;
  EXPECT_THAT(
      problems(),
      ElementsAre(found("blocker cluster", "Kubernetes"), found("blocker cluster", "22.05"),
                  found("blocker cluster", "clock"), found("blocker user ada", "may make reservations"),
                  found("warning cluster", "sched_interval"), found("warning island lab", "open to all"),
                  found("warning cluster", "ReturnToService=0"), found("warning island lab", "1 spare")));
}

TEST_F(SlurmCheck, WhatCouldNotBeAskedIsSaid) {
  survey_.fleet = fail("denied");
  EXPECT_THAT(problems(), ElementsAre(found("warning cluster", "were not checked")));
}

TEST_F(SlurmCheck, NodesThatAreFencedAreToldFromThoseThatWouldBe) {
  survey_.cluster.reservations = {
      {.name = "berth-hpc-fence-1798798532-9f86d081", .nodes = {"n1", "n2", "n3"}}};
  std::vector<std::string> said;
  for (const Finding& it : check_cluster(survey_, scope_)) {
    if (it.subject == "island lab") said.push_back(it.message);
  }
  EXPECT_THAT(said, ElementsAre("3 nodes already fenced", "1 node would be fenced"));
}

}  // namespace
}  // namespace berth::slurm
