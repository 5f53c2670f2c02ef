#include <gmock/gmock.h>
#include <array>
#include <cstdlib>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "controllers/slurm/cluster/slurm.h"

namespace berth::slurm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class SlurmCommands : public testing::Test {
 protected:
  os::Exit answer_;
  std::vector<std::string> sent_;
  const Slurm slurm_{[this](const os::Command& command) -> Result<os::Exit> {
    sent_.push_back(join(command.argv, " "));
    return answer_;
  }};
  const Reservation fence_{.name = "f",
                           .start = parse_time("2080-03-31T01:30:00Z").value(),
                           .end = kForever,
                           .nodes = {"n1", "n10", "n2"},
                           .users = {"root"},
                           .flags = {"OVERLAP"}};
};

TEST_F(SlurmCommands, AReservationWithNoEndOutlastsSlurmsYear) {
  ASSERT_TRUE(slurm_.create_reservation(fence_));
  EXPECT_THAT(sent_, ElementsAre("scontrol create ReservationName=f StartTime=2080-03-31T01:30:00 "
                                 "EndTime=2090-01-01T00:00:00 Nodes=n[1-2,10] Users=root Flags=OVERLAP"));
}

TEST_F(SlurmCommands, AStartThatHasPassedIsNowOrLeftAlone) {
  Reservation begun = fence_;
  begun.start = os::wall_time() - kHour;
  ASSERT_TRUE(slurm_.update_reservation(fence_, begun));
  Reservation earlier = begun;
  earlier.start -= kHour;
  ASSERT_TRUE(slurm_.update_reservation(begun, earlier));
  EXPECT_THAT(sent_,
              ElementsAre("scontrol update ReservationName=f StartTime=now EndTime=2090-01-01T00:00:00"));
}

TEST_F(SlurmCommands, AnUpdateSendsWhatDiffers) {
  Reservation wanted = fence_;
  wanted.users = {};
  wanted.groups = {"domain users", "vision"};
  wanted.flags = {"IGNORE_JOBS"};
  ASSERT_TRUE(slurm_.update_reservation(fence_, wanted));
  EXPECT_THAT(
      sent_,
      ElementsAre("scontrol update ReservationName=f Users= Groups=domain users,vision Flags+=IGNORE_JOBS"));
}

TEST_F(SlurmCommands, NothingIsSentThatSlurmWouldTakeForMore) {
  Reservation wanted = fence_;
  for (const char* user : {"-ada", "+ada", "ada,eve", "", "ada\n"}) {
    wanted.users = {user};
    EXPECT_FALSE(slurm_.create_reservation(wanted)) << user;
  }
  wanted = fence_;
  wanted.nodes = {};
  EXPECT_FALSE(slurm_.update_reservation(fence_, wanted));
  EXPECT_THAT(sent_, ElementsAre());
}

TEST_F(SlurmCommands, NoOtherTaskOfAnArrayIsTouched) {
  for (const char* label : {"7", "7+0", "7_3", "7_[4-6,9%2]", "7_[1-7:3%2]"}) {
    ASSERT_TRUE(slurm_.cancel_job({.id = 7, .label = label}));
  }
  EXPECT_FALSE(slurm_.cancel_job({.id = 7, .label = "7_[1-4000000:2]"}));
  EXPECT_THAT(sent_,
              ElementsAre("scancel 7", "scancel 7", "scancel 7_3", "scancel 7_[4-6,9]", "scancel 7_[1,4,7]"));
}

TEST_F(SlurmCommands, AJobIsNeverRerunOrLeftWithoutALimit) {
  const Job job{.id = 7, .state = Job::State::running, .batch = true};
  ASSERT_TRUE(slurm_.requeue_job(job) && slurm_.set_job_limit(job, 20 * kSecond) &&
              slurm_.set_job_limit(job, 179 * kSecond) && slurm_.signal_job(job, "USR1"));
  EXPECT_THAT(sent_, ElementsAre("scontrol requeue incomplete 7", "scontrol update JobId=7 TimeLimit=1",
                                 "scontrol update JobId=7 TimeLimit=2", "scancel --batch --signal=USR1 7"));
}

TEST_F(SlurmCommands, AHeterogeneousJobIsRequeuedByItsFirstPart) {
  ASSERT_TRUE(slurm_.requeue_job({.id = 8, .label = "7+1"}));
  EXPECT_THAT(sent_, ElementsAre("scontrol requeue incomplete 7"));
}

TEST_F(SlurmCommands, WhatHasGoneIsNoErrorButWhatIsRefusedIs) {
  answer_ = {.code = 1, .err = "delete_reservation ReservationName=f: Requested reservation is invalid\n"};
  EXPECT_TRUE(slurm_.delete_reservation("f"));
  EXPECT_FALSE(slurm_.set_job_reservation({.id = 7}, "f"));
  answer_.err = "Job has already finished for job 7\n";
  EXPECT_TRUE(slurm_.set_job_limit({.id = 7}, kHour));
  answer_.err = "delete_reservation ReservationName=f: Requested reservation is in use\n";
  EXPECT_THAT(slurm_.delete_reservation("f").error().message, HasSubstr("is in use"));
}

TEST_F(SlurmCommands, AQueueThatCouldNotBeReadIsNotEmpty) {
  EXPECT_TRUE(slurm_.jobs()->empty());
  answer_ = {.code = 1, .err = "slurm_load_jobs error: Unable to contact slurm controller\x1b\n"};
  EXPECT_EQ(slurm_.jobs().error().message,
            "squeue exited with status 1: slurm_load_jobs error: Unable to contact slurm controller?");
  answer_ = {.cause = os::Exit::Cause::kTimedOut};
  EXPECT_EQ(slurm_.jobs().error().message, "squeue timed out");
  answer_ = {.truncated = true};
  EXPECT_THAT(slurm_.jobs().error().message, HasSubstr("printed more than"));
}

TEST(LocalCommands, TheUsersFiltersAreUnset) {
  const std::array names{"SQUEUE_USERS", "SCANCEL_INTERACTIVE", "SLURM_CLUSTERS", "SLURM_CONF"};
  for (const char* name : names) ::setenv(name, "x", 1);
  const os::Exit exit = local_commands()({.argv = {"env"}}).value();
  for (const char* name : names) {
    ::unsetenv(name);
    EXPECT_EQ(exit.out.find(name + std::string("=x")) != std::string::npos, name == names.back()) << name;
  }
}

TEST(LocalCommands, UsersAndGroupsAreLookedUp) {
  EXPECT_TRUE(user_exists("root") && group_exists("daemon"));
  EXPECT_FALSE(user_exists("no such user") || group_exists("no such group"));
}

}  // namespace
}  // namespace berth::slurm
