#include "fleet/import/import.h"

#include <algorithm>
#include <tuple>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/file/fleet_file.h"
#include "fleet/import/machines.h"
#include "fleet/input.h"
#include "fleet/names.h"

namespace berth {
namespace fleet {
namespace {

constexpr std::string_view kDefaultRegion = "us-east-1";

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

// The region that a zone such as us-west-2b or us-central1-a spells out, or else empty.
std::string region_in(std::string_view zone) {
  if (zone.empty() || zone.back() < 'a') return {};
  zone.remove_suffix(zone.size() > 1 && zone[zone.size() - 2] == '-' ? 2 : 1);
  const bool numbered = !zone.empty() && zone.back() >= '0' && zone.back() <= '9';
  return numbered && zone.find('-') != std::string_view::npos ? std::string(zone) : "";
}

Island place_island(const Machine& machine, const ImportOptions& options) {
  Island island{.region = options.region,
                .zone = options.zone.empty() ? machine.zone : options.zone,
                .instance_type = machine.hardware.name};
  for (const auto& region :
       {region_in(options.zone), machine.region, region_in(machine.zone), std::string(kDefaultRegion)}) {
    if (island.region.empty()) island.region = region;
  }
  if (island.zone.empty()) island.zone = island.region + "a";
  return island;
}

// Nodes that the inventory puts in different places stay in different islands, whatever the options say.
std::vector<Island> make_islands(const std::vector<Machine>& machines, const ImportOptions& options) {
  std::map<std::tuple<std::string, std::string, std::string, std::string>, Island> groups;
  for (const Machine& machine : machines) {
    const auto [group, added] =
        groups.try_emplace({machine.region, machine.zone, machine.island, machine.hardware.name});
    if (added) group->second = place_island(machine, options);
    group->second.nodes.push_back(machine.name);
  }
  std::vector<Island> islands;
  std::vector<std::vector<std::string>> candidates;
  for (auto& [key, island] : groups) {
    const std::string& label = std::get<2>(key);
    const std::string typed = slug(label + "-" + island.instance_type);
    candidates.push_back({label.empty() ? typed : label, typed, island.zone + "-" + typed});
    std::ranges::sort(island.nodes, in_natural_order);
    islands.push_back(std::move(island));
  }
  const auto names = distinct_names(candidates);
  for (std::size_t i = 0; i < islands.size(); ++i) islands[i].name = names[i];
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

Parsed<Fleet> make_fleet(std::vector<Machine> machines, const ImportOptions& options, Findings& findings) {
  assign_types(machines);
  Fleet fleet{.islands = make_islands(machines, options)};
  if (fleet.islands.size() > kMostIslands) {
    return fault(0, "these nodes make {} islands, and the limit is {}", fleet.islands.size(), kMostIslands);
  }
  give_addresses(fleet.islands, machines, findings);
  for (const Machine& machine : machines)
    fleet.instance_types.try_emplace(machine.hardware.name, machine.hardware);
  for (const auto& [name, type] : fleet.instance_types) {
    const Money price = options.price_per_gpu.scaled(std::max(type.accelerator.count, 1), 1);
    if (price > kHighestPrice) {
      return fault(0, "{} would cost more than the limit of {} an hour; lower --price-per-gpu", quote(name),
                   format_money(kHighestPrice));
    }
    fleet.prices[name] = price;
  }
  // With the default discounts, a year's commitment would cost more by the hour than the cheapest block.
  if (options.price_per_gpu > Money()) fleet.policy.term_discounts_permille = {{12, 250}, {36, 400}};
  std::map<std::string, std::string> regions;
  for (const Island& island : fleet.islands) {
    const std::string& region = regions.emplace(island.zone, island.region).first->second;
    if (region == island.region) continue;
    return fault(0, "zone {} would be in both {} and {}; give each region its own zones, or pass --region",
                 quote(island.zone), quote(region), quote(island.region));
  }
  return fleet;
}

Parsed<Table> read_table(const std::string& text, const Mappings& mappings, Findings& findings) {
  const std::string_view start = trim(text);
  if (start.empty()) return fault(0, "it is empty");
  if (start.starts_with('{') || (start.starts_with('[') && trim(start.substr(1)).starts_with('{'))) {
    return read_kubernetes_nodes(text, mappings, findings);
  }
  return read_delimited(text, mappings, findings);
}

Parsed<Fleet> read_inventory(std::string_view bytes, const Mappings& mappings, const ImportOptions& options,
                             Findings& findings) {
  const std::string text = BERTH_TRY(decode_input(bytes, kMostInventoryBytes));
  const Table table = BERTH_TRY(read_table(text, mappings, findings));
  std::vector<Machine> machines = read_machines(table, findings);
  if (!machines.empty() && std::ranges::all_of(machines, &std::string::empty, &Machine::island)) {
    findings.note("Identical nodes in a zone were taken to share one fabric. If they do not, pass --island.");
  }
  return make_fleet(std::move(machines), options, findings);
}

Result<> check_options(const ImportOptions& options) {
  for (const auto& [option, name] :
       {std::pair("--region", options.region), std::pair("--zone", options.zone)}) {
    if (name.empty()) continue;
    if (const auto valid = check_place_name(name); !valid)
      return fail("{}: {}", option, valid.error().message);
  }
  if (options.price_per_gpu <= kHighestPrice) return {};
  return fail("--price-per-gpu: the limit is {} an hour", format_money(kHighestPrice));
}

}  // namespace
}  // namespace fleet

Result<Imported> parse_inventory(std::string_view bytes, std::string_view file_name,
                                 const ImportOptions& options) {
  BERTH_TRY(fleet::check_options(options));
  const auto mappings = BERTH_TRY(fleet::parse_mappings(options.columns));
  fleet::Findings findings;
  auto made = fleet::read_inventory(bytes, mappings, options, findings);
  if (!made) findings.refuse(made.error());
  if (findings.refused()) return tl::unexpected(findings.refusal(file_name));
  Imported imported{.fleet = *std::move(made), .notes = findings.notes(), .warnings = findings.warnings()};
  imported.file = format_fleet(imported.fleet);
  BERTH_TRY(parse_fleet(imported.file, "the imported fleet"));
  return imported;
}

Result<Imported> import_fleet(const std::string& path, const ImportOptions& options) {
  return parse_inventory(BERTH_TRY(fleet::read_input(path, fleet::kMostInventoryBytes)),
                         fleet::display_name(path), options);
}

}  // namespace berth
