// Fences, reports, the queue's jobs and nodes' health.

#include "controllers/slurm/plan_fixture.h"

namespace berth::slurm {
namespace {

TEST_F(SlurmPlan, AdoptionReportsOnlyOnceTheFenceIsSaved) {
  ledger.members.clear();
  run({"n1", "n2"}, 2 * kHour);
  run({"n3"}, kUnlimited);
  EXPECT_FALSE(decide().report);
  EXPECT_THAT(settle(), ElementsAre("fence n[1-4] from now"));
  EXPECT_FALSE(last.report);

  EXPECT_THAT(after(kMayForget), IsEmpty());
  EXPECT_EQ(reported("n2").busy_until, kStart + 2 * kHour);
  EXPECT_GT(reported("n3").busy_until, kStart + 365 * kDay);
  EXPECT_EQ(reported("n4").busy_until, std::nullopt);
  EXPECT_EQ(reported("n4").fenced_from, Time{});
  EXPECT_EQ(reported("n4").lease_until, kStart + 70 * kMinute);
}

TEST_F(SlurmPlan, FencesAreGroupedAndOnlyARunningLeaseOpensOne) {
  for (const char* name : {"n1", "n2", "n3", "n4"}) lease(name, kStart + kHour);
  ledger.members["n3"].running = false;
  ledger.members["n4"].maintenance = true;
  EXPECT_THAT(settle(), ElementsAre("fence n[3-4] from now", "fence n[1-2] from 2027-01-15T09:00:00Z"));
  EXPECT_THAT(after(kHour), ElementsAre("fence n[1-4] from now"));
  EXPECT_EQ(slurm.state.reservations.size(), 1U);
}

TEST_F(SlurmPlan, AFenceThatSlurmGrantsInPartLosesNoNodeAndDoesNotPileUp) {
  settle();
  lease("n1", kStart + kHour);
  for (int round = 0; round < 10; ++round) {
    slurm.pass(kSecond);
    decide();
    for (SlurmStep step : last.writes) {
      step.wanted.nodes.erase("n4");
      slurm.take(step);
    }
    EXPECT_LE(slurm.open_until("n4"), slurm.now);
    EXPECT_FALSE(last.report);
  }
  EXPECT_LE(slurm.state.reservations.size(), 4U);
}

TEST_F(SlurmPlan, AnAlteredFenceIsReplaced) {
  const std::vector<std::function<void(Reservation&)>> alterations{
      [](Reservation& it) { it.nodes.erase("n2"); }, [](Reservation& it) { it.users.insert("cy"); },
      [](Reservation& it) { it.end = kStart + kDay; }, [](Reservation& it) { it.start = kStart + kDay; },
      [](Reservation& it) { it.flags.insert("PURGE_COMP=00:05:00"); }};
  for (const auto& alter : alterations) {
    after(kSecond);
    alter(slurm.state.reservations.at(0));
    EXPECT_THAT(settle(), ElementsAre("fence n[1-4] from now"));
    EXPECT_EQ(slurm.state.reservations.size(), 1U);
  }
}

TEST_F(SlurmPlan, AFenceThatCameDownIsReportedOnlyWhenItCannotGoBack) {
  lease("n1", kStart + kHour);
  after(kMinute);
  lease("n1", kStart + 20 * kMinute);
  after(kMayForget - kSecond);
  EXPECT_EQ(reported("n1").fenced_from, kStart + kHour);
  after(kSecond);
  EXPECT_EQ(reported("n1").fenced_from, kStart + 20 * kMinute);
}

TEST_F(SlurmPlan, OnlyAJobBeyondItsLeaseIsNews) {
  lease("n1", kStart + kHour);
  after(kMinute);
  const std::string quiet = last.report_gist;
  run({"n1"}, 30 * kMinute);
  after(kMinute);
  EXPECT_EQ(last.report_gist, quiet);
  EXPECT_EQ(reported("n1").busy_until, kStart + 31 * kMinute);
  run({"n1"}, 2 * kHour);
  EXPECT_NE(decide().report_gist, quiet);
}

TEST_F(SlurmPlan, ASuspendedJobAndTheSitesReservationsKeepANodeBusy) {
  for (const char* name : {"n1", "n2", "n3", "n4"}) lease(name, kStart + kHour);
  Job& suspended = slurm.job(run({"n1"}, 30 * kMinute));
  suspended.state = Job::State::suspended;
  suspended.time_used = 10 * kMinute;
  slurm.state.reservations = {{"course", kStart + 30 * kMinute, kStart + kDay, {"n2"}},
                              {"later", kStart + 2 * kHour, kStart + kDay, {"n3"}}};
  after(20 * kMinute);
  EXPECT_EQ(reported("n1").busy_until, kStart + 40 * kMinute);
  EXPECT_EQ(reported("n2").busy_until, kStart + kDay);
  EXPECT_EQ(reported("n3").busy_until, std::nullopt);
}

TEST_F(SlurmPlan, AJobAcrossTheFenceStaysUntilTheLedgerNeedsItsNode) {
  api::Lease& terms = lease("n1", kStart + kHour);
  run({"n1"}, kDay);
  slurm.job(run({"n1"}, kDay)).requeueable = false;
  run({"n2"}, kDay);
  EXPECT_THAT(after(kMinute), IsEmpty());
  terms.clear_at = kStart + kDay + kTurnaround;
  EXPECT_THAT(after(59 * kMinute - kSecond), IsEmpty());
  EXPECT_THAT(after(kSecond), ElementsAre("fence n[1-4] from now", "requeue job 1: n1 is needed",
                                          "cancel job 2: n1 is needed"));
}

TEST_F(SlurmPlan, ADrainSparesAdoptedJobsAndTheSitesAndWaitsForThem) {
  slurm.state.reservations = {{"course", kStart, kStart + kDay, {"n2"}}};
  run({"n1"}, kHour);
  run({"n2"}, kHour, "course");
  run({"n3"}, kHour);
  ledger.members["n1"].known_since = kStart;
  for (const char* name : {"n1", "n2", "n3"}) ledger.members[name].drain_order = 7;
  EXPECT_THAT(settle(), ElementsAre("fence n[1-4] from now", "requeue job 3: n3 is needed"));
  EXPECT_THAT(notices(), ElementsAre("hand back n3"));
  EXPECT_THAT(last.warnings,
              ElementsAre(HasSubstr("began before Berth"), HasSubstr("site's own reservation")));
  after(kHour);
  EXPECT_EQ(notices().size(), 3U);
}

TEST_F(SlurmPlan, AJobCannotShelterInASitesReservationThatIsElsewhereOrLater) {
  slurm.state.reservations = {{"elsewhere", kStart, kStart + kDay, {"n4"}},
                              {"later", kStart + kHour, kStart + kDay, {"n2"}}};
  run({"n1"}, kDay, "elsewhere");
  run({"n2"}, kDay, "later");
  for (const char* name : {"n1", "n2"}) ledger.members[name].drain_order = 7;
  EXPECT_THAT(settle(), ElementsAre("fence n[1-4] from now", "requeue job 1: n1 is needed",
                                    "requeue job 2: n2 is needed"));
}

TEST_F(SlurmPlan, ARequeuedJobOnItsWayOutIsNotBusyUntilItsNextRunEnds) {
  after(kMinute + kSecond);
  Job& job = slurm.job(run({"n1"}, kDay));
  job.state = Job::State::completing;
  const std::string first = decide().report_gist;
  EXPECT_LE(reported("n1").busy_until.value(), slurm.now);
  after(kSecond);
  EXPECT_EQ(last.report_gist, first) << "one that is stuck must not cost a report every round";
  after(20 * kSecond);
  EXPECT_NE(last.report_gist, first);
}

TEST_F(SlurmPlan, HiddenNodesAreNamedAndIfAllAreNothingIsDone) {
  after(kMinute);
  slurm.state.nodes.pop_back();
  settle();
  EXPECT_THAT(last.warnings, ElementsAre(HasSubstr("Berth sells n4")));
  slurm.state.nodes.clear();
  ledger.members["n1"].drain_order = 7;
  EXPECT_THAT(decide().writes, IsEmpty());
  EXPECT_THAT(notices(), IsEmpty());
  EXPECT_FALSE(last.report);
}

TEST_F(SlurmPlan, ANodeOutOfScopeKeepsItsFenceUntilTheLedgerLetsItGo) {
  after(kMinute);
  ledger.islands.push_back({"annex"});
  ledger.island_index["n4"] = 1;
  EXPECT_THAT(settle(), IsEmpty());
  EXPECT_EQ(last.report.value().nodes.size(), 3U);
  ledger.members.erase("n4");
  EXPECT_THAT(settle(), ElementsAre("fence n[1-3] from now"));
  EXPECT_EQ(slurm.open_until("n4"), kForever);
}

TEST_F(SlurmPlan, WithTheServerAwayDriftIsRepairedAndNothingElse) {
  lease("n1", kStart + kHour);
  book({"n2"}, {kStart + kHour, kStart + kDay});
  after(kMinute);
  stale = true;
  run({"n3"}, kHour);
  ledger.members["n3"].drain_order = 7;
  slurm.state.reservations.clear();
  EXPECT_EQ(settle().size(), 3U);
  EXPECT_EQ(slurm.job(1).state, Job::State::running);
  EXPECT_FALSE(last.report);
  EXPECT_THAT(notices(), IsEmpty());
}

TEST_F(SlurmPlan, ACopyThatLostTheServerYieldsToOneThatHasIt) {
  settle();
  SlurmWorld other = *this;
  other.lease("n1", kStart + kHour);
  other.slurm.pass(kMinute);
  other.settle();
  slurm = other.slurm;
  stale = true;
  EXPECT_THAT(settle(), IsEmpty());
}

TEST_F(SlurmPlan, ADownNodeFailsAfterItsGraceAndComesBackOnceEmpty) {
  node("n1") = {.name = "n1", .state = "DOWN", .reason = "fan"};
  node("n2").flags = {"POWERED_DOWN", "NOT_RESPONDING"};
  after(kNodeGrace - kSecond);
  EXPECT_THAT(notices(), IsEmpty());
  after(kSecond);
  EXPECT_THAT(notices(), ElementsAre("report n1 dead: Slurm has it as DOWN: 'fan'"));

  ledger.members["n1"].failed = ledger.members["n1"].failed_by_cluster = true;
  node("n1").state = "IDLE";
  run({"n1"}, kHour);
  EXPECT_THAT(after(kNodeGrace), IsEmpty());
  EXPECT_THAT(notices(), IsEmpty());
  after(kHour);
  EXPECT_THAT(notices(), ElementsAre("report that n1 is back"));
}

TEST_F(SlurmPlan, ADrainedNodeWaitsForABookingsJobsButNotForTheQueues) {
  lease("n1", kStart + kDay);
  book({"n2"}, {kStart, kStart + kDay});
  settle();
  run({"n1"}, kHour);
  run({"n2"}, kHour, kBookingName);
  node("n1").flags = node("n2").flags = {"DRAIN"};
  after(kNodeGrace);
  EXPECT_THAT(notices(), ElementsAre("report n1 out of service: Slurm has it as DRAIN"));
  ledger.members["n1"] = {.failed = true, .failed_by_cluster = true, .known_since = kStart - kDay};
  EXPECT_THAT(settle(), ElementsAre("fence n[1-4] from now"));
  after(kHour);
  EXPECT_THAT(notices(), ElementsAre("report n2 out of service: Slurm has it as DRAIN"));
}

TEST_F(SlurmPlan, NoNodeFailsInAnOutageOrWhileItIsAway) {
  for (const char* name : {"n1", "n2", "n3"}) node(name).state = "DOWN";
  after(kDay);
  EXPECT_THAT(notices(), IsEmpty());
  EXPECT_THAT(last.warnings, ElementsAre(HasSubstr("3 of 4 fenced nodes are lost")));
  ledger.members.erase("n1");
  ledger.members["n2"].arriving = true;
  after(kNodeGrace);
  EXPECT_THAT(notices(), ElementsAre(HasSubstr("report n3 dead")));
}

}  // namespace
}  // namespace berth::slurm
