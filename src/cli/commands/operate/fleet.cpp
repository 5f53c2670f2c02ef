#include <unistd.h>
#include <algorithm>
#include <set>

#include "base/core/text.h"
#include "cli/framework/command.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "fleet/file/fleet_file.h"
#include "fleet/import/import.h"

namespace berth::cli {
namespace {

std::int64_t accelerators_in(const Island& island, const Fleet& fleet) {
  return std::ssize(island.nodes) * fleet.instance_types.at(island.instance_type).accelerator.count;
}

// "1213 nodes and 6212 GPUs in 15 islands"
std::string totals(const Fleet& fleet) {
  std::int64_t nodes = 0;
  std::int64_t accelerators = 0;
  std::string_view noun = "GPU";
  for (const Island& island : fleet.islands) {
    nodes += std::ssize(island.nodes);
    accelerators += accelerators_in(island, fleet);
    const AcceleratorKind kind = fleet.instance_types.at(island.instance_type).accelerator.kind;
    if (kind != AcceleratorKind::gpu && kind != AcceleratorKind::none) noun = "accelerator";
  }
  return fmt::format("{} and {} in {}", count_of(nodes, "node"), count_of(accelerators, noun),
                     count_of(std::ssize(fleet.islands), "island"));
}

// "at $2.00 for each GPU-hour"
std::string price_range(const Fleet& fleet) {
  std::set<Money> prices;
  for (const auto& [name, type] : fleet.instance_types) {
    prices.insert(fleet.prices.at(name).scaled(1, std::max(type.accelerator.count, 1)));
  }
  const Money least = *prices.begin();
  const Money most = *prices.rbegin();
  if (most == Money()) return "free of charge";
  return fmt::format("at {}{} for each GPU-hour", dollars(least),
                     least == most ? "" : " to " + dollars(most));
}

Result<Exit> import_inventory(const Arguments& arguments) {
  ImportOptions options{.columns = arguments.list("--column"),
                        .region = arguments.text("--region"),
                        .zone = arguments.text("--zone"),
                        .prices_per_gpu = arguments.list("--price-per-gpu"),
                        .topology = arguments.text("--topology")};
  options.switch_level = BERTH_TRY(arguments.integer("--switch-level", 0, kHighestSwitchLevel));
  if (arguments.has("--island")) options.columns.push_back("island=" + arguments.text("--island"));
  const Imported imported = BERTH_TRY(import_fleet(arguments.text("FILE"), options));
  print(fmt::format("# {}, {}.\n\n{}", totals(imported.fleet), price_range(imported.fleet), imported.file));
  if (!arguments.has("--price-per-gpu")) {
    note(
        fmt::format("You gave no price, so the file has an invented one: it sells {}. Give your own with "
                    "--price-per-gpu USD, or 0 to charge nothing.",
                    price_range(imported.fleet)));
  }
  for (const auto& message : imported.notes) note(message);
  for (const auto& message : imported.warnings) warn(message);
  note(fmt::format("Imported {}.", totals(imported.fleet)));
  return Exit::done;
}

// EC2's timetable suits blocks of days, and is still the default when they are sold by the hour.
void warn_of_timetable(const Policy& policy) {
  if (policy.block_step != kHour) return;
  if (policy.terminate_before >= kHour / 2) {
    warn(
        fmt::format("a block of 1h gives only {} of work; set terminate_before and turnaround to what a node "
                    "needs between two holders",
                    format_duration(kHour - policy.terminate_before)));
  }
  if (policy.turnaround > policy.terminate_before) {
    warn("turnaround is longer than terminate_before, so a block keeps its GPUs from the hour after it too");
  }
}

// Null if no type with a price is sold both ways.
const Island* priced_island_with_blocks_and_terms(const Fleet& fleet) {
  std::set<std::string_view> in_blocks;
  for (const Island& island : fleet.islands) {
    if (island.sells.contains(Form::blocks)) in_blocks.insert(island.instance_type);
  }
  const auto found = std::ranges::find_if(fleet.islands, [&](const Island& island) {
    return island.sells.contains(Form::subscriptions) && in_blocks.contains(island.instance_type) &&
           fleet.prices.at(island.instance_type) > Money();
  });
  return found == fleet.islands.end() ? nullptr : &*found;
}

void note_dear_commitments(const Fleet& fleet) {
  constexpr int kWhole = 1000;
  const Island* island = priced_island_with_blocks_and_terms(fleet);
  if (island == nullptr) return;
  const Money price = fleet.prices.at(island->instance_type);
  const int floor = fleet.policy.price_floor_permille;
  for (const auto& [months, discount] : fleet.policy.term_discounts_permille) {
    if (kWhole - discount <= floor) continue;
    note(fmt::format(
        "Note: a subscription of {0} months costs more by the hour than a one-day block on an empty fleet: "
        "{1} "
        "against {2} for {3}. To reward the commitment, set policy.term_discounts for {0} above {4:g}, or "
        "policy.price_floor above {5:g}.",
        months, dollars(price.scaled(kWhole - discount, kWhole)), dollars(price.scaled(floor, kWhole)),
        island->instance_type, (kWhole - floor) / double{kWhole}, (kWhole - discount) / double{kWhole}));
  }
}

Result<Exit> check_fleet(const Arguments& arguments) {
  const Fleet fleet = BERTH_TRY(load_fleet(arguments.text("FILE")));
  json::Array records;
  const bool has_sizes =
      std::ranges::any_of(fleet.islands, [](const Island& it) { return !it.sizes.empty(); });
  for (const Island& island : fleet.islands) {
    records.push_back(json::Object{
        {"island", island.name},
        {"region", island.region},
        {"zone", island.zone},
        {"instance_type", island.instance_type},
        {"accelerator", fleet.instance_types.at(island.instance_type).accelerator.model},
        {"nodes", island.nodes.size()},
        {"spares", island.spares},
        {"accelerators", accelerators_in(island, fleet)},
        {"price", format_money(fleet.prices.at(island.instance_type))},
    });
    if (has_sizes)
      records.back().as_object()["sizes"] = json::Array(island.sizes.begin(), island.sizes.end());
  }
  print_records(output_format(arguments), records);
  warn_of_timetable(fleet.policy);
  note_dear_commitments(fleet);
  // Only a warning: a file is often checked away from the machine that will serve it.
  if (const auto& command = fleet.driver.command;
      !command.empty() && ::access(command.front().c_str(), X_OK) != 0) {
    warn(fmt::format("the driver {} cannot be run on this machine", quote(command.front())));
  }
  note(fmt::format("The fleet is valid: {}.", totals(fleet)));
  return Exit::done;
}

}  // namespace

Commands fleet_commands() {
  return {
      {.name = "fleet", .summary = "Make and check fleet files, which list your nodes and prices"},
      {.name = "fleet import",
       .summary = "Print a fleet file for an inventory of nodes",
       .description =
           "Reads a table with a row for each node or range of nodes, the output of 'kubectl get nodes' as "
           "JSON or YAML, or Slurm's slurm.conf, 'scontrol show nodes' or sinfo. "
           "Identical nodes become an instance type and, unless --island parts them, one island in each "
           "zone and site. The output can be served as it is. What was read, ignored, left out or guessed is "
           "said on stderr.\n\n"
           "The usual headers are recognised. For others, --column takes the fields name, count, gpus, "
           "model, "
           "vcpus, memory, gpu_memory, architecture, instance_type, region, zone, site, room, status and "
           "address. A field may "
           "end in a unit: memory_gib, memory_mib, vcpus_milli. FIELD=- reads it from no column.",
       .positionals = {{.name = "FILE", .help = "The inventory, or - for standard input"}},
       .options = {{.name = "--column",
                    .value = "FIELD=HEADER",
                    .help = "Read a field from this column or node label",
                    .repeat = Repeat::each},
                   {.name = "--island",
                    .value = "HEADER",
                    .help = "The column or node label that says which nodes share a fabric",
                    .alias = "--island-column,--island-label"},
                   {.name = "--topology",
                    .value = "FILE",
                    .help = "Slurm's topology.conf, whose switches or blocks become the islands"},
                   {.name = "--switch-level",
                    .value = "N",
                    .help = "The highest level of switches that is non-blocking; leaves are 0",
                    .fallback = "0"},
                   {.name = "--region",
                    .value = "REGION",
                    .help = "For every node (default: the inventory's, or us-east-1)"},
                   {.name = "--zone",
                    .value = "ZONE",
                    .help = "For every node (default: the inventory's, or the region's zone a)"},
                   {.name = "--price-per-gpu",
                    .value = "[MODEL=]USD",
                    .help = "The price of one GPU for an hour, of one model or of the rest",
                    .fallback = "2.00",
                    .repeat = Repeat::each}},
       .examples = {{"Import a spreadsheet whose racks are fabrics",
                     "berth fleet import nodes.csv --island rack > fleet.yaml"},
                    {"Import a Slurm cluster",
                     "berth fleet import /etc/slurm/slurm.conf --topology /etc/slurm/topology.conf"},
                    {"Price two models",
                     "berth fleet import nodes.csv --price-per-gpu H100=3.50 --price-per-gpu L4=0.60"},
                    {"Name the columns",
                     "berth fleet import nodes.csv --column name=Asset --column memory_gib=DIMMs"}},
       .run = import_inventory},
      {.name = "fleet check",
       .summary = "Check a fleet file, and list its islands: groups of like nodes on one fabric",
       .positionals = {{.name = "FILE", .help = "The fleet file, or - for standard input"}},
       .options = {output_option()},
       .examples = {{"Check a file before a restart", "berth fleet check fleet.yaml"}},
       .run = check_fleet},
  };
}

}  // namespace berth::cli
