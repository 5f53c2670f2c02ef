// The operator's nodes, maintenance windows and fleet file.

#include "api/fleet.h"
#include "base/core/text.h"
#include "fleet/file/fleet_file.h"
#include "ledger/reports/fleet_diff.h"
#include "server/past_start.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/clusters/cluster_nodes.h"

namespace berth::server::rest {
namespace {

using ledger::Maintenance;

// The instance that hosts them is the ledger's own affair, so the first of them stands for it.
void show_machines(const ledger::State& state, const ledger::Instance& host, api::Node& seen) {
  for (const auto& [serial, machine] : state.island(host.island).host(host.host_number).machines) {
    if (machine->node != host.node) continue;
    seen.machines.push_back({machine->id, account_name(state, machine->account),
                             unless_empty(machine->reservation_id), machine->machine().gpus});
    if (machine->machine().unreleased)
      seen.reason = fmt::format("The driver could not release {}, so its GPUs are out of use", machine->id);
  }
  const api::NodeMachine first = seen.machines.empty() ? api::NodeMachine() : seen.machines.front();
  seen.occupant = unless_empty(first.id);
  seen.account = first.account;
  seen.reservation_id = first.reservation_id;
}

api::Node view_node(const ledger::State& state, const ledger::Node& node) {
  const Island& island = *state.island_of_node(node.id)->spec;
  const auto* instance = state.find<ledger::Instance>(node.instance());
  api::Names orders;
  for (const ledger::NodeOrder& order : node.orders) orders.emplace_back(ledger::name_of(order.action));
  api::Node seen{
      .name = node.id,
      .island = island.name,
      .instance_type = island.instance_type,
      .health = to_api<api::Health>(node.health),
      .reason = unless_empty(node.reason),
      .cluster = unless_empty(node.cluster),
      .occupant = unless_empty(node.instance().empty() ? node.maintenance().text() : node.instance().text()),
      .account = instance != nullptr ? account_name(state, instance->account) : std::nullopt,
      .reservation_id = instance != nullptr ? unless_empty(instance->reservation_id) : std::nullopt,
      .orders = std::move(orders)};
  if (instance != nullptr && instance->hosts_machines()) show_machines(state, *instance, seen);
  if (instance != nullptr && instance->is_lease())
    seen.leased_until = instance->live() ? instance->hold.end : instance->lease().clear_at;
  return seen;
}

PageOf<api::Node> list_nodes(const Exchange& /*exchange*/, const api::NodeQuery& query, Reader& reader) {
  const store::Page page = BERTH_TRY(chosen_page(query));
  ledger::Serial position = page.after;
  return read_page<api::Node>(reader, page, [&](Work& work, auto& turn) -> ApiResult<> {
    ledger::Serial before = 0;
    for (const ledger::IslandState* island : BERTH_TRY(chosen_islands(work.state(), query.island))) {
      const std::vector<std::string>& names = island->spec->nodes;
      while (position < before + names.size()) {
        if (!turn.has_time()) return {};
        const ledger::Node node = work.state().node(names[position++ - before]);
        if (!query.health || to_api<api::Health>(node.health) == *query.health)
          turn.give({view_node(work.state(), node), position});
      }
      before += names.size();
    }
    return {};
  });
}

ApiResult<api::Node> fail_node(const Exchange& exchange, const api::Reason& request, Work& work) {
  const ledger::FailNode command{exchange.in.path("node"), request.reason};
  BERTH_TRY(granted(work.execute(command)));
  forget_who_failed(work, command.name);
  work.audit(command.name, command.reason);
  return view_node(work.state(), work.state().node(command.name));
}

ApiResult<api::Node> restore_node(const Exchange& exchange, api::Empty, Work& work) {
  const std::string& name = exchange.in.path("node");
  BERTH_TRY(granted(work.execute(ledger::RestoreNode{name})));
  forget_who_failed(work, name);
  work.audit(name);
  return view_node(work.state(), work.state().node(name));
}

api::Maintenance view_window(const Maintenance& window) {
  return {.id = window.id,
          .island = window.island,
          .state = to_api<api::State>(window.state),
          .count = window.count,
          .node = unless_empty(window.node),
          .reason = unless_empty(window.reason),
          .start = window.window.start,
          .end = window.window.end,
          .forced = window.forced,
          .nodes = {window.nodes.begin(), window.nodes.end()}};
}

ListOf<api::Maintenance> list_maintenance(const Exchange& /*exchange*/, api::Empty, Reader& reader) {
  const auto unless_over = [](Work& /*work*/, const Maintenance& window) {
    using enum ledger::MaintenanceState;
    return window.state == scheduled || window.state == active ? std::optional(view_window(window))
                                                               : std::nullopt;
  };
  return read_list<api::Maintenance>(
      reader, BERTH_TRY(from_table<Maintenance, api::Maintenance>(reader, 0, unless_over)));
}

ApiResult<api::MaintenanceOrDryRun> schedule_maintenance(const Exchange& exchange,
                                                         const api::NewMaintenance& request, Work& work) {
  BERTH_TRY(check_start(work, request.start));
  const ledger::ScheduleMaintenance command{
      .island = request.island,
      .count = request.count,
      .node = request.node,
      .window = {request.start.value_or(work.state().now()), request.end},
      .force = request.force,
      .reason = request.reason};
  const std::string id = BERTH_TRY(carry_out(exchange.in, work, command));
  if (request.dry_run) return api::MaintenanceOrDryRun();
  work.audit(id, (command.force ? "forced: " : "") + command.reason);
  return view_window(work.state().get<Maintenance>(id));
}

ApiResult<api::Empty> cancel_maintenance(const Exchange& exchange, api::Empty, Work& work) {
  BERTH_TRY(granted(work.execute(ledger::CancelMaintenance{exchange.in.path("id")})));
  return api::Empty();
}

ApiResult<api::FleetFile> get_fleet(const Exchange& /*exchange*/, api::Empty, Reader& reader) {
  const Fleet fleet =
      BERTH_TRY(reader.copy([](Work& work) -> ApiResult<Fleet> { return work.state().fleet(); }));
  return api::FleetFile{format_fleet(fleet)};
}

// Otherwise whoever stole the operator's key could run any program on this machine.
ApiResult<> check_same_driver(const Fleet& before, const Fleet& after) {
  const std::vector<std::string>& driver = before.driver.command;
  if (after.driver.command == driver) return {};
  return forbidden(fmt::format("The driver's command changes only by restarting the server. It is now {}.",
                               driver.empty() ? "unset" : join(driver, " ")));
}

template <typename... Kinds>
void copy_records(const ledger::State& state, std::vector<std::variant<Kinds...>>& records) {
  records.reserve((state.all<Kinds>().size() + ...));
  const auto copy = [&](const auto& table) {
    for (const auto& [id, record] : table) records.emplace_back(record);
  };
  (copy(state.all<Kinds>()), ...);
}

// On a copy of the ledger and off the writer: checking a fleet takes several times as long as copying.
ApiResult<service::Reply> rehearse_fleet(Reader& reader, const Fleet& fleet) {
  Fleet before;
  ledger::Counters counters;
  std::vector<ledger::Record> records;
  BERTH_TRY(reader.copy([&](Work& work) -> ApiResult<> {
    BERTH_TRY(check_same_driver(work.state().fleet(), fleet));
    before = work.state().fleet();
    counters = work.state().counters();
    copy_records(work.state(), records);
    return {};
  }));
  ledger::Ledger copy(std::move(before), counters);
  for (ledger::Record& record : records) {
    if (const Result<> restored = copy.restore(std::move(record)); !restored)
      return refuse(500, "InternalError", "The ledger could not be copied: {}.", restored.error().message);
  }
  BERTH_TRY(granted(copy.check_fleet(fleet)));
  return json_reply(api::FleetChange{ledger::describe_changes(copy.state().fleet(), fleet), true});
}

ApiResult<service::Reply> change_fleet(Work& work, Fleet fleet) {
  BERTH_TRY(check_same_driver(work.state().fleet(), fleet));
  const std::vector<std::string> changes = ledger::describe_changes(work.state().fleet(), fleet);
  if (!changes.empty()) {
    BERTH_TRY(granted(work.change_fleet(std::move(fleet))));
    work.audit("fleet", join(changes, "; "));
  }
  return json_reply(api::FleetChange{changes, false});
}

// The file is read off the writer: a few lines can name a quarter of a million nodes.
void apply_fleet(const ExchangePtr& exchange, api::NewFleet request) {
  const bool dry_run = request.dry_run;
  const auto fleet = std::make_shared<Fleet>();
  const auto text = std::make_shared<const std::string>(std::move(request.fleet));
  const auto parse = [=](Reader& reader) -> ApiResult<service::Reply> {
    BERTH_TRY(reader.leave_writer());
    Result<Fleet> parsed = parse_fleet(*text, "fleet");
    if (!parsed) return invalid(parsed.error().message);
    *fleet = *std::move(parsed);
    return dry_run ? rehearse_fleet(reader, *fleet) : service::Reply{};
  };
  if (dry_run) return exchange->read(parse);
  exchange->read(parse, [=](const service::Reply&) {
    exchange->submit([fleet](Work& work) { return change_fleet(work, std::move(*fleet)); }, {},
                     exchange->retry_token);
  });
}

}  // namespace

Routes fleet_routes() {
  return {
      route<api::kListNodes, list_nodes>(Permission::auditor),
      route<api::kFailNode, fail_node>(Permission::operator_only),
      route<api::kRestoreNode, restore_node>(Permission::operator_only),
      route<api::kListMaintenance, list_maintenance>(Permission::auditor),
      route<api::kScheduleMaintenance, schedule_maintenance>(Permission::operator_only),
      route<api::kCancelMaintenance, cancel_maintenance>(Permission::operator_only),
      route<api::kGetFleet, get_fleet>(Permission::auditor),
      route<api::kApplyFleet, apply_fleet>(Permission::operator_only),
  };
}

}  // namespace berth::server::rest
