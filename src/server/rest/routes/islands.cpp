// For the operator's calendar: who holds what on each island.

#include "api/fleet.h"
#include "ledger/reports/holds.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::IslandState;

api::Hold view_hold(const ledger::IslandHold& hold, std::optional<std::string> account) {
  return {.id = unless_empty(hold.id),
          .kind = api_enum<api::HoldKind>(hold.kind),
          .account = std::move(account),
          .count = hold.placement.count,
          .used = hold.placement.used,
          .short_by = hold.placement.short_by,
          .at_risk = hold.placement.at_risk,
          .start = hold.span.start,
          .end = unless_forever(hold.span.end),
          .gpus = hold.gpus,
          .cluster = unless_empty(hold.cluster)};
}

api::Hold view_hold(const ledger::State& state, const ledger::PodHold& pods) {
  api::Hold hold = view_hold(pods.in_nodes(), account_name(state, pods.account));
  hold.pods = {pods.pods, pods.running_pods, std::min(pods.held.start, hold.start)};
  return hold;
}

api::Island view_island(const ledger::State& state, const IslandState& island) {
  const int leased = held_for_queues(island, state.now());
  return {.name = island.name(),
          .instance_type = island.spec->instance_type,
          .region = island.spec->region,
          .zone = island.spec->zone,
          .nodes = island.size(),
          .spares = island.spec->spares,
          .down = island.down,
          .sellable = island.sellable(),
          .sold = island.calendar.load_at(state.now()) - leased,
          .maintenance = held_for_maintenance(island, state.now()),
          .node_gpus = island.node_gpus(),
          .leased = leased};
}

// An island at one instant. Its holds can number tens of thousands, and are written out off the writer.
struct IslandSnapshot {
  api::Island island;
  std::vector<ledger::IslandHold> holds;
  std::unordered_map<std::string, std::optional<std::string>> account_names;
};

IslandSnapshot snapshot_of(const ledger::State& state, const IslandState& island) {
  IslandSnapshot seen{view_island(state, island), holds_on(state, island)};
  for (const ledger::IslandHold& hold : seen.holds) {
    const auto [name, is_new] = seen.account_names.try_emplace(hold.account);
    if (is_new) name->second = account_name(state, hold.account);
  }
  return seen;
}

ListOf<api::Island> list_islands(const Exchange& /*exchange*/, const api::IslandQuery& query,
                                 Reader& reader) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<api::Hold>> pods;  // by island
  BERTH_TRY(reader.copy([&](Work& work) -> ApiResult<> {
    for (const IslandState* island : BERTH_TRY(chosen_islands(work.state(), query.island)))
      names.push_back(island->name());
    for (const auto& [island, holds] : pod_holds(work.state())) {
      for (const ledger::PodHold& hold : holds) pods[island].push_back(view_hold(work.state(), hold));
    }
    return {};
  }));
  auto next = names.begin();
  const auto produce = [&](Work& work, Turn<IslandSnapshot>& turn) -> ApiResult<> {
    for (; next != names.end() && turn.has_time(); ++next) {
      if (const IslandState* island = work.state().find_island(*next))
        turn.give(snapshot_of(work.state(), *island));
    }
    return {};
  };
  ListWriter islands(api::Island::kListKey);
  BERTH_TRY(reader.scan<IslandSnapshot>(produce, [&](const IslandSnapshot& seen) {
    api::Island island = seen.island;
    for (const ledger::IslandHold& hold : seen.holds) {
      if (hold.kind != "pods") island.holds.push_back(view_hold(hold, seen.account_names.at(hold.account)));
    }
    std::ranges::move(pods[island.name], std::back_inserter(island.holds));
    islands.add(json::encode(island));
    return true;
  }));
  return Encoded<api::List<api::Island>>{islands.finish()};
}

}  // namespace

Routes island_routes() {
  return {route<api::kListIslands, list_islands>(Permission::auditor)};
}

}  // namespace berth::server::rest
