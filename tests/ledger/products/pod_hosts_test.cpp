// Pod reservations on nodes of unequal size, and under maintenance.

#include <gmock/gmock.h>

#include "ledger/rig.h"

namespace berth::model {
namespace {

using testing::HasSubstr;

const PodShape kHalf{"H100", 4, 30'000};
const PodShape kWhole{"H100", 8, 60'000};

// A cluster with a node for each number of CPUs.
class PodRig : public Rig {
 public:
  explicit PodRig(const std::vector<int>& cpus) : Rig(static_cast<int>(cpus.size())) {
    must(RegisterCluster{"train", bo.account});
    must(GrantNamespace{"train", "ml", ada.account});
    ReportClusterNodes report{"train"};
    for (const int count : cpus)
      report.nodes.push_back({fmt::format("a-{}", report.nodes.size() + 1), std::int64_t{count} * 1000});
    must(report);
  }

  // With a driver, which can move nodes to it.
  void add_cluster_to_join(const std::string& name) {
    Fleet fleet = state().fleet();
    fleet.driver.command = {"driver"};
    ASSERT_TRUE(change_fleet(fleet));
    must(RegisterCluster{name, bo.account});
    must(GrantNamespace{name, "ml", ada.account});
  }

  ReservePods pods(const PodShape& shape, int count, Time end = kForever) const {
    return {.caller = ada, .cluster = "train", .shape = shape, .count = count, .end = end};
  }

  std::multiset<std::string> nodes_of(const std::string& id) const {
    std::multiset<std::string> nodes;
    for (const auto& [serial, slot] : state().slots_of(id)) nodes.insert(instance(slot->host).node);
    return nodes;
  }
};

TEST(PodHosts, WaitForTheNodeThatTheyWereSizedOnThoughASmallerOneIsFree) {
  PodRig rig({61, 59});
  const std::string spot = rig.must(rig.launch(1, Market::spot));
  const std::string id = rig.must(rig.pods(kWhole, 1));
  EXPECT_TRUE(rig.instance(spot).noticed());
  rig.wait(2 * kMinute);
  EXPECT_THAT(rig.nodes_of(id), testing::ElementsAre("a-1"));
  EXPECT_EQ(rig.reservation(id).short_by(), 0);
}

TEST(PodHosts, AreNotBeatenToTheirNodesByEachOtherOrByAMachine) {
  for (const std::vector<int>& cpus : {std::vector{61, 31, 10}, {10, 31, 61}, {31, 61, 10}}) {
    PodRig rig(cpus);
    rig.must(rig.launch(3, Market::spot));
    const std::string id = rig.must(rig.pods(kHalf, 3));
    const std::string machine = rig.must(rig.launch());
    rig.wait(2 * kMinute);
    EXPECT_EQ(rig.reservation(id).short_by(), 0);
    EXPECT_EQ(rig.nodes_of(id).count(""), 0U);
    EXPECT_EQ(rig.instance(machine).state, InstanceState::running);
  }
}

TEST(PodHosts, FindANodeWhenATimerFreesOne) {
  PodRig rig({61, 61, 59});
  const std::string id = rig.must(rig.pods(kWhole, 1));
  rig.must(rig.launch(1, Market::spot));
  CreateReservation brief = rig.reserve(1, kStart + Duration(5));
  brief.options.open = false;
  rig.must(brief);
  brief.end = kForever;
  rig.must(brief);
  rig.must(FailNode{"a-1"});
  rig.must(RestoreNode{"a-1"});
  rig.wait(5 * kMinute);
  EXPECT_EQ(rig.reservation(id).short_by(), 0);
  EXPECT_EQ(rig.nodes_of(id).count("a-3"), 0U);
}

TEST(PodHosts, ThatLoseTheirNodeTakeASmallerOneForTheSlotsThatFitOnIt) {
  PodRig rig({66, 40});
  rig.add_cluster_to_join("serve");
  ReservePods pods = rig.pods({"H100", 4, 33'000}, 2);
  pods.cluster = "serve";
  const std::string id = rig.must(pods);
  ASSERT_THAT(rig.nodes_of(id), testing::ElementsAre("a-1", "a-1"));
  rig.must(FailNode{"a-1"});
  EXPECT_NE(rig.state().node("a-2").instance(), "");
  EXPECT_EQ(rig.reservation(id).short_by(), 1);
}

TEST(PodHosts, ThatTakeASmallerNodeGiveUpTheLaterSlotsThatNoLongerFit) {
  PodRig rig({66, 40});
  rig.add_cluster_to_join("serve");
  const auto reserve = [&](const PodShape& shape, std::optional<Time> start = {}) {
    return rig.must(ReservePods{rig.ada, "serve", {}, shape, 1, start});
  };
  rig.must(FailNode{"a-2"});
  reserve({"H100", 1, 10'000});
  const std::string later = reserve(kHalf, boundary(1));
  const std::string begun = reserve({"H100", 2, 25'000});
  rig.must(RestoreNode{"a-2"});
  rig.must(FailNode{"a-1"});
  EXPECT_THAT(rig.nodes_of(begun), testing::ElementsAre("a-2"));
  EXPECT_EQ(rig.reservation(later).short_by(), 1);
}

TEST(PodHosts, ThatAreForcedOutTakeBackTheirPlaceBeforeAClusterIsGivenIt) {
  PodRig rig({64, 64, 64});
  const std::string pods = rig.must(rig.pods(kWhole, 1));
  const std::string older = rig.must(rig.reserve(1));
  const std::string newer = rig.must(rig.reserve(1));
  rig.must(ScheduleMaintenance{.node = "a-1", .window = {kStart, boundary(1)}, .force = true});
  rig.must(Associate{rig.ada, newer, "train", 1});
  rig.wait(5 * kMinute);
  EXPECT_EQ(rig.reservation(pods).short_by(), 0);
  EXPECT_EQ(rig.reservation(older).short_by(), 0);
  EXPECT_EQ(rig.reservation(newer).short_by(), 1);
}

TEST(PodHosts, TakeTheOneLargeNodeWhenTheCalendarHasRoomForNoMore) {
  PodRig rig({31, 31, 64});
  rig.must(rig.reserve(2));
  EXPECT_THAT(rig.nodes_of(rig.must(rig.pods(kHalf, 2))), testing::ElementsAre("a-3", "a-3"));
}

TEST(PodHosts, TakeANodeThatIsLargeEnoughToShareWithLaterSlots) {
  PodRig rig({40, 64});
  rig.must(ReservePods{rig.ada, "train", {}, kHalf, 1, boundary(1)});
  rig.buy(1, 1);
  EXPECT_THAT(rig.nodes_of(rig.must(rig.pods(kHalf, 1))), testing::ElementsAre("a-2"));
}

TEST(PodHosts, AreFilledByTheTightestFit) {
  PodRig rig({64, 64});
  rig.must(rig.pods({"H100", 7}, 1, boundary(3)));
  for (const auto& [name, gpus] : {std::pair{"first", 4}, {"second", 1}, {"third", 4}})
    EXPECT_FALSE(rig.refusal(ClaimSlot{"train", {name, "ml", name}, {"H100", gpus}})) << name;
}

TEST(PodHosts, ForcedMaintenanceFlagsTheReservationsThatItWillReach) {
  const Span window{boundary(3), boundary(4)};
  for (const ScheduleMaintenance& forced :
       {ScheduleMaintenance{.node = "a-3", .window = window, .force = true},
        ScheduleMaintenance{.island = "a", .count = 1, .window = window, .force = true}}) {
    PodRig rig({64, 64, 64});
    const std::string older = rig.must(rig.pods(kHalf, 4));
    const std::string newer = rig.must(rig.pods(kHalf, 2));
    const std::string id = rig.must(forced);
    EXPECT_EQ(rig.reservation(older).at_risk(), 0);
    EXPECT_EQ(rig.reservation(newer).at_risk(), 2);
    EXPECT_EQ(rig.events().back().type, "Berth Reservation At Risk");
    rig.must(CancelMaintenance{id});
    EXPECT_EQ(rig.reservation(newer).at_risk(), 0);

    rig.must(forced);
    rig.advance_to(window.start + 5 * kMinute);
    EXPECT_EQ(rig.reservation(older).short_by(), 0);
    EXPECT_EQ(rig.reservation(newer).short_by(), 2);
    rig.advance_to(window.end);
    EXPECT_EQ(rig.reservation(newer).short_by() + rig.reservation(newer).at_risk(), 0);
  }
}

TEST(PodHosts, MaintenanceAfterAReservationsEndIsNoRiskToIt) {
  PodRig rig({64});
  const std::string brief = rig.must(rig.pods(kHalf, 1, boundary(2)));
  const std::string endless = rig.must(rig.pods(kHalf, 1));
  rig.must(
      ScheduleMaintenance{.island = "a", .count = 1, .window = {boundary(3), boundary(4)}, .force = true});
  EXPECT_EQ(rig.reservation(brief).at_risk(), 0);
  EXPECT_EQ(rig.reservation(endless).at_risk(), 1);
}

TEST(PodHosts, AConflictNamesTheReservationRatherThanItsHiddenHosts) {
  PodRig rig({64, 64});
  const std::string id = rig.must(rig.pods(kWhole, 2));
  const Span window{boundary(3), boundary(4)};
  for (const ScheduleMaintenance& asked :
       {ScheduleMaintenance{.node = "a-1", .window = window},
        ScheduleMaintenance{.island = "a", .count = 1, .window = window}}) {
    EXPECT_THAT(rig.execute(asked).refusal.value().message, HasSubstr("a promise to " + id + ". "));
  }
}

}  // namespace
}  // namespace berth::model
