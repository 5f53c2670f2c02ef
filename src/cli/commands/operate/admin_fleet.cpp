#include <set>

#include "api/fleet.h"
#include "base/core/encoding.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/times.h"
#include "fleet/bounds.h"
#include "fleet/file/fleet_file.h"
#include "fleet/input.h"
#include "fleet/names.h"

namespace berth::cli {
namespace {

Layout node_layout() {
  return {.table = {{"name"},
                    {"island"},
                    {"health"},
                    {"reason"},
                    {"cluster"},
                    {"occupant"},
                    {"account"},
                    {"reservation_id", "RESERVATION"},
                    {"orders"}}};
}

Layout window_layout() {
  return {
      .table =
          {{"id"}, {"state"}, {"island"}, {"count"}, {"node"}, {"start"}, {"end"}, {"forced"}, {"reason"}},
      .when_empty = "No maintenance is planned."};
}

Result<Exit> list_nodes(const Arguments& arguments) {
  api::NodeQuery query{.island = arguments.text("--island")};
  if (const auto health = json::parse_name<api::Health>(arguments.text("--health")))
    query.health.emplace(*health);
  Layout layout = node_layout();
  if (output_format(arguments) != Format::table) {
    layout.table.push_back({"leased_until"});
    return show_list(arguments, api::kListNodes, query, layout);
  }

  // A shared node has a row for each of its machines.
  json::Array rows;
  bool any_is_shared = false;
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  for (const api::Node& node : BERTH_TRY(server.list(api::kListNodes, query))) {
    json::Object row = json::encode(node).as_object();
    if (node.leased_until) row["occupant"] = "queue, until " + format_time(*node.leased_until);
    if (node.machines.empty()) rows.push_back(row);
    for (const api::NodeMachine& machine : node.machines) {
      const json::Value sent = json::encode(machine);
      for (const char* key : {"account", "reservation_id", "gpus"}) row[key] = sent.at(key);
      row["occupant"] = machine.id;
      rows.push_back(row);
      any_is_shared = true;
    }
  }
  if (any_is_shared) layout.table.insert(layout.table.end() - 1, {"gpus", "WHICH GPUS"});
  return show(arguments, rows, layout);
}

// Each once, in the order typed. All are looked up first, so that a slip in one name changes no node.
Result<std::vector<std::string>> named_nodes(const client::ApiClient& server,
                                             const std::vector<std::string>& patterns) {
  std::set<std::string> known;
  for (const api::Node& node : BERTH_TRY(server.list(api::kListNodes))) known.insert(node.name);
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const std::string& pattern : patterns) {
    for (const std::string& name : BERTH_TRY(fleet::expand_nodes(pattern, fleet::kMostNodes))) {
      if (!known.contains(name))
        return fail("there is no node {}, so nothing was changed; see `berth admin node list`", quote(name));
      if (seen.insert(name).second) names.push_back(name);
    }
  }
  return names;
}

// One plain name prints one record. Anything else prints a list, however many nodes it stands for.
template <typename Operation>
Result<Exit> change_nodes(const Arguments& arguments, const Operation& operation,
                          const typename Operation::Request& fields) {
  const ChangeReport report{.where_to_look = "berth admin node list", .layout = node_layout()};
  const std::vector<std::string>& patterns = arguments.list("NAME");
  if (patterns.size() == 1 && patterns.front().find_first_of("[,") == std::string::npos)
    return send_change(arguments, operation, fields, {patterns.front()}, report);
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  json::Array changed;
  for (const std::string& name : BERTH_TRY(named_nodes(server, patterns))) {
    const auto node = fetch(server, operation, fields, {name});
    if (!node) {
      if (!changed.empty()) show(arguments, changed, report.layout);
      note(fmt::format("Stopped at {}, after {}.", name, count_of(std::ssize(changed), "node")));
      return report_failure(node.error(), report.where_to_look);
    }
    changed.push_back(node->document);
  }
  return show(arguments, changed, report.layout);
}

Result<Exit> fail_node(const Arguments& arguments) {
  return change_nodes(arguments, api::kFailNode, {arguments.text("--reason")});
}

Result<Exit> restore_node(const Arguments& arguments) {
  return change_nodes(arguments, api::kRestoreNode, {});
}

Result<Exit> schedule_maintenance(const Arguments& arguments) {
  api::NewMaintenance window{.island = arguments.text("--island"),
                             .node = arguments.text("--node"),
                             .reason = arguments.text("--reason"),
                             .force = arguments.flag("--force"),
                             .dry_run = arguments.flag("--dry-run")};
  if (arguments.has("--island") && !arguments.has("--node") && !arguments.has("--count"))
    return fail("say how many of the island's nodes, with --count");
  if (arguments.has("--count")) window.count = BERTH_TRY(arguments.integer("--count"));
  window.start = BERTH_TRY(time_if_given(arguments, "--start"));
  window.end = BERTH_TRY(read_time(arguments, "--end", window.start));
  return send_change(arguments, api::kScheduleMaintenance, window, {},
                     {.where_to_look = "berth admin maintenance list", .layout = window_layout()});
}

Result<Exit> list_maintenance(const Arguments& arguments) {
  return show_list(arguments, api::kListMaintenance, {}, window_layout());
}

Result<Exit> cancel_maintenance(const Arguments& arguments) {
  return send_change(arguments, api::kCancelMaintenance, {}, {arguments.text("ID")},
                     {.where_to_look = "berth admin maintenance list", .done = "Cancelled."});
}

Result<Exit> show_fleet(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto reply = BERTH_TRY(fetch(server, api::kGetFleet));
  if (output_format(arguments) == Format::json) return show(arguments, reply.document);
  print(reply.fleet);
  return Exit::done;
}

// The file is read here, so that a mistake in it is reported with its name and line, and the driver's path is
// made absolute.
Result<std::string> fleet_to_send(const std::string& path) {
  const std::string bytes = BERTH_TRY(fleet::read_input(path, fleet::kMostFleetFileBytes));
  std::string written_out = format_fleet(BERTH_TRY(parse_fleet(bytes, fleet::display_name(path))));
  // Without its aliases and nested ranges, a legal file can grow past the limit.
  if (written_out.size() > fleet::kMostFleetFileBytes) return decode_text(bytes);
  return written_out;
}

Result<Exit> apply_fleet(const Arguments& arguments) {
  const std::string text = BERTH_TRY(fleet_to_send(arguments.text("FILE")));
  const bool dry_run = arguments.flag("--dry-run");
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto reply = BERTH_TRY(fetch(server, api::kApplyFleet, {text, dry_run}));
  if (output_format(arguments) != Format::table) return show(arguments, reply.document);
  for (const std::string& change : reply.changes) print(printable(change) + "\n");
  if (reply.changes.empty()) {
    note("This fleet is already in force.");
  } else {
    note(dry_run ? "Dry run: this breaks no promise. Nothing was changed." : "Applied.");
  }
  return Exit::done;
}

Option reason_option() {
  return {.name = "--reason", .value = "TEXT", .help = "Why, for the record"};
}

Commands node_commands() {
  const std::vector<Positional> node{
      {.name = "NAME", .help = "A node's name, or a range as in the fleet file: 'gpu[1-4]'", .many = true}};
  return {
      {.name = "admin node", .summary = "List nodes, take them out of service and return them"},
      {.name = "admin node list",
       .summary = "List nodes, with their health and who is on them",
       .options = Options{{.name = "--island", .value = "NAME", .help = "Only this island"},
                          {.name = "--health",
                           .value = "STATE",
                           .help = "Only these",
                           .choices = "healthy|failed|restoring"}} +
                  client_options(),
       .run = list_nodes},
      {.name = "admin node fail",
       .summary = "Take nodes out of service now",
       .description =
           "Whatever runs on a node is terminated. Its reservation gets another node if there is one, and is "
           "credited if not. For planned work use `berth admin maintenance schedule`.",
       .positionals = node,
       .options = Options{reason_option()} + client_options(),
       .examples = {{"A GPU has fallen off the bus", "berth admin node fail ea1-07 --reason 'Xid 79'"}},
       .run = fail_node},
      {.name = "admin node restore",
       .summary = "Return nodes to service",
       .description =
           "A node is restoring until the driver has cleaned up what was left on it, and then healthy. "
           "On a shared node that is still in service, this repeats any release that the driver failed.",
       .positionals = node,
       .options = client_options(),
       .examples = {{"Four at once", "berth admin node restore 'hopper[1-4]'"}},
       .run = restore_node},
  };
}

Commands maintenance_commands() {
  return {
      {.name = "admin maintenance", .summary = "Plan time when nodes are not for sale"},
      {.name = "admin maintenance schedule",
       .summary = "Hold one node, or some of an island's, for maintenance",
       .description = "A window that would leave a reservation short of nodes is refused, and those "
                      "reservations are listed.",
       .options =
           Options{{.name = "--node", .value = "NAME", .help = "The node"},
                   {.name = "--island", .value = "NAME", .help = "Or the island, with --count"},
                   {.name = "--count", .value = "N", .help = "How many of its nodes"},
                   {.name = "--start", .value = "TIME", .help = "By default, now"},
                   {.name = "--end", .value = "TIME", .help = "When the nodes are back", .required = true},
                   {.name = "--force", .help = "Go ahead, and credit the reservations that fall short"},
                   reason_option(),
                   rehearsal_option()} +
           client_options(),
       .examples = {{"Firmware on eight nodes",
                     "berth admin maintenance schedule --island east-a1 --count 8 --start 2027-02-01 --end "
                     "2027-02-02"}},
       .run = schedule_maintenance},
      {.name = "admin maintenance list",
       .summary = "List the maintenance windows that have not ended",
       .options = client_options(),
       .run = list_maintenance},
      {.name = "admin maintenance cancel",
       .summary = "Cancel a maintenance window, or end it early",
       .positionals = {{.name = "ID", .help = "From `berth admin maintenance list`"}},
       .options = client_options(),
       .run = cancel_maintenance},
  };
}

}  // namespace

Commands admin_fleet_commands() {
  Commands commands{
      {.name = "admin fleet", .summary = "Show or replace the fleet of a running server"},
      {.name = "admin fleet show",
       .summary = "Print the fleet in force, as a fleet file",
       .options = client_options(),
       .run = show_fleet},
      {.name = "admin fleet apply",
       .summary = "Replace the fleet without a restart",
       .description = "A fleet that would break something already sold is refused, naming it. The driver's "
                      "command can be changed only by a restart.",
       .positionals = {{.name = "FILE", .help = "A fleet file, or - for standard input"}},
       .options = Options{rehearsal_option()} + client_options(),
       .examples = {{"See what would change", "berth admin fleet apply fleet.yaml --dry-run"}},
       .run = apply_fleet},
  };
  for (const Commands& more : {node_commands(), maintenance_commands()}) {
    commands.insert(commands.end(), more.begin(), more.end());
  }
  return commands;
}

}  // namespace berth::cli
