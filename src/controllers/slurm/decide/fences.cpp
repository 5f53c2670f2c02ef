// A fence is never changed, only replaced, and goes only once Slurm shows its nodes behind others. So every
// state that slurmctld might save is safe, and two copies of the controller cannot overwrite each other.

#include <algorithm>

#include "controllers/slurm/decide/cluster_view.h"
#include "controllers/slurm/decide/names.h"

namespace berth::slurm {
namespace {

SlurmStep raise_fence(const PlanInput& input, Reservation fence) {
  std::string summary = fmt::format("fence {} from {}", hostlist_of(fence.nodes),
                                    fence.start == kClosed ? "now" : format_time(fence.start));
  // With a stale ledger, only our own time keeps the name from that of a fence which someone has altered.
  fence.name = fence_name(input.scope.cluster, input.ledger.time, summary + format_time(input.now));
  return {.kind = SlurmStep::Kind::create, .summary = std::move(summary), .wanted = std::move(fence)};
}

// Of the fences that are not as wanted, keeps those that are still the earliest on a node which lacks its
// own.
void remove_fences(const std::vector<const Reservation*>& others, std::map<std::string_view, Time> lacking,
                   RoundPlan& plan) {
  for (const Reservation* fence : others) {
    bool needed = false;
    for (const std::string& node : fence->nodes) {
      const auto earliest = lacking.find(node);
      if (earliest == lacking.end() || earliest->second <= fence->start) continue;
      earliest->second = fence->start;
      needed = true;
    }
    if (!needed)
      plan.writes.push_back(
          {.kind = SlurmStep::Kind::remove, .summary = "remove " + fence->name, .present = *fence});
  }
}

}  // namespace

bool plan_fences(const ClusterView& view, RoundPlan& plan) {
  const PlanInput& input = view.input;
  std::map<Time, Reservation> missing;  // by start
  for (const auto& [name, fenced] : view.nodes) {
    const auto [fence, is_new] = missing.try_emplace(fenced.wanted_fence);
    if (is_new) fence->second = closed_reservation("", {}, {fenced.wanted_fence, kForever});
    fence->second.nodes.insert(name);
  }

  // In one order, so that of two alike every copy keeps the same.
  std::vector<const Reservation*> fences = view.fences;
  std::ranges::sort(fences, {}, &Reservation::name);
  std::vector<const Reservation*> others;
  for (const Reservation* fence : fences) {
    const auto wanted = missing.find(fence->start > input.now ? fence->start : kClosed);
    if (wanted != missing.end() && serves_as(*fence, wanted->second, input.now) &&
        harmful_flag(*fence).empty()) {
      missing.erase(wanted);
    } else {
      others.push_back(fence);
    }
  }

  std::map<std::string_view, Time> lacking;
  for (const auto& [start, fence] : missing) {
    plan.writes.push_back(raise_fence(input, fence));
    for (const std::string& node : fence.nodes) lacking[node] = kForever;
  }
  remove_fences(others, std::move(lacking), plan);
  return missing.empty();
}

}  // namespace berth::slurm
