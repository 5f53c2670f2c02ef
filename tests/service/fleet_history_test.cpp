#include "service/history/fleet_history.h"

#include <gtest/gtest.h>
#include <cstdint>
#include <string>
#include <vector>

#include "service/rig.h"
#include "service/storage/stored.h"

namespace berth::service {

struct ReleasedPoolChange {
  std::string zone;
  std::string instance_type;
  Time from{};
  int nodes = 0;
  std::int64_t node_seconds = 0;
};

}  // namespace berth::service

namespace berth::store {

BERTH_STORED_FIELDS(service::ReleasedPoolChange, it.zone, it.instance_type, it.from, it.nodes,
                    it.node_seconds);

}  // namespace berth::store

namespace berth::service {
namespace {

TEST(FleetHistory, AfterAnUpgradeDownTimeIsKnownFromThenAndOldChangesCountTheirGpus) {
  Rig rig;
  ASSERT_TRUE(rig.with([](Work& work) { return work.execute(ledger::FailNode{.name = "n1"}).has_value(); }));
  rig.pass(kHour);
  // Leaves what a released version would have: two nodes came after ten minutes.
  ASSERT_TRUE(rig.with([](Work& work) {
    work.erase_document(kServer, "down-known-from");
    work.put_document(
        "pool-changes", "2027-01-04",
        store::encode(std::vector<ReleasedPoolChange>{{"us-east-1a", "p5.48xlarge", kStart, 2, 1200}}));
    return true;
  }));

  for (int restarts = 0; restarts < 2; ++restarts) {
    rig.restart();
    EXPECT_EQ(rig.with([](Work& work) { return down_known_from(work); }), kStart + kHour);
    const auto changes = rig.with([](Work& work) { return pool_changes(work, kStart); });
    ASSERT_EQ(changes.size(), 1U);
    EXPECT_EQ(changes[0].gpus, (ledger::GpuCounts{.fleet = 16, .down = 8}));
    EXPECT_EQ(changes[0].gpu_seconds, (ledger::GpuCounts{.fleet = 9600, .down = 28'800}));
    rig.pass(kHour);
  }
}

TEST(FleetHistory, ARequestThatExpiresAsItsPoolGoesIsStillTurnedAway) {
  Rig rig;
  ledger::WaitingRequest request;
  request.choices = {{"us-east-1z", "p5.48xlarge", 1}};
  request.gpus_wanted = 8;
  request.length = kHour;
  request.state = ledger::RequestState::expired;
  request.latest_start = kStart - kMinute;
  request.finished_at = kStart;
  ASSERT_TRUE(rig.with([&](Work& work) {
    ledger::Changes changes;
    changes.records.push_back({request, true});
    work.memory().fleet_history.note(work.memory(), changes);
    return true;
  }));
  const auto changes = rig.with([](Work& work) { return pool_changes(work, kStart); });
  ASSERT_EQ(changes.size(), 1U);
  EXPECT_EQ(changes[0].zone, "us-east-1z");
  EXPECT_EQ(changes[0].turned_away, 8 * 3600);
}

}  // namespace
}  // namespace berth::service
