// For the operator's calendar: who holds what on each island.

#include "ledger/placement/footprint.h"
#include "server/rest/holds.h"
#include "server/rest/lookup.h"
#include "server/rest/pod_holds.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::IslandState;

Json view_hold(const Hold& hold, Json account) {
  return Json::object({{"id", or_null(hold.id)},
                       {"kind", hold.kind},
                       {"account", std::move(account)},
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
  return view_hold(hold, account_name(state, hold.account))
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

Json view_island(const ledger::State& state, const IslandState& island) {
  return Json::object({{"name", island.name()},
                       {"instance_type", island.spec->instance_type},
                       {"region", island.spec->region},
                       {"zone", island.spec->zone},
                       {"nodes", island.size()},
                       {"spares", island.spec->spares},
                       {"down", island.down},
                       {"sellable", island.sellable()},
                       {"sold", island.calendar.load_at(state.now())},
                       {"maintenance", held_for_maintenance(island, state.now())}});
}

// Each island is seen at one instant. Its holds can number tens of thousands, and are put into words later.
struct Seen {
  std::string name;
  Json island;
  std::vector<Hold> holds;
  std::unordered_map<std::string, Json> account_names;
};

Seen see(const ledger::State& state, const IslandState& island) {
  Seen seen{island.name(), view_island(state, island), holds_on(island, state.now())};
  for (const Hold& hold : seen.holds) {
    const auto [name, is_new] = seen.account_names.try_emplace(hold.account);
    if (is_new) name->second = account_name(state, hold.account);
  }
  return seen;
}

Answer list_islands(const Exchange& exchange, Reader& reader) {
  std::vector<std::string> names;
  std::map<std::string, Json::Array> pods;  // by island
  BERTH_TRY(reader.copy([&](Work& work) -> ApiResult<> {
    for (const IslandState* island : BERTH_TRY(chosen_islands(exchange.in, work.state())))
      names.push_back(island->name());
    for (const auto& [island, holds] : pod_holds(work.state())) {
      for (const PodHold& hold : holds) pods[island].push_back(view_hold(work.state(), hold));
    }
    return {};
  }));
  auto next = names.begin();
  const auto produce = [&](Work& work, Turn<Seen>& turn) -> ApiResult<> {
    for (; next != names.end() && turn.has_time(); ++next) {
      if (const IslandState* island = work.state().find_island(*next)) turn.give(see(work.state(), *island));
    }
    return {};
  };
  Json::Array islands;
  BERTH_TRY(reader.scan<Seen>(produce, [&](const Seen& seen) {
    Json::Array holds;
    for (const Hold& hold : seen.holds) {
      if (hold.kind != "pods") holds.push_back(view_hold(hold, seen.account_names.at(hold.account)));
    }
    std::ranges::move(pods[seen.name], std::back_inserter(holds));
    islands.emplace_back(seen.island).set("holds", std::move(holds));
    return true;
  }));
  Json json = Json::object();
  json.set("islands", std::move(islands));
  return json;
}

}  // namespace

Routes island_routes() {
  using namespace field;
  return {{"GET",
           "/v1/admin/islands",
           "listIslands",
           Access::operator_only,
           nullptr,
           {text("island")},
           in_turns<list_islands>}};
}

}  // namespace berth::server::rest
