#include "fleet/import/import.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "base/core/text.h"
#include "base/os/file.h"
#include "fleet/bounds.h"
#include "fleet/file/fleet_file.h"
#include "fleet/import/machines.h"
#include "fleet/import/places.h"
#include "fleet/import/prices.h"
#include "fleet/import/slurm/formats.h"
#include "fleet/import/words.h"
#include "fleet/input.h"
#include "fleet/names.h"

namespace berth {
namespace fleet {
namespace {

// Gives each thing the first of its candidate names that no other thing has among its own. Failing that,
// it numbers the last.
std::vector<std::string> distinct_names(const std::vector<std::vector<std::string>>& candidates) {
  std::map<std::string, int> wanted;
  for (const auto& names : candidates) {
    for (const auto& name : std::set(names.begin(), names.end())) ++wanted[name];
  }
  std::map<std::string, int> last_number;
  std::vector<std::string> chosen;
  for (const auto& names : candidates) {
    const auto own = std::ranges::find_if(
        names, [&](const std::string& name) { return wanted[name] == 1 && name.size() <= kLongestName; });
    if (own != names.end()) {
      chosen.push_back(*own);
      continue;
    }
    const std::string stem = names.back().substr(0, kLongestName - 8);
    std::string numbered;
    do {
      numbered = fmt::format("{}-{}", stem, ++last_number[stem]);
    } while (wanted.contains(numbered));
    chosen.push_back(numbered);
  }
  return chosen;
}

auto all_but_memory(const InstanceType& type) {
  const Accelerator& gpu = type.accelerator;
  return std::tie(type.name, gpu.model, gpu.count, gpu.manufacturer, gpu.memory_mib, type.architecture,
                  type.vcpus);
}

// Gives every machine a named type. Like machines report slightly different memory, as their firmware and
// kernels keep different amounts, so those within 1% share a type, which promises the least of them.
void assign_types(std::vector<Machine>& machines) {
  std::ranges::sort(machines, {}, [](const Machine& machine) {
    return std::tuple_cat(all_but_memory(machine.hardware), std::tie(machine.hardware.memory_mib));
  });
  std::vector<InstanceType> types;
  std::vector<std::size_t> type_of;
  for (const Machine& machine : machines) {
    const InstanceType& hardware = machine.hardware;
    if (types.empty() || all_but_memory(types.back()) != all_but_memory(hardware) ||
        hardware.memory_mib * 100 > types.back().memory_mib * 101) {
      types.push_back(hardware);
    }
    type_of.push_back(types.size() - 1);
  }
  std::vector<std::vector<std::string>> candidates;
  for (const InstanceType& type : types) {
    const std::string plain = fmt::format("{}.{}x", slug(type.accelerator.model), type.accelerator.count);
    const std::string sized = fmt::format("{}-{}c-{}g", plain, type.vcpus, type.memory_mib / 1024);
    candidates.push_back(type.name.empty() ? std::vector{plain, sized} : std::vector{type.name});
  }
  const auto names = distinct_names(candidates);
  for (std::size_t i = 0; i < machines.size(); ++i) {
    machines[i].hardware = types[type_of[i]];
    machines[i].hardware.name = names[type_of[i]];
  }
}

// Nodes that the inventory puts in different places stay in different islands, whatever the options say.
std::vector<Island> make_islands(const std::vector<Machine>& machines, Placer placer, Findings& findings) {
  std::map<std::array<std::string_view, 5>, std::vector<const Machine*>> groups;
  for (const Machine& machine : machines) {
    groups[{machine.region, machine.zone, machine.island, machine.hardware.name, machine.site}].push_back(
        &machine);
  }
  const bool has_sites =
      std::ranges::any_of(machines, [&](const auto& each) { return each.site != machines.front().site; });
  if (has_sites) findings.note("Nodes at different sites were put in different islands.");
  std::vector<Island> islands;
  std::vector<std::vector<std::string>> candidates;
  for (const auto& [key, members] : groups) {
    const Machine& first = *members.front();
    const Place place = placer.place(first);
    Island& island = islands.emplace_back(
        Island{.region = place.region, .zone = place.zone, .instance_type = first.hardware.name});
    for (const Machine* member : members) island.nodes.push_back(member->name);
    std::ranges::sort(island.nodes, in_natural_order);
    const std::string typed = slug(first.island + "-" + island.instance_type);
    const std::string plain = first.island.empty() ? typed : first.island;
    auto& names = candidates.emplace_back(std::vector{plain, typed, island.zone + "-" + typed});
    if (has_sites)
      names.insert(names.end(), {slug(first.site + "-" + plain), slug(first.site + "-" + typed)});
  }
  const auto names = distinct_names(candidates);
  for (std::size_t index = 0; const auto& [key, members] : groups) {
    islands[index].name = names[index];
    const auto [low, high] = std::ranges::minmax(members, {}, &Machine::room);
    if (low->room != high->room) {
      findings.warn(fmt::format(
          "island {} has nodes in both {} and {}; if those share no fabric, pass --column site=HEADER",
          quote(names[index]), quote(low->room), quote(high->room)));
    }
    ++index;
  }
  return islands;
}

// An island has an address for every node, or for none.
void give_addresses(std::vector<Island>& islands, const std::vector<Machine>& machines, Findings& findings) {
  std::map<std::string_view, std::string_view> known;
  for (const Machine& machine : machines) {
    if (!machine.address.empty()) known.emplace(machine.name, machine.address);
  }
  if (known.empty()) return;
  for (Island& island : islands) {
    std::vector<std::string> lacking;
    for (const std::string& node : island.nodes) {
      if (const auto address = known.find(node); address != known.end()) {
        island.addresses.emplace_back(address->second);
      } else {
        lacking.push_back(quote(node));
      }
    }
    if (lacking.empty()) continue;
    island.addresses.clear();
    findings.warn(fmt::format("island {} was given no addresses, since there is none for {}",
                              quote(island.name), some_of(lacking)));
  }
}

// A zone lies in one region, but Azure calls the zones of every region 1, 2 and 3.
void part_zones(std::vector<Island>& islands, Findings& findings) {
  std::map<std::string, std::set<std::string>> regions;
  for (const Island& island : islands) regions[island.zone].insert(island.region);
  for (const auto& [zone, its] : regions) {
    if (its.size() == 1) continue;
    findings.warn(fmt::format("zone {} is in several regions, so each has its own, such as {}", quote(zone),
                              quote(*its.begin() + "-" + zone)));
  }
  for (Island& island : islands) {
    if (regions.at(island.zone).size() > 1) island.zone = island.region + "-" + island.zone;
  }
}

Parsed<Fleet> make_fleet(std::vector<Machine> machines, const ImportOptions& options, Findings& findings) {
  assign_types(machines);
  Fleet fleet{.islands = make_islands(machines, Placer({options.region, options.zone}, findings), findings)};
  if (fleet.islands.size() > kMostIslands) {
    return fault(0, "these nodes make {} islands, and the limit is {}", fleet.islands.size(), kMostIslands);
  }
  give_addresses(fleet.islands, machines, findings);
  for (const Machine& machine : machines)
    fleet.instance_types.try_emplace(machine.hardware.name, machine.hardware);
  part_zones(fleet.islands, findings);
  return fleet;
}

Parsed<Table> read_table(const std::string& text, const Mappings& mappings, SlurmFiles& slurm,
                         Findings& findings) {
  const std::string_view start = trim(text);
  if (start.empty()) return fault(0, "it is empty");
  if (is_slurm_json(start))
    return fault(0, "Slurm's JSON is not read; import the output of 'scontrol show nodes'");
  if (is_kubernetes_document(text)) {
    return read_kubernetes_nodes(text, mappings, findings);
  }
  if (is_scontrol_nodes(text)) return read_scontrol_nodes(text, mappings, findings);
  if (is_slurm_conf(text)) return read_slurm_conf(text, mappings, slurm, findings);
  if (is_sinfo(text, mappings)) return read_sinfo(text, mappings, findings);
  return read_delimited(text, mappings, findings);
}

Parsed<Fleet> read_inventory(std::string_view bytes, std::string_view file_name, const Mappings& mappings,
                             const ImportOptions& options, Findings& findings) {
  const std::string text = without_colours(BERTH_TRY(decode_input(bytes, kMostInventoryBytes)));
  SlurmFiles slurm{.inventory = std::string(file_name), .read = options.read_file};
  if (!options.topology.empty()) BERTH_TRY(slurm.topology.read(options.topology, slurm.read, findings));
  const Table table = BERTH_TRY(read_table(text, mappings, slurm, findings));
  std::vector<Machine> machines = read_machines(table, findings);
  if (!slurm.topology.empty()) {
    slurm.topology.place(machines, options.switch_level, findings);
  } else if (options.switch_level != 0) {
    findings.refuse({0, "--switch-level needs switches; pass --topology"});
  }
  if (!machines.empty() && std::ranges::all_of(machines, &std::string::empty, &Machine::island)) {
    findings.note(
        "Identical nodes in a zone were taken to share one fabric. If they do not, pass --island or "
        "--topology.");
  }
  return make_fleet(std::move(machines), options, findings);
}

}  // namespace
}  // namespace fleet

Result<Imported> parse_inventory(std::string_view bytes, std::string_view file_name,
                                 const ImportOptions& options) {
  BERTH_TRY(fleet::check_forced_place({options.region, options.zone}));
  const auto prices = BERTH_TRY(fleet::parse_gpu_prices(options.prices_per_gpu));
  const auto mappings = BERTH_TRY(fleet::parse_mappings(options.columns));
  if (!options.topology.empty() && mappings.contains(fleet::Property::island)) {
    return fail("--topology and --island both say what the islands are; pass one");
  }
  fleet::Findings findings;
  auto made = fleet::read_inventory(bytes, file_name, mappings, options, findings);
  if (!made) findings.refuse(made.error());
  if (made && !made->islands.empty()) fleet::set_prices(*made, prices, findings);
  if (findings.refused()) return tl::unexpected(findings.refusal(file_name));
  Imported imported{.fleet = *std::move(made), .notes = findings.notes(), .warnings = findings.warnings()};
  imported.file = format_fleet(imported.fleet);
  BERTH_TRY(parse_fleet(imported.file, "the imported fleet"));
  return imported;
}

Result<Imported> import_fleet(const std::string& path, ImportOptions options) {
  options.read_file = [](const std::string& other) {
    return os::read_file(other, fleet::kMostInventoryBytes);
  };
  return parse_inventory(BERTH_TRY(fleet::read_input(path, fleet::kMostInventoryBytes)),
                         fleet::display_name(path), options);
}

}  // namespace berth
