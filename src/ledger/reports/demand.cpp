#include "ledger/reports/demand.h"

#include <algorithm>
#include <functional>

namespace berth::ledger {

Want want_of(const State& state, const WaitingRequest& request) {
  const auto pool_of = [&](const RequestChoice& it) { return state.find_pool(it.zone, it.instance_type); };
  const RequestChoice& first = request.choices.front();
  const Pool* pool = pool_of(first);
  const Pool& nodes = pool->nodes();
  const Time start = std::max(request.earliest_start, state.now());
  return {.nodes = {nodes.zone, nodes.type->name, nodes.type->accelerator.model, nodes.gpus()},
          .gpus = request.gpus_wanted,
          .whole_nodes = pool == &nodes ? first.count : 0,
          .span = {start, start + request.length},
          .waited = state.now() - request.created_at,
          .flexible = std::ranges::any_of(
              request.choices, [&](const RequestChoice& it) { return &pool_of(it)->nodes() != &nodes; }),
          .passed_over = request.passed_over.has_value()};
}

void DemandSurvey::add(const Want& want) {
  Tally& tally = tallies_[{want.nodes.zone, want.nodes.instance_type}];
  Demand& demand = tally.demand;
  demand.nodes = want.nodes;
  if (want.passed_over) {
    ++demand.passed_over;
    return;
  }
  const std::int64_t gpu_seconds = want.gpus * (want.span.end - want.span.start).count();
  ++demand.requests;
  demand.gpu_seconds += gpu_seconds;
  if (want.flexible) demand.flexible_gpu_seconds += gpu_seconds;
  demand.longest_wait = std::max(demand.longest_wait, want.waited);
  if (want.gpus > 0) tally.gpus.add(want.span, want.gpus);
  if (want.gpus == 0) tally.whole_nodes.add(want.span, want.whole_nodes);
}

std::vector<Demand> DemandSurvey::finish() const {
  const Span always{Time{}, kForever};
  std::vector<Demand> all;
  for (const auto& [key, tally] : tallies_) {
    Demand& demand = all.emplace_back(tally.demand);
    const int node_gpus = demand.nodes.gpus;
    demand.peak_gpus = tally.gpus.peak(always);
    demand.peak_nodes =
        node_gpus > 0 ? (demand.peak_gpus + node_gpus - 1) / node_gpus : tally.whole_nodes.peak(always);
  }
  std::ranges::stable_sort(all, std::greater(), &Demand::gpu_seconds);
  return all;
}

}  // namespace berth::ledger
