// Decisions that a control plane cannot be made to ask for, or only slowly.

#include "controllers/kube/decide/plan.h"

#include <gtest/gtest.h>

#include "base/core/text.h"
#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/decide/webhook.h"
#include "controllers/kube/plan_fixture.h"

namespace berth::kube {
namespace {

TEST_F(PlanTest, APodThatTheLedgerWillNotAdoptStaysAndKeepsItsNodeOutOfTheLedger) {
  ledger_.members.erase("n0");
  add_pod("old", 4, "n0");
  EXPECT_EQ(steps(), Texts{"adopt team/old"});
  refusals_["old"] = "no";
  EXPECT_EQ(steps(), Texts{});
  EXPECT_EQ(decide().members.value().nodes.size(), 5U);
}

TEST_F(PlanTest, APodIsNotAdmittedUntilItsNodeReallyHasRoom) {
  add_pod("leaving", 8, "n0").terminating = true;
  add_pod("next", 1);
  add_slot("next", "n0");
  EXPECT_EQ(steps(), Texts{});
  pods_["leaving"].finished = true;
  EXPECT_EQ(steps(), Texts{"admit team/next to slot-next"});
}

TEST_F(PlanTest, AnAdmittedPodWhoseSlotHasMovedIsDeleted) {
  Pod& pod = add_pod("pinned", 1);
  pod.gates.clear();
  pod.marks = {{kSlotMark, "slot-pinned"}};
  pod.constraints.tolerations = tolerating({}, {slot_fence("n0")});
  PodSlot& slot = add_slot("pinned", "n0");
  EXPECT_EQ(steps(), Texts{});
  slot.node = "n1";
  EXPECT_EQ(steps(), Texts{"delete team/pinned"});

  // Unless it has started since we last heard of it.
  pod.version = "7";
  EXPECT_EQ(json::View(decide().writes.at(1).body)["preconditions"]["resourceVersion"].text(), "7");
}

TEST_F(PlanTest, ASlotWhosePodIsMissingIsReleasedOnlyAfterALookAtTheApiServer) {
  add_slot("missing", "n0");
  EXPECT_EQ(steps(), Texts{"release slot-missing from team/missing"});
  EXPECT_TRUE(decide().releases.at(0).pod_is_missing);
}

TEST_F(PlanTest, AReservedPodIsServedBeforeAFloodOfOlderMoreUrgentOnes) {
  for (int index = 0; index < 100; ++index) add_pod(fmt::format("flood-{}", index), 1).priority = 1000;
  add_pod("reserved", 2).created_at = kNow;
  ledger_.reservations = {{.id = "pr-1", .of_pods = true, .pod_gpus = 2, .namespaces = {"team"}}};
  EXPECT_EQ(steps().front(), "claim a slot for team/reserved");
}

TEST_F(PlanTest, APodWithAHostPortIsKeptFromOtherAccountsReservedSlots) {
  add_pod("squatter", 1).host_ports = {8080};
  ledger_.slots["idle"] = {.id = "idle", .account = "other", .reservation = "pr-1", .node = "n0"};
  nodes_["n1"].cordoned = true;
  EXPECT_EQ(decide().claims.at(0).step.nodes.value(), (Texts{"n2", "n3", "n4", "n5"}));
}

TEST_F(PlanTest, WhatDaemonSetsTakeIsNotOfferedToPods) {
  Pod& agent = add_pod("agent", 0, "n0");
  agent.node_agent = true;
  agent.requests.millicpus = 1500;
  agent.bound_at = kNow;
  EXPECT_EQ(steps(), Texts{});
  EXPECT_EQ(decide().members.value().nodes.at(0).pod_millicpus, 62'500);
}

TEST_F(PlanTest, APodThatCouldGetMoreGpusThanItCountsHasNoSlot) {
  ledger_.reservations = {
      {.id = "pr-1", .of_pods = true, .active = true, .pod_gpus = 1, .namespaces = {"team"}}};
  nodes_["n0"].resources.insert(
      {"rdma/hca", "aws.amazon.com/neuroncore", "nvidia.com/gpu.shared", "nvidia.com/mig-1g.10gb"});
  const auto submit = [&](const std::string& also, const char* containers = "containers",
                          const char* claims = "[]") {
    const json::Object requests{{"nvidia.com/gpu", "1"}, {also, "1"}};
    const json::Object container{{"resources", {{"requests", requests}}}};
    const json::Object spec{{containers, json::Array{container}}, {"resourceClaims", parsed(claims)}};
    Pod pod = read_pod(
        json::Value{{"metadata", {{"uid", "p"}, {"namespace", "team"}, {"name", "p"}}}, {"spec", spec}});
    pod.gates = {kGate};
    pods_["p"] = pod;
    return steps();
  };
  for (const char* resource :
       {"deviceclass.resource.kubernetes.io/gpu.nvidia.com", "example.com/a-device-class",
        "aws.amazon.com/neuroncore", "nvidia.com/gpu.shared", "nvidia.com/mig-1g.10gb"}) {
    EXPECT_EQ(submit(resource), Texts{}) << resource;
    EXPECT_EQ(submit(resource, "initContainers"), Texts{}) << resource;
  }
  EXPECT_EQ(submit("ephemeral-storage"), Texts{"claim a slot for team/p"});
  submit("rdma/hca");
  EXPECT_EQ(decide().claims.at(0).step.nodes.value(), Texts{"n0"});
  EXPECT_EQ(submit("cpu", "containers", R"([{"name": "gpus", "resourceClaimName": "eight"}])"), Texts{});

  add_slot("p", "n0");
  EXPECT_EQ(steps(), Texts{"release slot-p from team/p"});
}

TEST_F(PlanTest, APodWithAResourceClaimMayUseItsAccountsWholeNodesOrUnfencedOnes) {
  reserve("n0");
  add_pod("plain", 1);
  add_pod("shared", 1).uncounted_devices = true;
  Pod& whole = add_pod("whole", 1);
  whole.uncounted_devices = whole.whole_node = true;
  nodes_["outside"] = {.name = "outside", .allocatable = {.gpus = 8}, .ready = true};
  EXPECT_EQ(steps(), (Texts{"pass team/shared to unfenced nodes", "admit team/whole to sub-1",
                            "claim a slot for team/plain"}));
}

TEST_F(PlanTest, WithOverflowAPodIsPassedOnOnlyOnceItHasBeenRefusedASlot) {
  scope_.overflow = true;
  add_pod("extra", 8);
  EXPECT_EQ(steps(), Texts{"claim a slot for team/extra"});
  refusals_[decide().claims.at(0).group] = "full";
  EXPECT_EQ(steps(), Texts{"pass team/extra to unfenced nodes"});
  scope_.overflow = false;
  EXPECT_EQ(steps(), Texts{});
}

TEST_F(PlanTest, EveryNodeOfAVeryLargeClusterIsGuardedByAListThatTheApiServerCanHold) {
  const auto lists = [&] {
    Texts texts;
    for (const KubeStep& step : decide().writes) {
      if (step.kind == KubeStep::Kind::list_fenced_nodes)
        texts.push_back(json::View(step.body)["metadata"]["annotations"]["berth/fenced-nodes"].text());
    }
    return texts;
  };
  EXPECT_EQ(lists(), Texts{" n0 n1 n2 n3 n4 n5 "});
  add_island("large", std::string(58, 'g'), 20'000);
  Names guarded;
  for (const std::string& list : lists()) {
    EXPECT_LT(list.size(), (256U << 10) - 100);
    EXPECT_TRUE(list.starts_with(' ') && list.ends_with(' '));
    for (const std::string_view name : split(trim(list), ' ')) guarded.emplace(name);
  }
  EXPECT_EQ(guarded.size(), nodes_.size());

  scope_.islands = {"lab"};
  std::erase_if(nodes_, [](const auto& entry) { return entry.first.starts_with('g'); });
  EXPECT_EQ(lists(), (Texts{" n0 n1 n2 n3 n4 n5 ", " ", " ", " ", " "}));
}

TEST(Quantity, ReadsEveryFormAndRoundsUp) {
  const std::map<std::string, std::int64_t> cases{{"0", 0},
                                                  {"16", 16},
                                                  {"1.5Gi", 1'610'612'736},
                                                  {"129M", 129'000'000},
                                                  {"12e3", 12'000},
                                                  {"1E+2", 100},
                                                  {"100m", 1},
                                                  {"1001m", 2},
                                                  {".5k", 500},
                                                  {"5n", 1},
                                                  {"1Ki", 1024},
                                                  {"9Ei", std::int64_t{1} << 50},
                                                  {"1e99", std::int64_t{1} << 50}};
  for (const auto& [text, value] : cases) EXPECT_EQ(parse_quantity(text), value) << text;
  EXPECT_EQ(parse_quantity("0.1", 1000), 100);
  EXPECT_EQ(parse_quantity("250m", 1000), 250);
  for (const char* text : {"", "Gi", ".", "1.2.3", "1GB", "1e", "1e+", "1?", "-1"}) {
    EXPECT_FALSE(parse_quantity(text)) << text;
  }
}

TEST(Pods, RequestsAreCountedAsTheSchedulerDoes) {
  const Pod pod = read_pod(parsed(R"({"spec": {"overhead": {"cpu": "100m"},
    "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": "1", "memory": "1Ki"}}},
                       {"resources": {"requests": {"cpu": "8", "amd.com/gpu": "4"}}}],
    "containers": [{"resources": {"requests": {"cpu": "2", "memory": "2Ki", "amd.com/gpu": "1"}}}]}})"));
  EXPECT_EQ(pod.requests, (Resources{4, 9100, 3072}));
  EXPECT_EQ(pod.gpu_resource, "amd.com/gpu");
}

TEST(Selectors, NarrowingKeepsThePodsOwnTermsAndLeavesNoWayRound) {
  const Constraints own{.node_terms = parsed(R"([{},
      {"matchExpressions": [{"key": "rack", "operator": "In", "values": ["r1"]}]},
      {"matchExpressions": [{"key": "age", "operator": "Lt", "values": ["3"]}]}])")
                                          .as_array()};
  const auto with = [](const json::Value& affinity) {
    return read_constraints(json::Value{{"affinity", affinity}});
  };
  const Constraints pinned = with(pinned_to(own, "n0"));
  EXPECT_TRUE(selects(pinned, "n0", {{"age", "2"}}));
  EXPECT_FALSE(selects(pinned, "n0", {{"age", "3"}, {"rack", "r2"}}));
  EXPECT_FALSE(selects(pinned, "n1", {{"age", "2"}, {"rack", "r1"}}));
  EXPECT_FALSE(is_confined(own));
  EXPECT_TRUE(is_confined(with(confined(own))));
  EXPECT_FALSE(selects(with(confined(own)), "n0", {{"rack", "r1"}, {kIslandLabel, "lab"}}));
}

TEST(Names, AnyModelOrIslandMakesALabel) {
  EXPECT_EQ(label_value(" RTX PRO 6000 (Server)"), "RTX-PRO-6000--Server");
  EXPECT_EQ(label_value(std::string(62, 'a') + " b"), std::string(62, 'a'));
  EXPECT_TRUE(same_model("rtx-pro-6000", "RTX PRO 6000"));
}

TEST(Webhook, RefusesWhatIsNotAReviewOfAPod) {
  for (const char* text :
       {"null", "[]", R"({"request": {"uid": "1"}})", R"({"request": {"object": {"spec": {}}}})"}) {
    EXPECT_FALSE(review_admission(parsed(text))) << text;
  }
  EXPECT_TRUE(review_admission(parsed(R"({"request": {"uid": "1", "object": {"spec": {"tolerations": [7],
      "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
        {"nodeSelectorTerms": [7, {"matchFields": [7]}]}}}}}}})")));
}

}  // namespace
}  // namespace berth::kube
