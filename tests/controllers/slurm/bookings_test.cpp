#include "controllers/slurm/plan_fixture.h"

namespace berth::slurm {
namespace {

// Ada has n1 and n2 for ten hours from now.
class SlurmBooking : public SlurmPlan {
 protected:
  SlurmBooking() : sold_(book({"n1", "n2"}, {kStart, kStart + 10 * kHour})) { after(kMinute); }

  Reservation& present() { return *slurm.reservation(kBookingName); }

  // As by the sbatch line that she is shown.
  JobId to_the_end(JobId id) {
    slurm.job(id).least_time = kMinute;
    slurm.job(id).deadline = sold_.terminate_at;
    return id;
  }

  controllers::Reservation& sold_;
};

TEST_F(SlurmBooking, ItIsAReservationInAPartitionThatHasItsNodes) {
  EXPECT_EQ(present(), (Reservation{kBookingName,
                                    kStart,
                                    kStart + 10 * kHour,
                                    {"n1", "n2"},
                                    {"ada"},
                                    {},
                                    {},
                                    {"IGNORE_JOBS", "OVERLAP", "SPEC_NODES"},
                                    "gpu"}));
  slurm.state.partitions[0].nodes.erase("n2");
  slurm.state.partitions.push_back(
      {.name = "closed", .nodes = {"n1", "n2"}, .max_time = kDay, .open_to_all = false});
  slurm.state.partitions.push_back({.name = "h100", .nodes = {"n1", "n2"}, .max_time = kHour});
  settle();
  EXPECT_EQ(present().partition, "h100");
}

TEST_F(SlurmBooking, AnUnknownNameKeepsNobodyElseOut) {
  sold_.namespaces = {"user:ada", "user:bo", "user:typo"};
  unknown_grants = {"user:typo"};
  settle();
  EXPECT_EQ(present().users, (Names{"ada", "bo"}));
  EXPECT_THAT(last.warnings, ElementsAre(HasSubstr("does not know user:typo")));

  sold_.namespaces.erase("user:typo");
  unknown_grants = {"user:ada", "user:bo"};
  EXPECT_THAT(settle(), IsEmpty()) << "the directory may only be away";

  sold_.namespaces = {"account:Vision"};
  settle();
  EXPECT_THAT(present().users, IsEmpty());
  EXPECT_EQ(present().accounts, Names{"vision"});
}

TEST_F(SlurmBooking, WithoutNodesItKeepsItsPendingJobsAndRunsNone) {
  slurm.submit("ada", kBookingName);
  run({"n1"}, kHour, kBookingName);
  sold_.nodes.clear();
  EXPECT_THAT(settle(),
              ElementsAre(HasSubstr("close"), "requeue job 2: cr-00000000000000001 no longer has n1"));
  EXPECT_EQ(present().users, Names{"root"});
  sold_.nodes = {"n3"};
  settle();
  EXPECT_EQ(present().users, Names{"ada"});
  EXPECT_EQ(present().nodes, Names{"n3"});
}

TEST_F(SlurmBooking, JobsThatRunToItsEndFollowThatEnd) {
  const JobId capped = to_the_end(run({"n1"}, kHour, kBookingName));
  const JobId endless = run({"n2"}, kUnlimited, kBookingName);
  const JobId brief = run({"n2"}, 2 * kHour, kBookingName);
  const JobId waiting = to_the_end(slurm.submit("ada", kBookingName).id);
  for (const Duration length : {10 * kHour, 20 * kHour + Duration(30), 3 * kHour}) {
    sold_.terminate_at = kStart + length;
    settle();
    EXPECT_EQ(present().end, sold_.terminate_at);
    EXPECT_EQ(slurm.job(capped).end, std::chrono::floor<std::chrono::minutes>(sold_.terminate_at));
    EXPECT_EQ(slurm.job(endless).end, std::chrono::ceil<std::chrono::minutes>(sold_.terminate_at));
    EXPECT_EQ(slurm.job(brief).limit, 2 * kHour);
    EXPECT_EQ(slurm.job(waiting).deadline, sold_.terminate_at);
  }
  ledger.members["n1"].deadline.terminate_at = kStart + kHour;
  settle();
  EXPECT_EQ(slurm.job(capped).end, kStart + kHour);
}

TEST_F(SlurmBooking, AJobWhoseLimitCannotEndInTimeIsWarnedByTheController) {
  const JobId job = to_the_end(run({"n1"}, 599 * kMinute, kBookingName));
  run({"n2"}, kHour, kBookingName);
  sold_.terminate_at = slurm.now + Duration(61);
  sold_.warn_at = sold_.terminate_at - Duration(20);
  EXPECT_THAT(after(Duration(40)), IsEmpty());
  EXPECT_EQ(slurm.job(job).limit, 2 * kMinute);
  slurm.pass(kSecond);
  ASSERT_EQ(decide().writes.size(), 1U);
  EXPECT_EQ(last.writes[0].summary, "warn job 1: it must end by 2027-01-15T08:02:01Z");
}

TEST_F(SlurmBooking, ACancellationWarnsAndThenEndsItsJobs) {
  to_the_end(run({"n1"}, 599 * kMinute, kBookingName));
  ledger.reservations.clear();
  ledger.members["n1"].drain_order = ledger.members["n2"].drain_order = 7;
  decide();
  EXPECT_THAT(notices(), IsEmpty()) << "a job could still start on n2";
  EXPECT_THAT(settle(), ElementsAre(HasSubstr("close"), HasSubstr("warn job 1")));
  EXPECT_THAT(notices(), ElementsAre("hand back n2"));
  EXPECT_EQ(present().end, slurm.now + 2 * kMinute);

  slurm.now = present().end;
  EXPECT_THAT(settle(), ElementsAre("cancel job 1: cr-00000000000000001 has ended", HasSubstr("remove")));
  EXPECT_THAT(notices(), ElementsAre("hand back n1", "hand back n2"));
}

TEST_F(SlurmBooking, IfTheLedgerHasLostItItsJobsRunOnUntilTheirNodesAreNeeded) {
  const JobId job = to_the_end(run({"n1"}, 599 * kMinute, kBookingName));
  ledger.reservations.clear();
  ledger.members.clear();
  EXPECT_THAT(settle(), ElementsAre(HasSubstr("close")));
  EXPECT_THAT(last.warnings, ElementsAre(HasSubstr("the ledger does not know")));

  free("n1");
  EXPECT_THAT(after(kHour), IsEmpty());
  EXPECT_EQ(present().end, kStart + 10 * kHour);
  EXPECT_EQ(reported("n1").busy_until, slurm.job(job).end);

  ledger.members["n1"] = {.drain_order = 7, .known_since = slurm.now};
  EXPECT_THAT(settle(), IsEmpty()) << "to a new ledger, it is an adopted job";
  free("n1").drain_order = 7;
  EXPECT_THAT(settle(), ElementsAre(HasSubstr("close"), HasSubstr("warn job 1")));
}

TEST_F(SlurmBooking, JobsThatWaitForOneThatIsGoneAreNamedAndLeftHeld) {
  const JobId job = slurm.submit("ada", kBookingName).id;
  ledger.reservations.clear();
  EXPECT_THAT(decide().warnings, ElementsAre(HasSubstr("ada's job 1 will be held")));
  after(kMinute);
  EXPECT_EQ(slurm.job(job).state, Job::State::pending);
  EXPECT_TRUE(slurm.job(job).held);
}

TEST_F(SlurmBooking, AJobThatNeedsMoreNodesThanItHasIsNamed) {
  slurm.submit("ada", kBookingName).least_nodes = 2;
  EXPECT_THAT(decide().warnings, IsEmpty());
  sold_.nodes = {"n1"};
  settle();
  EXPECT_THAT(last.warnings, ElementsAre("ada's job 1 waits for 2 nodes, but cr-00000000000000001 has 1"));
}

TEST_F(SlurmBooking, TheProbeOfAnUninstallIsCalledThat) {
  slurm.state.reservations.push_back({.name = "berth-hpc-cr-00000000000000000", .end = kForever});
  EXPECT_THAT(settle(), ElementsAre(HasSubstr("`berth slurm uninstall` looks for a controller")));
}

TEST_F(SlurmBooking, TheLastHoldersDrainSparesItsJobs) {
  run({"n1"}, kHour, kBookingName);
  free("n1").drain_order = 7;
  EXPECT_THAT(settle(), IsEmpty());
  EXPECT_THAT(notices(), ElementsAre("hand back n1"));
}

TEST_F(SlurmBooking, ItsJobsSurviveSlurmForgettingIt) {
  const JobId running = run({"n1"}, kHour, kBookingName);
  const JobId waiting = slurm.submit("ada", kBookingName).id;
  Job& held = slurm.submit("ada", kBookingName);
  held.held = true;
  decide();
  slurm.state.reservations.clear();
  slurm.drop_lost_reservations();
  settle();
  EXPECT_EQ(slurm.job(running).reservations, Names{kBookingName});
  EXPECT_EQ(slurm.job(waiting).reservations, Names{kBookingName});
  EXPECT_FALSE(slurm.job(waiting).held);
  EXPECT_TRUE(held.held);
  EXPECT_EQ(reported("n1").busy_until, std::nullopt);
  memory = {};
  slurm.job(running).reservations.clear();
  settle();
  EXPECT_EQ(slurm.job(running).state, Job::State::running);
}

TEST_F(SlurmBooking, OneThatBeganTooEarlyInSlurmWaitsForItsNewStart) {
  slurm.submit("ada", kBookingName);
  sold_.start = kStart + kHour;
  settle();
  EXPECT_EQ(present().users, Names{"root"});
  after(kHour);
  EXPECT_EQ(present().users, Names{"ada"});
}

TEST_F(SlurmPlan, TheSchedulerIsWokenOnceForAJobThatWaitsForItsBookingsStart) {
  book({"n1"}, {kStart + kHour, kStart + kDay});
  settle();
  slurm.submit("ada", kBookingName);
  EXPECT_THAT(after(kHour - kSecond), IsEmpty());
  EXPECT_THAT(after(kSecond), ElementsAre("wake the scheduler for cr-00000000000000001"));
  EXPECT_THAT(after(kSecond), IsEmpty());
}

TEST_F(SlurmBooking, UseIsRememberedAndAGapInTheWatchIsOwned) {
  EXPECT_EQ(last.report.value().watched_since, kStart);
  EXPECT_FALSE(last.report.value().bookings.at(0).used);
  EXPECT_EQ(last.report.value().bookings.at(0).ends_at, sold_.terminate_at);
  run({"n1"}, kMinute, kBookingName);
  slurm.pass(2 * kMinute);
  decide();
  slurm.state.jobs.clear();
  EXPECT_TRUE(decide().report.value().bookings.at(0).used);
  after(6 * kMinute);
  EXPECT_EQ(last.report.value().watched_since, slurm.now);
}

TEST_F(SlurmBooking, OneThatNobodyCouldUseIsNoNoShow) {
  sold_.namespaces.clear();
  settle();
  EXPECT_THAT(last.report.value().bookings, IsEmpty());
  EXPECT_THAT(last.warnings, ElementsAre(HasSubstr("nobody can use")));
  after(kMinute);
  EXPECT_TRUE(last.report.value().bookings.at(0).used);
}

}  // namespace
}  // namespace berth::slurm
