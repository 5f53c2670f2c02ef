// The operator's nodes, maintenance windows and fleet file.

#include "core/text.h"
#include "fleet/fleet_file.h"
#include "server/api/cluster_state.h"
#include "server/api/lookup.h"
#include "server/api/views.h"
#include "server/past_start.h"

namespace berth::server::api {
namespace {

using ledger::Maintenance;

Json view_node(const ledger::State& state, const ledger::Node& node) {
  const Island& island = *state.island_of_node(node.id)->spec;
  const auto* instance = state.find<ledger::Instance>(node.occupant);
  Json::Array orders;
  for (const ledger::Order& order : node.orders) orders.push_back(view(order.action));
  return Json::object({{"name", node.id},
                       {"island", island.name},
                       {"instance_type", island.instance_type},
                       {"health", view(node.health)},
                       {"reason", or_null(node.reason)},
                       {"cluster", or_null(node.cluster)},
                       {"occupant", or_null(node.occupant)},
                       {"account", instance != nullptr ? account_name(state, instance->account) : Json()},
                       {"reservation_id", instance != nullptr ? or_null(instance->reservation_id) : Json()},
                       {"orders", std::move(orders)}});
}

Answer list_nodes(const Exchange& exchange, Work& work) {
  const std::optional<ledger::Health> health = ledger::parse_name<ledger::Health>(exchange.in.text("health"));
  Listing listing(BERTH_TRY(chosen_page(exchange.in)));
  ledger::Serial position = 0;
  for (const ledger::IslandState* island : BERTH_TRY(chosen_islands(exchange.in, work.state()))) {
    for (const std::string& name : island->spec->nodes) {
      ++position;
      if (health && work.state().node(name).health != *health) continue;
      if (listing.wants(position)) listing.add(view_node(work.state(), work.state().node(name)));
    }
  }
  return std::move(listing).finish("nodes");
}

Answer fail_node(const Exchange& exchange, Work& work) {
  const ledger::FailNode command{exchange.in.text("node"), exchange.in.text("reason")};
  BERTH_TRY(granted(work.execute(command)));
  forget_who_failed(work, command.name);
  work.audit(command.name, command.reason);
  return view_node(work.state(), work.state().node(command.name));
}

Answer restore_node(const Exchange& exchange, Work& work) {
  const std::string& name = exchange.in.text("node");
  BERTH_TRY(granted(work.execute(ledger::RestoreNode{name})));
  forget_who_failed(work, name);
  work.audit(name);
  return view_node(work.state(), work.state().node(name));
}

Json view_window(const Maintenance& window) {
  return Json::object({{"id", window.id},
                       {"island", window.island},
                       {"state", view(window.state)},
                       {"count", window.count},
                       {"node", or_null(window.node)},
                       {"reason", or_null(window.reason)},
                       {"start", view(window.window.start)},
                       {"end", view(window.window.end)},
                       {"forced", window.forced},
                       {"nodes", window.nodes}});
}

Answer list_maintenance(const Exchange& /*exchange*/, Work& work) {
  Json::Array windows;
  for (const auto& [serial, window] : oldest_first<Maintenance>(work.state())) {
    using enum ledger::ReservationState;
    if (window->state == scheduled || window->state == active) windows.push_back(view_window(*window));
  }
  return Json::object({{"maintenance", std::move(windows)}});
}

Answer schedule_maintenance(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  BERTH_TRY(check_start(work, in.time("start")));
  const ledger::ScheduleMaintenance command{
      .island = in.text("island"),
      .count = in.integer("count"),
      .node = in.text("node"),
      .window = {in.time("start").value_or(work.state().now()), *in.time("end")},
      .force = in.flag("force"),
      .reason = in.text("reason")};
  const std::string id = BERTH_TRY(carry_out(in, work, command));
  if (in.flag("dry_run")) return dry_run_reply();
  work.audit(id, (command.force ? "forced: " : "") + command.reason);
  return view_window(work.state().get<Maintenance>(id));
}

Answer cancel_maintenance(const Exchange& exchange, Work& work) {
  BERTH_TRY(granted(work.execute(ledger::CancelMaintenance{exchange.in.text("id")})));
  return Json::object();
}

void describe_islands(const Fleet& before, const Fleet& after, std::vector<std::string>& changes) {
  std::map<std::string_view, const Island*> gone;
  for (const Island& island : before.islands) gone[island.name] = &island;
  for (const Island& island : after.islands) {
    const auto entry = gone.extract(island.name);
    if (entry.empty()) {
      changes.push_back(
          fmt::format("adds island {} with {}", island.name, count_of(std::ssize(island.nodes), "node")));
      continue;
    }
    Island old = *entry.mapped();
    std::set<std::string> removed(old.nodes.begin(), old.nodes.end());
    std::int64_t added = 0;
    for (const std::string& node : island.nodes) added += removed.erase(node) == 0 ? 1 : 0;
    if (added > 0)
      changes.push_back(fmt::format("adds {} to island {}", count_of(added, "node"), island.name));
    if (!removed.empty()) {
      changes.push_back(
          fmt::format("removes {} from island {}", count_of(std::ssize(removed), "node"), island.name));
    }
    old.nodes = island.nodes;
    if (old != island) changes.push_back(fmt::format("changes the settings of island {}", island.name));
  }
  for (const auto& [name, island] : gone) changes.push_back(fmt::format("removes island {}", name));
}

std::vector<std::string> describe_changes(const Fleet& before, const Fleet& after) {
  std::vector<std::string> changes;
  describe_islands(before, after, changes);
  for (const auto& [type, price] : after.prices) {
    const auto old = before.prices.find(type);
    if (old != before.prices.end() && old->second == price) continue;
    changes.push_back(fmt::format("sets the price of {} to {}", type, format_money(price)));
  }
  if (before.instance_types != after.instance_types) changes.emplace_back("changes the instance types");
  if (before.images != after.images) changes.emplace_back("changes the images");
  if (before.policy != after.policy) changes.emplace_back("changes the policy");
  if (before.driver != after.driver) changes.emplace_back("changes the driver's limits");
  if (changes.empty() && before != after) changes.emplace_back("reorders the fleet, or drops unused prices");
  return changes;
}

Answer get_fleet(const Exchange& /*exchange*/, Work& work) {
  return Json::object({{"fleet", format_fleet(work.state().fleet())}});
}

Answer apply_fleet(const Exchange& exchange, Work& work) {
  Result<Fleet> fleet = parse_fleet(exchange.in.text("fleet"), "fleet");
  if (!fleet) return invalid(fleet.error().message);
  // Otherwise whoever stole the operator's key could run any program on this machine.
  const std::vector<std::string>& driver = work.state().fleet().driver.command;
  if (fleet->driver.command != driver) {
    return forbidden(fmt::format("The driver's command changes only by restarting the server. It is now {}.",
                                 driver.empty() ? "unset" : join(driver, " ")));
  }
  const std::vector<std::string> changes = describe_changes(work.state().fleet(), *fleet);
  const bool dry_run = exchange.in.flag("dry_run");
  if (dry_run) {
    BERTH_TRY(granted(work.check_fleet(*fleet)));
  } else if (!changes.empty()) {
    BERTH_TRY(granted(work.change_fleet(*std::move(fleet))));
    work.audit("fleet", join(changes, "; "));
  }
  return Json::object({{"changes", changes}, {"dry_run", dry_run}});
}

}  // namespace

Routes fleet_routes() {
  using namespace field;
  constexpr Access kOperator = Access::operator_only;
  return {
      {"GET", "/v1/admin/nodes", "listNodes", kOperator, list_nodes,
       paged({text("island"), enum_field<ledger::Health>("health")})},
      {"POST", "/v1/admin/nodes/{node}/fail", "failNode", kOperator, fail_node, {text("reason")}},
      {"POST", "/v1/admin/nodes/{node}/restore", "restoreNode", kOperator, restore_node},
      {"GET", "/v1/admin/maintenance", "listMaintenance", kOperator, list_maintenance},
      {"POST",
       "/v1/admin/maintenance",
       "scheduleMaintenance",
       kOperator,
       schedule_maintenance,
       {text("island"), text("node"), text("reason"), integer("count"), instant("start"),
        required(instant("end")), boolean("force"), boolean("dry_run")}},
      {"DELETE", "/v1/admin/maintenance/{id}", "cancelMaintenance", kOperator, cancel_maintenance},
      {"GET", "/v1/admin/fleet", "getFleet", kOperator, get_fleet},
      {"PUT",
       "/v1/admin/fleet",
       "applyFleet",
       kOperator,
       apply_fleet,
       {required(document("fleet")), boolean("dry_run")}},
  };
}

}  // namespace berth::server::api
