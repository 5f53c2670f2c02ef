// For the operator's calendar: who holds what on each island.

#include "ledger/footprint.h"
#include "server/api/holds.h"
#include "server/api/lookup.h"
#include "server/api/pod_holds.h"
#include "server/api/views.h"

namespace berth::server::api {
namespace {

using ledger::IslandState;

Json view_hold(const ledger::State& state, const Hold& hold) {
  return Json::object({{"id", or_null(hold.id)},
                       {"kind", hold.kind},
                       {"account", account_name(state, hold.account)},
                       {"count", hold.share.count},
                       {"used", hold.share.used},
                       {"short_by", hold.share.short_by},
                       {"at_risk", hold.share.at_risk},
                       {"start", view(hold.span.start)},
                       {"end", view(hold.span.end)},
                       {"pods", Json()}});
}

Json view_hold(const ledger::State& state, const PodHold& pods) {
  Hold hold{"", "pods", pods.account, pods.held, {.count = pods.nodes, .used = pods.busy_nodes}};
  if (const ledger::Reservation* reservation = pods.reservation) {
    hold.id = reservation->id;
    hold.span = reservation->span;
    hold.share.short_by = pods.first ? reservation->short_by() : 0;
    hold.share.at_risk = pods.first ? reservation->at_risk() : 0;
  }
  return view_hold(state, hold)
      .set("pods", Json::object({{"count", pods.pods},
                                 {"used", pods.running_pods},
                                 {"held_from", view(std::min(pods.held.start, hold.span.start))}}));
}

int held_for_maintenance(const IslandState& island, Time now) {
  int nodes = 0;
  for (const auto& [serial, window] : island.maintenance) {
    for_each_hold(*window, [&](const std::string& /*island*/, Span held, int count) {
      if (held.contains(now)) nodes += count;
    });
  }
  return nodes;
}

Json view_island(const ledger::State& state, const IslandState& island, const std::vector<PodHold>& pods) {
  Json::Array holds;
  for (const Hold& hold : holds_on(island, state.now())) {
    if (hold.kind != "pods") holds.push_back(view_hold(state, hold));
  }
  for (const PodHold& hold : pods) holds.push_back(view_hold(state, hold));
  Json json = Json::object({{"name", island.name()},
                            {"instance_type", island.spec->instance_type},
                            {"region", island.spec->region},
                            {"zone", island.spec->zone},
                            {"nodes", island.size()},
                            {"spares", island.spec->spares},
                            {"down", island.down},
                            {"sellable", island.sellable()},
                            {"sold", island.calendar.load_at(state.now())},
                            {"maintenance", held_for_maintenance(island, state.now())}});
  json.set("holds", std::move(holds));
  return json;
}

Answer list_islands(const Exchange& exchange, Work& work) {
  auto pods = pod_holds(work.state());
  Json::Array islands;
  for (const IslandState* island : BERTH_TRY(chosen_islands(exchange.in, work.state()))) {
    islands.push_back(view_island(work.state(), *island, pods[island->name()]));
  }
  Json json = Json::object();
  json.set("islands", std::move(islands));
  return json;
}

}  // namespace

Routes island_routes() {
  using namespace field;
  return {{"GET", "/v1/admin/islands", "listIslands", Access::operator_only, list_islands, {text("island")}}};
}

}  // namespace berth::server::api
