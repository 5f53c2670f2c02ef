#include <gmock/gmock.h>

#include "ledger/rig.h"

namespace berth::model {
namespace {

// Slurm has half of the large island, and none of the small one, which a booking would otherwise prefer.
class ClusterBookings : public testing::Test, public Rig {
 protected:
  ClusterBookings() : Rig(fleet()) {
    must(RegisterCluster{"hpc", ada.account, Scheduler::slurm});
    must(GrantNamespace{"hpc", "ada", ada.account});
    report(4);
  }

  static Fleet fleet() {
    Fleet fleet = fleet_of({island_of("a", 8), island_of("b", 3)});
    fleet.islands[0].sizes = {2, 4};
    add_sizes(fleet);
    fleet.policy.free_cancellation = Duration();
    return fleet;
  }

  void report(int nodes, Time lease_until = {}) {
    ReportQueue command{"hpc"};
    for (int node = 1; node <= nodes; ++node)
      command.nodes.push_back({fmt::format("a-{}", node), lease_until});
    must(command);
  }

  BookBlocks booking(int gpus, std::optional<Time> start = boundary(1)) const {
    return {.caller = ada, .gpus = gpus, .start = start, .length = kDay, .cluster = "hpc"};
  }

  int in_cluster(const std::string& id) const { return reservation(id).associated(); }
};

TEST_F(ClusterBookings, TakeWholeNodesOnAnIslandThatTheClusterHas) {
  const Reservation& block = reservation(must(booking(2)));
  EXPECT_EQ(block.instance_type, kType);
  EXPECT_EQ(block.placements.at(0).island, "a");
  EXPECT_EQ(in_cluster(block.id), 1);
  EXPECT_THAT(execute(booking(40)).text(), testing::HasSubstr("hpc can get that many nodes on none"));

  BookBlocks strangers = booking(8);
  strangers.caller = bo;
  EXPECT_EQ(refusal(strangers), Code::not_found);
  report(0);
  EXPECT_THAT(execute(booking(8)).text(), testing::HasSubstr("berth slurm run"));
}

TEST_F(ClusterBookings, DoNotOversellTheClustersPartOfAnIsland) {
  must(booking(24));
  const Answer answer = execute(booking(16));
  EXPECT_EQ(answer.refusal.value().code, kFull);
  EXPECT_THAT(answer.text(), testing::HasSubstr("8 GPUs (1 x h8.large in us-east-1a) from"));
  EXPECT_EQ(reservation(must(booking(16, std::nullopt))).span.start, boundary(0));
}

TEST_F(ClusterBookings, StartOnlyOnceTheQueuesLeasesHaveEnded) {
  report(4, boundary(1));
  EXPECT_EQ(reservation(must(booking(8, std::nullopt))).span.start, boundary(2));
}

TEST_F(ClusterBookings, FollowAChangeOfSizeAsFarAsTheClusterGoes) {
  const std::string id = must(booking(16));
  must(ChangeBlock{.caller = ada, .id = id, .gpus = 32});
  EXPECT_EQ(in_cluster(id), 4);
  EXPECT_EQ(refusal(ChangeBlock{.caller = ada, .id = id, .gpus = 40}), kFull);
  report(4);
  must(ChangeBlock{.caller = ada, .id = id, .start = boundary(3), .gpus = 2});
  EXPECT_EQ(reservation(id).instance_type, kType);
  EXPECT_EQ(in_cluster(id), 1);
  must(booking(32));
  EXPECT_EQ(refusal(ChangeBlock{.caller = ada, .id = id, .start = boundary(1)}), kFull);
}

TEST_F(ClusterBookings, WaitUntilTheClusterHasRoom) {
  const std::string first = must(booking(32));
  const std::string second = must(JoinWaitList{booking(32)});
  const std::string third = must(JoinWaitList{booking(8)});
  must(Associate{ada, first, "hpc", 0});
  EXPECT_EQ(in_cluster(second), 4);
  EXPECT_NE(state().find<WaitingRequest>(third), nullptr);
  must(CancelReservation{ada, first});
  EXPECT_NE(state().find<WaitingRequest>(third), nullptr);
  report(5);
  EXPECT_EQ(in_cluster(third), 1);
}

}  // namespace
}  // namespace berth::model
