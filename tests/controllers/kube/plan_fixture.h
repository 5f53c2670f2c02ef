#pragma once

#include <gtest/gtest.h>

#include "controllers/kube/decide/plan.h"
#include "controllers/kube/names.h"

namespace berth::kube {

using Texts = std::vector<std::string>;
inline constexpr Time kNow{Duration{1'800'000'000}};
inline constexpr Duration kGrace = 2 * kMinute;
inline constexpr PodRoom kWholeRoom{64'000, 1 << 18};

inline json::Value parsed(std::string_view text) {
  return json::parse(text).value();
}

// Six fenced, free nodes of 8 GPUs, n0 to n5.
class PlanTest : public testing::Test {
 protected:
  PlanTest() {
    ledger_.time = kNow;
    add_island("lab", "n", 6);
  }

  void add_island(const std::string& island, const std::string& prefix, int count) {
    for (int index = 0; index < count; ++index) {
      const std::string name = fmt::format("{}{}", prefix, index);
      ledger_.island_index[name] = ledger_.islands.size();
      ledger_.members[name] = {.room = kWholeRoom};
      nodes_[name] = {.name = name,
                      .labels = {{kIslandLabel, island}, {kModelLabel, "A10"}, {kAcsModelLabel, "A10"}},
                      .fenced_at = kNow - kHour,
                      .allocatable = {8, kWholeRoom.millicpus, kWholeRoom.memory_mib << 20},
                      .resources = {"nvidia.com/gpu"},
                      .ready = true};
      set_fence(name, slot_fence(name));
    }
    ledger_.islands.push_back({island, "a10.8x", "A10", 8});
  }

  void set_fence(const std::string& node, const std::string& value) {
    nodes_[node].taints =
        json::Array{json::Object{{"key", kFence}, {"value", value}, {"effect", "NoSchedule"}}};
  }

  Pod& add_pod(const std::string& name, std::int64_t gpus, const std::string& node = "") {
    Pod pod{.uid = name, .name_space = "team", .name = name, .requests = {.gpus = gpus}, .node = node};
    if (node.empty()) pod.gates = {kGate};
    return pods_[name] = pod;
  }

  PodSlot& add_slot(const std::string& pod, const std::string& node) {
    const std::string id = "slot-" + pod;
    return ledger_.slots[id] = {.id = id,
                                .node = node,
                                .ready = true,
                                .pod_uid = pod,
                                .pod_namespace = "team",
                                .pod_name = pod};
  }

  // Gives the node to the subscription sub-1 of the namespace `team`.
  void reserve(const std::string& node) {
    ledger_.members[node] = {
        .use = NodeUse::whole_node, .running = true, .reservation = "sub-1", .namespaces = {"team"}};
    ledger_.reservations = {{.id = "sub-1", .active = true, .namespaces = {"team"}}};
    set_fence(node, "sub-1");
    nodes_[node].labels.insert(
        {{kReservationLabel, "sub-1"}, {kAcsNodeTypeLabel, "reserved"}, {kAcsZoneLabel, "lab"}});
  }

  RoundPlan decide() {
    ClusterSnapshot cluster;
    for (const auto& [name, node] : nodes_) cluster.nodes.push_back(std::make_shared<Node>(node));
    for (const auto& [name, pod] : pods_) cluster.pods.push_back(std::make_shared<Pod>(pod));
    RoundPlan next = plan({scope_, cluster, ledger_, timers_, refusals_, kGrace, now_, uptime_});
    timers_ = next.timers;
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
    const RoundPlan next = decide();
    Texts summaries;
    for (const KubeStep& step : next.writes) {
      if (step.kind != KubeStep::Kind::list_fenced_nodes && step.kind != KubeStep::Kind::event)
        summaries.push_back(step.summary);
    }
    const auto add = [&](const LedgerStep& step) { summaries.push_back(summary_of(step)); };
    for (const DeadNode& dead : next.dead_nodes) add(dead.step);
    for (const RestoreNode& recovered : next.recovered_nodes) add(recovered);
    for (const SlotRelease& release : next.releases) add(release.step);
    for (const ReportDrained& drained : next.drained_nodes) add(drained);
    for (const SlotClaim& claim : next.claims) add(claim.step);
    return summaries;
  }

  Scope scope_{.islands = {kEveryIsland}};
  LedgerSnapshot ledger_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Pod> pods_;
  Labels refusals_;
  NodeTimers timers_;
  Time now_ = kNow;
  Duration uptime_{};
};

}  // namespace berth::kube
