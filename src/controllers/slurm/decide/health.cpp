// Which nodes are reported dead, or well again.

#include <algorithm>

#include "base/core/text.h"
#include "controllers/slurm/decide/cluster_view.h"

namespace berth::slurm {
namespace {

using controllers::Diagnosis;
using controllers::Health;

// A node that is powered down to save energy does not respond, but starts when a job needs it.
bool is_silent(const Node& node) {
  return node.is("NOT_RESPONDING") &&
         (node.is("DOWN") ||
          !(node.is("POWERED_DOWN") || node.is("POWERING_DOWN") || node.is("POWERING_UP")));
}

// Slurm ends the jobs of a node that is down. In the other states they run on, but no new one starts.
Diagnosis diagnose(const Node& node) {
  const auto said = [&](std::string_view state) {
    return fmt::format("Slurm has it as {}{}", state, node.reason.empty() ? "" : ": " + quote(node.reason));
  };
  if (node.is("DOWN")) return {Health::lost, said("DOWN")};
  for (const char* state : {"DRAIN", "FAIL", "ERROR", "INVALID_REG"}) {
    if (node.is(state)) return {Health::unwell, said(state)};
  }
  return is_silent(node) ? Diagnosis{Health::unwell, said("NOT_RESPONDING")} : Diagnosis{};
}

}  // namespace

// A failure ends a booking's jobs, so it waits for them on a node that may be running them well. The queue's
// jobs are left to run on a failed node, so the ledger can hear at once, and name another node for what is
// next.
void plan_health(const ClusterView& view, RoundPlan& plan) {
  const PlanInput& input = view.input;
  std::vector<controllers::WatchedNode> nodes;
  nodes.reserve(view.nodes.size());
  for (const auto& [name, fenced] : view.nodes)
    nodes.push_back(
        {name, fenced.island, fenced.member, diagnose(*fenced.node).health, is_silent(*fenced.node)});
  controllers::HealthWatch watch = watch_health(nodes, input.memory.timers, input.uptime, input.node_grace);
  plan.memory.timers = std::move(watch.timers);
  plan.warnings.insert(plan.warnings.end(), watch.warnings.begin(), watch.warnings.end());

  for (const std::string& name : watch.settled) {
    const FencedNode& fenced = view.nodes.at(name);
    const auto [health, fault] = diagnose(*fenced.node);
    if (health == Health::well) {
      if (fenced.member->failed_by_cluster && fenced.jobs.empty())
        plan.notices.emplace_back(controllers::RestoreNode{name});
    } else if (fenced.member->failed) {
      continue;
    } else if (health == Health::unwell && !fenced.member->reservation.empty() && !fenced.jobs.empty()) {
      plan.warnings.push_back(fmt::format("{} is replaced when its last job has gone: {}", name, fault));
    } else {
      plan.notices.emplace_back(controllers::FailNode{name, fault, health == Health::lost});
    }
  }
}

}  // namespace berth::slurm
