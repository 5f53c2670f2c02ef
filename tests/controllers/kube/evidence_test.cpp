// What it takes for the controller to end a running pod, by its own hand or through the ledger.

#include <gmock/gmock.h>

#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/plan_fixture.h"

namespace berth::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

enum class Trouble : std::uint8_t {
  not_ready,
  deleted,
  labelled,
  no_gpus,
  one_gpu_less,
  time_sliced,
  no_status
};
constexpr std::array kLosses{Trouble::not_ready, Trouble::deleted, Trouble::labelled};
constexpr std::array kIllnesses{Trouble::no_gpus, Trouble::one_gpu_less, Trouble::time_sliced,
                                Trouble::no_status};

// Each of n0 to n4 runs a pod in a slot, and n5 one of a subscription. The pods are named after the nodes.
class Evidence : public PlanTest {
 protected:
  Evidence() {
    for (const char* node : {"n0", "n1", "n2", "n3", "n4"}) run_in_slot(node, node);
    reserve("n5");
    add_pod("n5", 8, "n5").marks = {{kReservationsMark, "sub-1"}};
    healthy_ = nodes_;
  }

  PodSlot& run_in_slot(const std::string& pod, const std::string& node) {
    ledger_.members[node] = {.use = NodeUse::slots, .running = true, .room = kWholeRoom};
    PodSlot& slot = add_slot(pod, node);
    slot.size = {1000, 1024};
    add_pod(pod, 1, node).marks = {{kSlotMark, slot.id}};
    return slot;
  }

  void afflict(const std::string& name, Trouble trouble) {
    Node& node = nodes_.at(name);
    if (trouble == Trouble::not_ready) node.ready = false;
    if (trouble == Trouble::labelled) node.labels[kAnomalyLabel] = "true";
    if (trouble == Trouble::no_gpus || trouble == Trouble::no_status) node.resources.clear();
    if (trouble == Trouble::no_gpus) node.allocatable.gpus = 0;
    if (trouble == Trouble::one_gpu_less) node.allocatable.gpus = 7;
    if (trouble == Trouble::time_sliced) node.allocatable.gpus = 32;
    if (trouble == Trouble::no_status) node.allocatable = {};
    if (trouble == Trouble::deleted) nodes_.erase(name);
  }

  void heal() {
    nodes_ = healthy_;
    decide();
  }

  void keep_only(int count) {
    for (int index = count; index < 6; ++index) {
      const std::string name = fmt::format("n{}", index);
      healthy_.erase(name);
      pods_.erase(name);
      ledger_.members.erase(name);
      ledger_.slots.erase("slot-" + name);
    }
    heal();
  }

  // The size that the ledger is told; nothing if the node is left out of the report.
  std::optional<PodRoom> reported(const RoundPlan& plan, std::string_view node) {
    for (const api::ReportedNode& each : plan.members.value().nodes) {
      if (each.name == node) return PodRoom{each.pod_millicpus, each.pod_memory_mib};
    }
    return std::nullopt;
  }

  // Every step that could end a running pod.
  Texts harm() {
    Texts found = steps();
    std::erase_if(found, [](const std::string& step) {
      return !step.starts_with("delete") && !step.starts_with("evict") && !step.starts_with("release") &&
             !step.starts_with("unfence") && step.find(" dead: ") == std::string::npos;
    });
    const RoundPlan next = decide();
    for (const auto& [name, pod] : pods_) {
      if (!pod.node.empty() && next.members && !reported(next, pod.node))
        found.push_back("leave out " + pod.node);
    }
    return found;
  }

  Texts harm_after(Duration length) {
    wait(length);
    return harm();
  }

  std::map<std::string, Node> healthy_;
};

TEST_F(Evidence, ALostNodeIsReportedDeadAfterAnUnbrokenGracePeriod) {
  for (const Trouble trouble : kLosses) {
    for (int spell = 0; spell < 2; ++spell) {
      heal();
      afflict("n0", trouble);
      EXPECT_EQ(harm_after(kGrace - Duration(1)), Texts{});
    }
    EXPECT_THAT(harm_after(Duration(1)), ElementsAre(HasSubstr("report n0 dead")));
  }
  ledger_.members["n0"].failed = true;
  EXPECT_EQ(harm(), Texts{"delete team/n0"});
}

TEST_F(Evidence, ANodeThatHasYetToJoinIsNotDead) {
  afflict("n0", Trouble::deleted);
  ledger_.members["n0"].arriving = true;
  EXPECT_EQ(harm_after(kHour), Texts{});
}

TEST_F(Evidence, AnUnwellNodeIsClosedAndKeepsItsPodsAndIsReplacedOnceEmpty) {
  for (const Trouble trouble : kIllnesses) {
    for (const std::string node : {"n0", "n5"}) {
      heal();
      afflict(node, trouble);
      EXPECT_EQ(steps(), Texts{"fence " + node + " as closed"});
      EXPECT_EQ(harm_after(kDay), Texts{});
      EXPECT_THAT(decide().warnings, ElementsAre(HasSubstr(node + " takes no new pods")));
      EXPECT_EQ(json::View(decide().events.at(0).body)["reason"].text(), "NodeUnwell");
      pods_[node].finished = true;
      EXPECT_THAT(steps(), testing::Contains(HasSubstr("report " + node + " dead")));
      pods_[node].finished = false;
    }
  }
}

TEST_F(Evidence, TimeSpentUnwellDoesNotCountTowardsBeingLost) {
  afflict("n0", Trouble::one_gpu_less);
  wait(kDay);
  afflict("n0", Trouble::not_ready);
  EXPECT_EQ(harm_after(kMinute), Texts{});
}

TEST_F(Evidence, AnyMixOfFaultsOnEveryNodeHarmsNothingAtAnySizeOfCluster) {
  std::vector<Trouble> troubles(kLosses.begin(), kLosses.end());
  troubles.insert(troubles.end(), kIllnesses.begin(), kIllnesses.end());
  for (int size = 6; size >= 2; --size) {
    keep_only(size);
    for (const Trouble first : troubles) {
      for (const Trouble rest : troubles) {
        heal();
        for (int index = 0; index < size; ++index)
          afflict(fmt::format("n{}", index), index == 0 ? first : rest);
        EXPECT_EQ(harm_after(kDay), Texts{}) << size;
        EXPECT_THAT(decide().warnings, ElementsAre(HasSubstr("none is reported dead")));
        EXPECT_EQ(reported(decide(), "n1"), kWholeRoom);
      }
    }
  }
}

TEST_F(Evidence, EmptyNodesAreSparedInAnOutageToo) {
  pods_.clear();
  ledger_.slots.clear();
  for (const char* node : {"n0", "n1", "n2", "n3"}) afflict(node, Trouble::no_gpus);
  EXPECT_EQ(harm_after(kDay), Texts{});
}

TEST_F(Evidence, ALoneNodeIsDeadOnlyIfItCanSaySo) {
  keep_only(1);
  afflict("n0", Trouble::not_ready);
  EXPECT_EQ(harm_after(kDay), Texts{});
  heal();
  afflict("n0", Trouble::labelled);
  EXPECT_EQ(harm_after(kGrace).size(), 1U);
}

TEST_F(Evidence, OneIslandCutOffAmongManyNodesIsAnOutage) {
  add_island("large", "m", 20);
  for (const auto& [name, node] : healthy_) afflict(name, Trouble::not_ready);
  afflict("m0", Trouble::not_ready);
  EXPECT_EQ(harm_after(kDay), Texts{"report m0 dead: it is not Ready"});
}

TEST_F(Evidence, TheLastNodesToComeBackFromAnOutageGetTheWholeGracePeriod) {
  for (const auto& [name, node] : healthy_) afflict(name, Trouble::not_ready);
  wait(kHour);
  decide();
  for (const char* name : {"n1", "n2", "n3", "n4", "n5"}) nodes_[name].ready = true;
  EXPECT_EQ(harm_after(kGrace - Duration(1)), Texts{});
  EXPECT_EQ(harm_after(Duration(1)), Texts{"report n0 dead: it is not Ready"});
}

TEST_F(Evidence, AnOutageThatSpreadsSlowlyIsStoppedButOldFailuresAreNoExcuse) {
  for (const std::string node : {"n0", "n1", "n2"}) {
    afflict(node, Trouble::not_ready);
    EXPECT_EQ(harm_after(5 * kMinute), Texts{"report " + node + " dead: it is not Ready"});
    ledger_.members[node] = {.failed = true, .failed_by_cluster = true};
    ledger_.slots.erase("slot-" + node);
    pods_.erase(node);
  }
  afflict("n3", Trouble::not_ready);
  EXPECT_EQ(harm_after(5 * kMinute), Texts{});
  EXPECT_EQ(harm_after(kHour), Texts{"report n3 dead: it is not Ready"});
}

TEST_F(Evidence, ACordonOrAJumpOfOurClockEndsNothing) {
  for (auto& [name, node] : nodes_) node.cordoned = true;
  EXPECT_EQ(harm_after(kDay), Texts{});
  afflict("n0", Trouble::not_ready);
  ledger_.slots["slot-n1"].deadline = {kNow + kHour, kNow + 2 * kHour};
  decide();
  now_ += 365 * kDay;
  EXPECT_EQ(harm(), Texts{});
}

TEST_F(Evidence, ANodeThatRegistersAgainKeepsItsPodsAndThoseOnTheirWay) {
  run_in_slot("coming", "n0");
  Pod& coming = pods_["coming"];
  coming.node.clear();
  coming.constraints = {.node_selector = parsed(R"({"rack": "r1"})"),
                        .tolerations = tolerating({}, {slot_fence("n0")})};
  for (const char* node : {"n0", "n5"}) afflict(node, Trouble::deleted);
  EXPECT_EQ(harm_after(kMinute), Texts{});
  for (const std::string node : {"n0", "n5"}) nodes_[node] = {.name = node, .ready = true};
  EXPECT_EQ(harm_after(kMinute), Texts{});
  EXPECT_EQ(reported(decide(), "n0"), kWholeRoom);
}

TEST_F(Evidence, WhatWaitsForAnUnwellNodeGoesElsewhere) {
  ledger_.slots["idle"] = {.id = "idle", .reservation = "pr-1", .node = "n0", .size = {8000, 8192}};
  afflict("n0", Trouble::one_gpu_less);
  EXPECT_EQ(reported(decide(), "n0"), kWholeRoom);
  wait(kGrace);
  EXPECT_EQ(reported(decide(), "n0"), (PodRoom{1000, 1024}));
  ledger_.slots["slot-n0"].interruptible = true;
  EXPECT_EQ(reported(decide(), "n0"), kWholeRoom);

  run_in_slot("admitted", "n0");
  pods_["admitted"].node.clear();
  add_pod("gated", 1);
  add_slot("gated", "n0");
  EXPECT_EQ(harm(), (Texts{"delete team/admitted", "release slot-gated from team/gated"}));
}

TEST_F(Evidence, ANodeThatWasCutDownToItsPodsIsNotLeftThatSmall) {
  for (const Trouble last : {Trouble::one_gpu_less, Trouble::no_status, Trouble::deleted}) {
    heal();
    afflict("n0", Trouble::one_gpu_less);
    pods_["n0"].finished = false;
    wait(kGrace);
    ledger_.members["n0"].room = reported(decide(), "n0").value_or(kWholeRoom);
    EXPECT_EQ(ledger_.members["n0"].room, (PodRoom{1000, 1024}));

    afflict("n0", last);
    pods_["n0"].finished = true;
    const RoundPlan next = decide();
    EXPECT_EQ(next.releases.size(), 1);
    EXPECT_EQ(reported(next, "n0"), last == Trouble::one_gpu_less ? kWholeRoom : PodRoom{});
  }
}

TEST_F(Evidence, NewPodsWaitOutADevicePluginsOutage) {
  for (const auto& [name, node] : healthy_) afflict(name, Trouble::no_gpus);
  add_pod("new", 1).gpu_resource = "nvidia.com/gpu";
  EXPECT_THAT(steps(), testing::Each(HasSubstr("as closed")));
  EXPECT_EQ(decide().waiting_pods, 1);
}

TEST_F(Evidence, ANodeWithSlotsIsReportedSmallerOnlyIfThatLasts) {
  for (int spell = 0; spell < 2; ++spell) {
    heal();
    nodes_["n0"].allocatable.millicpus = 32'000;
    wait(kGrace - Duration(1));
    EXPECT_EQ(reported(decide(), "n0"), kWholeRoom);
  }
  wait(Duration(1));
  EXPECT_EQ(reported(decide(), "n0")->millicpus, 32'000);
}

TEST_F(Evidence, ALedgerThatHasForgottenEverythingEndsNothing) {
  afflict("n0", Trouble::no_gpus);
  ledger_.members.clear();
  ledger_.slots.clear();
  ledger_.reservations.clear();
  EXPECT_EQ(harm_after(kDay), Texts{});
  EXPECT_EQ(decide().claims.size(), 6U);
  for (const auto& [name, pod] : pods_) refusals_[name] = "no";
  EXPECT_EQ(harm_after(kDay), Texts{});
  ledger_.island_index.clear();
  EXPECT_EQ(harm_after(kDay), Texts{});
  EXPECT_THAT(decide().warnings, ElementsAre(HasSubstr("the ledger does not list n0")));
}

TEST_F(Evidence, APodOutlivesItsNamespacesGrantButNotItsReservation) {
  ledger_.members["n5"].namespaces.clear();
  EXPECT_EQ(harm(), Texts{});
  EXPECT_THAT(decide().warnings, ElementsAre(HasSubstr("no longer granted")));
  ledger_.members["n5"].deadline = {kNow, kNow};
  EXPECT_EQ(harm(), Texts{"delete team/n5"});
}

TEST_F(Evidence, APodThatGotPastTheFenceGoesOnlyFromANodeThatIsPromised) {
  for (const int gpus : {0, 1}) {
    refusals_["late"] = "no";
    add_pod("late", gpus, "n0").bound_at = kNow;
    ledger_.slots.erase("idle");
    EXPECT_EQ(harm(), Texts{});
    ledger_.slots["idle"] = {.id = "idle", .account = "other", .reservation = "pr-1", .node = "n0"};
    EXPECT_EQ(harm(), Texts{"delete team/late"});
  }
}

TEST_F(Evidence, APodFromBeforeTheFenceStaysThoughOurClockIsBehind) {
  now_ = kNow - kHour;
  nodes_["n5"].fenced_at.reset();
  add_pod("web", 0, "n5").bound_at = kNow;
  const json::Value patch = decide().writes.at(0).body;
  nodes_["n5"].fenced_at =
      parse_time(json::View(patch)["metadata"]["annotations"][kFencedAtAnnotation].text()).value();
  EXPECT_EQ(harm(), Texts{});
}

}  // namespace
}  // namespace berth::kube
