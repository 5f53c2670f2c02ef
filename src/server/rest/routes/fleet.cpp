// The operator's nodes, maintenance windows and fleet file.

#include "base/core/text.h"
#include "fleet/file/fleet_file.h"
#include "server/past_start.h"
#include "server/rest/cluster_state.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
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

Answer list_nodes(const Exchange& exchange, Reader& reader) {
  const std::optional<ledger::Health> health = ledger::parse_name<ledger::Health>(exchange.in.text("health"));
  const store::Page page = BERTH_TRY(chosen_page(exchange.in));
  ledger::Serial position = page.after;
  return read_page(reader, "nodes", page, [&](Work& work, Turn<Item>& turn) -> ApiResult<> {
    ledger::Serial before = 0;
    for (const ledger::IslandState* island : BERTH_TRY(chosen_islands(exchange.in, work.state()))) {
      const std::vector<std::string>& names = island->spec->nodes;
      while (position < before + names.size()) {
        if (!turn.has_time()) return {};
        const ledger::Node node = work.state().node(names[position++ - before]);
        if (!health || node.health == *health) turn.give({view_node(work.state(), node), position});
      }
      before += names.size();
    }
    return {};
  });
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

Answer list_maintenance(const Exchange& /*exchange*/, Reader& reader) {
  const auto unless_over = [](Work& /*work*/, const Maintenance& window) {
    using enum ledger::ReservationState;
    return window.state == scheduled || window.state == active ? view_window(window) : Json();
  };
  return read_whole(reader, "maintenance", BERTH_TRY(from_table<Maintenance>(reader, 0, unless_over)));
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
    if (*entry.mapped() == island) continue;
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

Answer get_fleet(const Exchange& /*exchange*/, Reader& reader) {
  const Fleet fleet =
      BERTH_TRY(reader.copy([](Work& work) -> ApiResult<Fleet> { return work.state().fleet(); }));
  return Json::object({{"fleet", format_fleet(fleet)}});
}

// Otherwise whoever stole the operator's key could run any program on this machine.
ApiResult<> check_same_driver(const Fleet& before, const Fleet& after) {
  const std::vector<std::string>& driver = before.driver.command;
  if (after.driver.command == driver) return {};
  return forbidden(fmt::format("The driver's command changes only by restarting the server. It is now {}.",
                               driver.empty() ? "unset" : join(driver, " ")));
}

service::Reply changes_reply(const std::vector<std::string>& changes, bool dry_run) {
  return json_reply(Json::object({{"changes", changes}, {"dry_run", dry_run}}));
}

template <typename... Kinds>
void copy_records(const ledger::State& state, std::vector<std::variant<Kinds...>>& records) {
  records.reserve((state.all<Kinds>().size() + ...));
  const auto copy = [&](const auto& table) {
    for (const auto& [id, record] : table) records.emplace_back(record);
  };
  (copy(state.all<Kinds>()), ...);
}

// On a ledger of its own, since judging a fleet costs several times what copying the records does.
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
  ledger::Ledger twin(std::move(before), counters);
  for (ledger::Record& record : records) {
    if (const Result<> restored = twin.restore(std::move(record)); !restored)
      return refuse(500, "InternalError", "The ledger could not be copied: {}.", restored.error().message);
  }
  BERTH_TRY(granted(twin.check_fleet(fleet)));
  return changes_reply(describe_changes(twin.state().fleet(), fleet), true);
}

ApiResult<service::Reply> change_fleet(Work& work, Fleet fleet) {
  BERTH_TRY(check_same_driver(work.state().fleet(), fleet));
  const std::vector<std::string> changes = describe_changes(work.state().fleet(), fleet);
  if (!changes.empty()) {
    BERTH_TRY(granted(work.change_fleet(std::move(fleet))));
    work.audit("fleet", join(changes, "; "));
  }
  return changes_reply(changes, false);
}

// The file is read off the writer: a few lines can name a quarter of a million nodes.
void apply_fleet(const ExchangePtr& exchange) {
  const bool dry_run = exchange->in.flag("dry_run");
  const auto fleet = std::make_shared<Fleet>();
  const auto parse = [=](Reader& reader) -> ApiResult<service::Reply> {
    BERTH_TRY(reader.leave_writer());
    Result<Fleet> parsed = parse_fleet(exchange->in.text("fleet"), "fleet");
    if (!parsed) return invalid(parsed.error().message);
    *fleet = *std::move(parsed);
    return dry_run ? rehearse_fleet(reader, *fleet) : service::Reply{};
  };
  if (dry_run) return exchange->read(parse);
  exchange->read(parse, [=](const service::Reply&) {
    exchange->submit([fleet](Work& work) { return change_fleet(work, std::move(*fleet)); },
                     [exchange](service::Reply reply) { exchange->reply(std::move(reply)); },
                     exchange->retry_token);
  });
}

}  // namespace

Routes fleet_routes() {
  using namespace field;
  constexpr Access kOperator = Access::operator_only;
  return {
      {"GET", "/v1/admin/nodes", "listNodes", kOperator, nullptr,
       paged({text("island"), enum_field<ledger::Health>("health")}), in_turns<list_nodes>},
      {"POST", "/v1/admin/nodes/{node}/fail", "failNode", kOperator, fail_node, {text("reason")}},
      {"POST", "/v1/admin/nodes/{node}/restore", "restoreNode", kOperator, restore_node},
      {"GET", "/v1/admin/maintenance", "listMaintenance", kOperator, nullptr, {}, in_turns<list_maintenance>},
      {"POST",
       "/v1/admin/maintenance",
       "scheduleMaintenance",
       kOperator,
       schedule_maintenance,
       {text("island"), text("node"), text("reason"), integer("count"), instant("start"),
        required(instant("end")), boolean("force"), boolean("dry_run")}},
      {"DELETE", "/v1/admin/maintenance/{id}", "cancelMaintenance", kOperator, cancel_maintenance},
      {"GET", "/v1/admin/fleet", "getFleet", kOperator, nullptr, {}, in_turns<get_fleet>},
      {"PUT",
       "/v1/admin/fleet",
       "applyFleet",
       kOperator,
       nullptr,
       {required(document("fleet")), boolean("dry_run")},
       apply_fleet},
  };
}

}  // namespace berth::server::rest
