// Decisions that a control plane cannot be made to ask for, or only slowly.

#include "kube/decide/plan.h"

#include <gtest/gtest.h>

#include "kube/decide/selectors.h"
#include "kube/decide/webhook.h"
#include "kube/names.h"

namespace berth::kube {
namespace {

using Texts = std::vector<std::string>;
constexpr Time kNow{Duration{1'800'000'000}};

Json json(std::string_view text) {
  return Json::parse(text).value();
}

// Six fenced, free nodes of 8 GPUs, n0 to n5.
class PlanTest : public testing::Test {
 protected:
  PlanTest() {
    books_.time = kNow;
    books_.islands = {{"lab", "a10.8x", "A10", 8}};
    for (int index = 0; index < 6; ++index) {
      const std::string name = fmt::format("n{}", index);
      books_.island_index[name] = 0;
      books_.members[name] = {};
      nodes_[name] = {
          .name = name,
          .labels = {{kIslandLabel, "lab"}, {kModelLabel, "A10"}, {kAcsModelLabel, "A10"}},
          .taints = {Json::object({{"key", kFence}, {"value", slot_fence(name)}, {"effect", "NoSchedule"}})},
          .fenced_at = kNow - kHour,
          .allocatable = {8, 64'000, std::int64_t{1} << 38},
          .ready = true};
    }
  }

  Pod& add_pod(const std::string& name, std::int64_t gpus, const std::string& node = "") {
    Pod pod{.uid = name, .name_space = "team", .name = name, .requests = {.gpus = gpus}, .node = node};
    if (node.empty()) pod.gates = {kGate};
    return pods_[name] = pod;
  }

  Slot& add_slot(const std::string& pod, const std::string& node) {
    const std::string id = "slot-" + pod;
    return books_.slots[id] = {.id = id,
                               .node = node,
                               .ready = true,
                               .pod_uid = pod,
                               .pod_namespace = "team",
                               .pod_name = pod};
  }

  Plan decide() {
    Snapshot cluster;
    for (const auto& [name, node] : nodes_) cluster.nodes.push_back(std::make_shared<Node>(node));
    for (const auto& [name, pod] : pods_) cluster.pods.push_back(std::make_shared<Pod>(pod));
    conditions_ = track_conditions(conditions_, cluster, books_, now_);
    return plan({{.islands = {kEveryIsland}}, cluster, books_, conditions_, refusals_, 2 * kMinute, now_});
  }

  // Every step but events, and the two lists that are always restated.
  Texts steps() {
    const Plan next = decide();
    std::vector<Step> all = next.writes;
    all.insert(all.end(), next.reports.begin(), next.reports.end());
    for (const Release& release : next.releases) all.push_back(release.step);
    for (const Drained& drained : next.drained) all.push_back(drained.step);
    for (const Claim& claim : next.claims) all.push_back(claim.step);
    Texts summaries;
    for (const Step& step : all) {
      if (step.method != "PUT" && !step.path.ends_with("/events")) summaries.push_back(step.summary);
    }
    return summaries;
  }

  Books books_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Pod> pods_;
  Labels refusals_;
  Conditions conditions_;
  Time now_ = kNow;
};

TEST_F(PlanTest, ANodeIsReportedDeadOnlyAfterAnUnbrokenGracePeriod) {
  for (const bool ready : {false, true, false}) {
    nodes_["n0"].ready = ready;
    EXPECT_EQ(steps(), Texts{});
    now_ += kMinute;
  }
  EXPECT_EQ(steps(), Texts{});
  now_ += kMinute;
  EXPECT_EQ(steps(), Texts{"report n0 dead: it is not Ready"});
}

TEST_F(PlanTest, NoNodeIsReportedDeadWhenMostFallSilentTogether) {
  for (const char* name : {"n0", "n1", "n2", "n3"}) nodes_[name].ready = false;
  decide();
  now_ += kHour;
  EXPECT_EQ(steps(), Texts{});
  EXPECT_EQ(decide().warnings.size(), 1U);
  nodes_["n3"].ready = true;
  EXPECT_EQ(steps().size(), 3U);
}

TEST_F(PlanTest, ADeletedNodeIsDeadUnlessItHasYetToJoin) {
  nodes_.erase("n0");
  nodes_.erase("n1");
  books_.members["n0"] = {.use = Use::slots, .running = true};
  books_.members["n1"] = {.use = Use::slots, .arriving = true};
  decide();
  now_ += kHour;
  EXPECT_EQ(steps(), Texts{"report n0 dead: it is not in the cluster"});
}

TEST_F(PlanTest, APodThatTheLedgerWillNotAdoptStaysAndKeepsItsNodeOffTheBooks) {
  books_.members.erase("n0");
  add_pod("old", 4, "n0");
  EXPECT_EQ(steps(), Texts{"adopt team/old"});
  refusals_["old"] = "no";
  EXPECT_EQ(steps(), Texts{});
  EXPECT_EQ(decide().reports.back().body["nodes"].items().size(), 5U);
  pods_["old"].bound_at = kNow;
  EXPECT_EQ(steps(), Texts{"delete team/old"});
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
  pod.placement.tolerations = tolerating({}, {slot_fence("n0")});
  Slot& slot = add_slot("pinned", "n0");
  EXPECT_EQ(steps(), Texts{});
  slot.node = "n1";
  EXPECT_EQ(steps(), Texts{"delete team/pinned"});
}

TEST_F(PlanTest, ASlotWhosePodIsMissingIsReleasedOnlyAfterALookAtTheApiServer) {
  add_slot("missing", "n0");
  EXPECT_EQ(decide().releases.at(0).pod_path, "/api/v1/namespaces/team/pods/missing");
}

TEST_F(PlanTest, AReservedPodIsServedBeforeAFloodOfOlderMoreUrgentOnes) {
  for (int index = 0; index < 100; ++index) add_pod(fmt::format("flood-{}", index), 1).priority = 1000;
  add_pod("reserved", 2).created_at = kNow;
  books_.reservations = {{.id = "pr-1", .of_pods = true, .pod_gpus = 2, .namespaces = {"team"}}};
  EXPECT_EQ(steps().front(), "claim a slot for team/reserved");
}

TEST_F(PlanTest, APodWithAHostPortIsKeptFromOtherAccountsReservedSlots) {
  add_pod("squatter", 1).host_ports = {8080};
  books_.slots["idle"] = {.id = "idle", .account = "other", .reservation = "pr-1", .node = "n0"};
  nodes_["n1"].cordoned = true;
  EXPECT_EQ(read_texts(decide().claims.at(0).step.body["nodes"]), (Texts{"n2", "n3", "n4", "n5"}));
}

TEST_F(PlanTest, WhatDaemonSetsTakeIsNotOfferedToPods) {
  Pod& agent = add_pod("agent", 0, "n0");
  agent.node_agent = true;
  agent.requests.millicpus = 1500;
  agent.bound_at = kNow;
  EXPECT_EQ(steps(), Texts{});
  EXPECT_EQ(decide().reports.back().body["nodes"].items().at(0)["pod_millicpus"].integer(), 62'500);
}

TEST(Books, AReplyWithAPartMissingIsRefused) {
  EXPECT_TRUE(
      read_books(json(R"({"time":"2027-01-01","islands":[],"nodes":[],"slots":[],"reservations":[]})")));
  EXPECT_FALSE(read_books(json(R"({"time":"2027-01-01","islands":[],"nodes":[],"reservations":[]})")));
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
  const Pod pod = read_pod(json(R"({"spec": {"overhead": {"cpu": "100m"},
    "initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": "1", "memory": "1Ki"}}},
                       {"resources": {"requests": {"cpu": "8", "amd.com/gpu": "4"}}}],
    "containers": [{"resources": {"requests": {"cpu": "2", "memory": "2Ki", "amd.com/gpu": "1"}}}]}})"));
  EXPECT_EQ(pod.requests, (Resources{4, 9100, 3072}));
  EXPECT_EQ(pod.gpu_resource, "amd.com/gpu");
}

TEST(Selectors, NarrowingKeepsThePodsOwnTermsAndLeavesNoWayRound) {
  const Placement own{.node_terms = json(R"([{},
      {"matchExpressions": [{"key": "rack", "operator": "In", "values": ["r1"]}]},
      {"matchExpressions": [{"key": "age", "operator": "Lt", "values": ["3"]}]}])")
                                        .items()};
  const auto with = [](const Json& affinity) {
    return read_placement(Json::object({{"affinity", affinity}}));
  };
  const Placement pinned = with(pinned_to(own, "n0"));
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
    EXPECT_FALSE(review_admission(json(text))) << text;
  }
  EXPECT_TRUE(review_admission(json(R"({"request": {"uid": "1", "object": {"spec": {"tolerations": [7],
      "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
        {"nodeSelectorTerms": [7, {"matchFields": [7]}]}}}}}}})")));
}

}  // namespace
}  // namespace berth::kube
