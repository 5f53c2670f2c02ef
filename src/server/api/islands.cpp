// For the operator's calendar: who holds what on each island.

#include "server/api/holds.h"
#include "server/api/lookup.h"
#include "server/api/views.h"

namespace berth::server::api {
namespace {

using ledger::IslandState;

Json view_island(const ledger::State& state, const IslandState& island) {
  Json::Array holds;
  for (const Hold& hold : holds_on(island, state.now())) {
    holds.push_back(Json::object({{"id", or_null(hold.id)},
                                  {"kind", hold.kind},
                                  {"account", account_name(state, hold.account)},
                                  {"count", hold.share.count},
                                  {"used", hold.share.used},
                                  {"short_by", hold.share.short_by},
                                  {"at_risk", hold.share.at_risk},
                                  {"start", view(hold.span.start)},
                                  {"end", view(hold.span.end)}}));
  }
  Json json = Json::object({{"name", island.name()},
                            {"instance_type", island.spec->instance_type},
                            {"region", island.spec->region},
                            {"zone", island.spec->zone},
                            {"nodes", island.size()},
                            {"spares", island.spec->spares},
                            {"down", island.down},
                            {"sellable", island.sellable()},
                            {"sold", island.calendar.load_at(state.now())}});
  json.set("holds", std::move(holds));
  return json;
}

Answer list_islands(const Exchange& exchange, Work& work) {
  Json::Array islands;
  for (const IslandState* island : BERTH_TRY(chosen_islands(exchange.in, work.state()))) {
    islands.push_back(view_island(work.state(), *island));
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
