#include "controllers/slurm/cluster/replies.h"

#include <gmock/gmock.h>

namespace berth::slurm {
namespace {

using testing::HasSubstr;

template <typename T>
std::string refusal(const Result<T>& result) {
  return result ? "none" : result.error().message;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

// As Slurm 22.05 prints them, less some fields that are not read.
const std::string kConfigReply = R"(Configuration data as of 1798797942
AccountingStorageEnforce = none
AccountingStorageType   = accounting_storage/none
Epilog                  = (null)
EpilogMsgTime           = 2000 usec
KillWait                = 30 sec
MinJobAge               = 300 sec
OverTimeLimit           = 5 min
PreemptMode             = GANG,SUSPEND
PrivateData             = jobs,usage
ResvOverRun             = UNLIMITED
ReturnToService         = 2
SchedulerParameters     = bf_interval=120,max_sched_time=4
SchedulerType           = sched/backfill
SlurmUser               = slurm(64030)
SLURM_VERSION           = 22.05.8

Slurmctld(primary) at head is UP
)";
const std::string kPartitionReply =
    "PartitionName=gpu AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL AllocNodes=ALL Default=YES QoS=N/A "
    "DefaultTime=NONE MaxNodes=UNLIMITED MaxTime=UNLIMITED MinNodes=0 Nodes=n[1-2] RootOnly=NO "
    "OverTimeLimit=NONE PreemptMode=OFF State=UP TRES=cpu=64,mem=4M,node=4,billing=64\n";
const std::string kNodeReply =
    "NodeName=n4 Arch=x86_64 CoresPerSocket=1  CPUAlloc=0 Gres=gpu:h100:8(S:0-1) OS=Linux 6.1.0 #1 SMP "
    "State=IDLE+DRAIN+PLANNED Partitions=gpu  AllocTRES= Reason=Xid 79 [root@1798797997]\n";
const std::string kReservationReply =
    "ReservationName=r1 StartTime=1798798597 EndTime=1798799197 Duration=00:10:00 Nodes=n[1-2,4] NodeCnt=3 "
    "Features=(null) PartitionName=(null) Flags=OVERLAP,SPEC_NODES TRES=cpu=48 Users=ada,bob Groups=(null) "
    "Accounts=(null) Licenses=(null) State=INACTIVE BurstBuffer=(null) Watts=n/a MaxStartDelay=(null)\n";
const std::string kJobReply =
    "17~17_2~RUNNING~ada~gpu~(null)~n[1-2]~1798798466~1798798766~5:00~0:03~0:00~N/A~1~1~4294901758~2-4~\n";

TEST(Replies, LengthsAreReadInEachOfSlurmsForms) {
  EXPECT_EQ(read_length("5"), 5 * kMinute);
  EXPECT_EQ(read_length("5:30"), 330 * kSecond);
  EXPECT_EQ(read_length("1:05:30"), kHour + 330 * kSecond);
  EXPECT_EQ(read_length("365-00:00:01"), 365 * kDay + kSecond);
  EXPECT_EQ(read_length("UNLIMITED"), kUnlimited);
  for (const char* text : {"", "-5", "1-2", "1:2:3:4", "5m", "1-1-00:00:00", "99999999999999999999"}) {
    EXPECT_THAT(refusal(read_length(text)), HasSubstr("is not a length")) << text;
  }
}

TEST(Replies, ConfigurationHasItsUnits) {
  const Config config = read_config(kConfigReply).value();
  EXPECT_EQ(config.version, "22.05.8");
  EXPECT_EQ(config.slurm_user, "slurm");
  EXPECT_EQ(config.time, Time(Duration(1798797942)));
  EXPECT_EQ(config.kill_wait, 30 * kSecond);
  EXPECT_EQ(config.over_time_limit, 5 * kMinute);
  EXPECT_EQ(config.reservation_overrun, kUnlimited);
  EXPECT_EQ(config.preempt_modes, (Names{"GANG", "SUSPEND"}));
  EXPECT_EQ(config.scheduling_period, kMinute);
  EXPECT_EQ(read_config(replaced(kConfigReply, "max_sched_time=4", "sched_interval=-1"))->scheduling_period,
            2 * kMinute);
  EXPECT_EQ(config.enforced, Names{});
  EXPECT_FALSE(config.has_accounting || config.has_epilog);
  EXPECT_TRUE(
      read_config(replaced(kConfigReply, "Epilog                  = (null)", "Epilog[0] = /e"))->has_epilog);
  EXPECT_FALSE(read_config(replaced(kConfigReply, "accounting_storage/none", "(null)"))->has_accounting);
  EXPECT_EQ(refusal(read_config(replaced(kConfigReply, "KillWait", "Other"))), "it has no KillWait");
}

TEST(Replies, PartitionsTellNoLimitFromNoDefault) {
  const Partition open = read_partitions(kPartitionReply)->at(0);
  EXPECT_EQ(open.nodes, (Names{"n1", "n2"}));
  EXPECT_EQ(open.max_time, kUnlimited);
  EXPECT_TRUE(open.is_default && open.up && open.open_to_all && open.qos.empty());
  EXPECT_FALSE(open.default_time || open.over_time_limit);

  std::string text = replaced(kPartitionReply, "DefaultTime=NONE", "DefaultTime=01:00:00");
  text = replaced(replaced(text, "OverTimeLimit=NONE", "OverTimeLimit=7"), "AllowAccounts=ALL",
                  "DenyAccounts=a");
  const Partition closed = read_partitions(replaced(text, "n[1-2]", "(null)"))->at(0);
  EXPECT_EQ(closed.default_time, kHour);
  EXPECT_EQ(closed.over_time_limit, 7 * kMinute);
  EXPECT_TRUE(closed.nodes.empty() && !closed.open_to_all);
}

TEST(Replies, AReasonCannotChangeANodesState) {
  const Node node = read_nodes(replaced(kNodeReply, "Xid 79", "was State=DOWN [twice]"))->at(0);
  EXPECT_EQ(node.state, "IDLE");
  EXPECT_EQ(node.flags, (Names{"DRAIN", "PLANNED"}));
  EXPECT_EQ(node.gres, "gpu:h100:8(S:0-1)");
  EXPECT_EQ(node.reason, "was State=DOWN [twice]");
}

TEST(Replies, ReservationsAreReadWithSpacesCoresAndComments) {
  std::string text = replaced(kReservationReply, "r1", "our course");
  text = replaced(text, "TRES=", "  NodeName=n1 CoreIDs=0-1   NodeName=n2 CoreIDs=0-1 TRES=");
  text = replaced(text, "\n", " Comment=not Nodes=n9\nUsers=eve\n");
  EXPECT_EQ(read_reservations(text).value(),
            (std::vector<Reservation>{{.name = "our course",
                                       .start = Time(Duration(1798798597)),
                                       .end = Time(Duration(1798799197)),
                                       .nodes = {"n1", "n2", "n4"},
                                       .users = {"ada", "bob"},
                                       .flags = {"OVERLAP", "SPEC_NODES"}}}));
  EXPECT_EQ(read_reservations(replaced(kReservationReply, "1798799197", "3786912000"))->at(0).end, kForever);
}

TEST(Replies, SilenceIsNotAnEmptyList) {
  EXPECT_TRUE(read_reservations("No reservations in the system\n")->empty());
  EXPECT_EQ(refusal(read_reservations("")), "it is empty");
  EXPECT_EQ(refusal(read_nodes("\n")), "it is empty");
  EXPECT_EQ(refusal(read_partitions("")), "it is empty");
}

TEST(Replies, ARecordThatIsCutOrRepeatedSpoilsTheList) {
  EXPECT_THAT(refusal(read_reservations("ReservationName=x\n" + kReservationReply)), HasSubstr("has no"));
  EXPECT_THAT(refusal(read_nodes(kNodeReply + kNodeReply)), HasSubstr("'n4' is listed twice"));
  EXPECT_THAT(refusal(read_reservations(replaced(kReservationReply, "1798798597", "2027-01-01T10:16:37"))),
              HasSubstr("is not a time"));
  EXPECT_THAT(refusal(read_jobs(kJobReply + "18~18~PEND", "~")), HasSubstr("row 2 has too few fields"));
  EXPECT_THAT(refusal(read_jobs(replaced(kJobReply, "ada~", "") + kJobReply, "~")), HasSubstr("row 1"));
  EXPECT_THAT(refusal(read_jobs(replaced(kJobReply, "RUNNING", "DOZING"), "~")), HasSubstr("'DOZING'"));
  EXPECT_FALSE(read_jobs(replaced(kJobReply, "n[1-2]", "n[1-999999999]"), "~"));
}

TEST(Replies, JobsAreRead) {
  EXPECT_EQ(read_jobs(kJobReply, "~")->at(0), (Job{.id = 17,
                                                   .label = "17_2",
                                                   .state = Job::State::running,
                                                   .user = "ada",
                                                   .partitions = {"gpu"},
                                                   .nodes = {"n1", "n2"},
                                                   .least_nodes = 2,
                                                   .start = Time(Duration(1798798466)),
                                                   .end = Time(Duration(1798798766)),
                                                   .limit = 5 * kMinute,
                                                   .time_used = 3 * kSecond,
                                                   .batch = true,
                                                   .requeueable = true}));
  const Job held =
      read_jobs("5~5~RESV_DEL_HOLD~ada~gpu,two~a,~~N/A~N/A~1:00~0:00~1:00~1798799093~0~1~0~1~\n", "~")->at(0);
  EXPECT_TRUE(held.held && !held.holds_nodes() && !held.requeueable);
  EXPECT_EQ(held.reservations, Names{"a"});
  EXPECT_EQ(held.least_time, kMinute);
  EXPECT_EQ(held.deadline, Time(Duration(1798799093)));
}

TEST(Replies, AJobOfUnknownLengthIsNeverShort) {
  const Job job = read_jobs(replaced(kJobReply, "1798798766~5:00~0:03", "NONE~INVALID~INVALID"), "~")->at(0);
  EXPECT_EQ(job.end, kForever);
  EXPECT_EQ(job.limit - job.time_used, kUnlimited);
}

TEST(Replies, NoTimeThatAUserChoosesSpoilsTheList) {
  for (const std::string far : {"60481798196136", "99999999999999999999", "-1"}) {
    const auto jobs =
        read_jobs(fmt::format("5~5~PENDING~ada~gpu~~~{0}~{0}~1:00~0:00~1:00~{0}~1~1~9~1~\n", far), "~");
    EXPECT_EQ(jobs.value().at(0).start, kForever);
    EXPECT_EQ(jobs.value().at(0).deadline, kForever);
  }
  EXPECT_THAT(refusal(read_jobs(replaced(kJobReply, "1798798466", "10:14"), "~")),
              HasSubstr("is not a time"));
}

TEST(Replies, ALineBreakInAFieldMakesNoJob) {
  const std::vector<Job> jobs = read_jobs(replaced(kJobReply, "(null)", "a|\n9|9|RUNNING"), "~").value();
  ASSERT_EQ(jobs.size(), 1U);
  EXPECT_EQ(jobs[0].nodes, (Names{"n1", "n2"}));
}

TEST(Replies, QosThatOverrideAreKnown) {
  const std::vector<Qos> all =
      read_qos("normal|||\nlong|DenyOnLimit,PartitionTimeLimit|14-00:00:00|\n").value();
  EXPECT_TRUE(!all.at(0).overrides_max_time && all.at(1).overrides_max_time);
  EXPECT_EQ(all.at(0).max_wall, kUnlimited);
  EXPECT_EQ(all.at(1).max_wall, 14 * kDay);
}

}  // namespace
}  // namespace berth::slurm
