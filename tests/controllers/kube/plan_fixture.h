#pragma once

#include <gtest/gtest.h>

#include "controllers/kube/decide/plan.h"
#include "controllers/kube/names.h"

namespace berth::kube {

using Texts = std::vector<std::string>;
inline constexpr Time kNow{Duration{1'800'000'000}};
inline constexpr Duration kGrace = 2 * kMinute;
inline constexpr Room kWholeRoom{64'000, 1 << 18};

inline Json json(std::string_view text) {
  return Json::parse(text).value();
}

// Six fenced, free nodes of 8 GPUs, n0 to n5.
class PlanTest : public testing::Test {
 protected:
  PlanTest() {
    books_.time = kNow;
    add_island("lab", "n", 6);
  }

  void add_island(const std::string& island, const std::string& prefix, int count) {
    for (int index = 0; index < count; ++index) {
      const std::string name = fmt::format("{}{}", prefix, index);
      books_.island_index[name] = books_.islands.size();
      books_.members[name] = {.room = kWholeRoom};
      nodes_[name] = {.name = name,
                      .labels = {{kIslandLabel, island}, {kModelLabel, "A10"}, {kAcsModelLabel, "A10"}},
                      .fenced_at = kNow - kHour,
                      .allocatable = {8, kWholeRoom.millicpus, kWholeRoom.memory_mib << 20},
                      .resources = {"nvidia.com/gpu"},
                      .ready = true};
      set_fence(name, slot_fence(name));
    }
    books_.islands.push_back({island, "a10.8x", "A10", 8});
  }

  void set_fence(const std::string& node, const std::string& value) {
    nodes_[node].taints = {Json::object({{"key", kFence}, {"value", value}, {"effect", "NoSchedule"}})};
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

  // Gives the node to the subscription sub-1 of the namespace `team`.
  void reserve(const std::string& node) {
    books_.members[node] = {
        .use = Use::whole_node, .running = true, .reservation = "sub-1", .namespaces = {"team"}};
    books_.reservations = {{.id = "sub-1", .active = true, .namespaces = {"team"}}};
    set_fence(node, "sub-1");
    nodes_[node].labels.insert(
        {{kReservationLabel, "sub-1"}, {kAcsNodeTypeLabel, "reserved"}, {kAcsZoneLabel, "lab"}});
  }

  Plan decide() {
    Snapshot cluster;
    for (const auto& [name, node] : nodes_) cluster.nodes.push_back(std::make_shared<Node>(node));
    for (const auto& [name, pod] : pods_) cluster.pods.push_back(std::make_shared<Pod>(pod));
    Plan next = plan({scope_, cluster, books_, conditions_, refusals_, kGrace, now_, uptime_});
    conditions_ = next.conditions;
    return next;
  }

  // Plans now, and lets time pass.
  void wait(Duration length) {
    decide();
    now_ += length;
    uptime_ += length;
  }

  // Every step but events, and the lists that are always restated.
  Texts steps() {
    const Plan next = decide();
    std::vector<Step> all = next.writes;
    for (const Failure& failure : next.failures) all.push_back(failure.step);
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

  Scope scope_{.islands = {kEveryIsland}};
  Books books_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Pod> pods_;
  Labels refusals_;
  Conditions conditions_;
  Time now_ = kNow;
  Duration uptime_{};
};

}  // namespace berth::kube
