#include "fleet/file/fleet_file.h"

#include <unordered_map>

#include "base/json/yaml.h"
#include "fleet/bounds.h"
#include "fleet/file/schema.h"
#include "fleet/input.h"
#include "fleet/names.h"

namespace berth {
namespace fleet {
namespace {

// Names already taken, in lower case, each with the line that took it.
using Taken = std::unordered_map<std::string, int>;

Parsed<> take(Taken& taken, std::string_view noun, const std::string& name, int line) {
  const auto [first, added] = taken.emplace(to_lower(name), line);
  if (added) return {};
  return fault(line, "{} {} is already named on line {}; rename or remove one", noun, quote(name),
               first->second);
}

// The value of a key that the map is known to have.
const Yaml& value_of(const Yaml& map, std::string_view key) {
  return *std::ranges::find(map.entries, key, &Yaml::Entry::key)->value;
}

Parsed<InstanceType> read_type(const Yaml& map) {
  const TypeEntry entry = BERTH_TRY(read_record(map, type_fields()));
  InstanceType type{.name = entry.name,
                    .vcpus = entry.vcpus,
                    .memory_mib = entry.memory_mib,
                    .architecture = entry.architecture,
                    .efa = entry.efa};
  if (entry.accelerator.empty()) {
    if (entry.accelerators <= 0) return type;
    return fault(map.line,
                 "type {} does not say which accelerator it has; add 'accelerator: H100' or the like",
                 quote(entry.name));
  }
  if (entry.accelerators < 0) {
    return fault(map.line,
                 "type {} does not say how many accelerators it has; add 'accelerators: 8' or the like",
                 quote(entry.name));
  }
  type.accelerator = {.kind = entry.accelerator_kind,
                      .manufacturer = entry.manufacturer,
                      .model = entry.accelerator,
                      .count = entry.accelerators,
                      .memory_mib = entry.accelerator_memory_mib};
  return type;
}

TypeEntry to_entry(const InstanceType& type) {
  TypeEntry entry{.name = type.name,
                  .vcpus = type.vcpus,
                  .memory_mib = type.memory_mib,
                  .architecture = type.architecture,
                  .efa = type.efa};
  if (type.accelerator.kind == AcceleratorKind::none) return entry;
  entry.accelerator = type.accelerator.model;
  entry.accelerators = type.accelerator.count;
  entry.accelerator_memory_mib = type.accelerator.memory_mib;
  entry.accelerator_kind = type.accelerator.kind;
  entry.manufacturer = type.accelerator.manufacturer;
  return entry;
}

Parsed<Taken> read_types(const Yaml& list, Fleet& fleet) {
  Taken names;
  for (const Yaml* item : items_of(list)) {
    const InstanceType type = BERTH_TRY(read_type(*item));
    BERTH_TRY(take(names, "type", type.name, line_of(*item, "name")));
    fleet.instance_types[type.name] = type;
  }
  return names;
}

Parsed<InstanceType> find_type(const Fleet& fleet, const std::string& name, int line) {
  if (const auto own = fleet.instance_types.find(name); own != fleet.instance_types.end()) return own->second;
  if (const InstanceType* builtin = find_builtin_instance_type(name)) return *builtin;
  std::vector<std::string> known;
  for (const auto& [own, type] : fleet.instance_types) known.push_back(own);
  for (const auto& type : builtin_instance_types()) known.push_back(type.name);
  const auto match = closest_match(name, known);
  return fault(line, "{} is not one of EC2's accelerator types; {}describe it under 'instance_types'",
               quote(name), match ? fmt::format("did you mean {}? If not, ", quote(*match)) : "");
}

// Whether the name has the form of a size of a type that the fleet or EC2 describes.
bool names_a_size(const Fleet& fleet, const std::string& name) {
  const std::size_t dash = name.rfind('-');
  if (dash == std::string::npos || !name.ends_with('g')) return false;
  return parse_integer(name.substr(dash + 1, name.size() - dash - 2)) &&
         find_type(fleet, name.substr(0, dash), 0);
}

Parsed<> check_priced_type(const Fleet& fleet, const std::string& name, int line) {
  const auto type = find_type(fleet, name, line);
  if (type) return {};
  if (!names_a_size(fleet, name)) return tl::unexpected(type.error());
  return fault(line, "{} is a size, which costs its share of the node's price; remove this price",
               quote(name));
}

// Adds islands to a fleet, checking each against those before it.
class IslandReader {
 public:
  IslandReader(Fleet& fleet, Taken types) : fleet_(&fleet), types_(std::move(types)) {}

  Parsed<> add(const Yaml& map) {
    if (fleet_->islands.size() == kMostIslands) {
      return fault(map.line, "a fleet may have at most {} islands", kMostIslands);
    }
    Island island = BERTH_TRY(read_record(map, island_fields()));
    BERTH_TRY(take(names_, "island", island.name, line_of(map, "name")));
    BERTH_TRY(add_zone(island, line_of(map, "zone")));
    BERTH_TRY(add_type(island.instance_type, line_of(map, "instance_type")));
    BERTH_TRY(add_nodes(island, line_of(map, "nodes")));
    BERTH_TRY(check_sizes(island, line_of(map, "sizes")));
    if (!island.addresses.empty() && island.addresses.size() != island.nodes.size()) {
      return fault(line_of(map, "addresses"), "island {} has {}, so it needs as many addresses, not {}",
                   quote(island.name), count_of(std::ssize(island.nodes), "node"), island.addresses.size());
    }
    if (std::cmp_greater_equal(island.spares, island.nodes.size())) {
      return fault(line_of(map, "spares"), "island {} has {}, so {} would leave nothing to sell; keep fewer",
                   quote(island.name), count_of(std::ssize(island.nodes), "node"),
                   count_of(island.spares, "spare"));
    }
    fleet_->islands.push_back(std::move(island));
    return {};
  }

 private:
  Parsed<> add_zone(const Island& island, int line) {
    const auto& [region, first_line] = zones_.try_emplace(island.zone, island.region, line).first->second;
    if (region == island.region) return {};
    return fault(line,
                 "zone {} is in region {} on line {}, and cannot also be in {}; rename one of the zones",
                 quote(island.zone), quote(region), first_line, quote(island.region));
  }

  Parsed<> add_type(const std::string& name, int line) {
    fleet_->instance_types.emplace(name, BERTH_TRY(find_type(*fleet_, name, line)));
    if (fleet_->prices.contains(name)) return {};
    return fault(line, "{} has no price; add '{}: DOLLARS_PER_HOUR' under 'prices'", quote(name), name);
  }

  Parsed<> add_nodes(const Island& island, int line) {
    if (nodes_.size() + island.nodes.size() > kMostNodes) {
      return fault(line, "these nodes take the fleet past the limit of {} nodes", kMostNodes);
    }
    for (const auto& node : island.nodes) BERTH_TRY(take(nodes_, "node", node, line));
    return {};
  }

  Parsed<> check_sizes(const Island& island, int line) const {
    const int whole = fleet_->instance_types.at(island.instance_type).accelerator.count;
    for (const int size : island.sizes) {
      const std::string name = size_name(island.instance_type, size);
      if (size >= whole) {
        return fault(line, "sizes: {} has {}, and a size must be less than that; remove {}",
                     quote(island.instance_type), count_of(whole, "accelerator"), size);
      }
      if (const auto declared = types_.find(to_lower(name)); declared != types_.end()) {
        return fault(line,
                     "sizes: {} makes the type {}, which is already named on line {}; rename or remove that",
                     size, quote(name), declared->second);
      }
      if (name.size() > kLongestName) {
        return fault(line, "sizes: {} would be longer than {} characters; shorten the type's name",
                     quote(name), kLongestName);
      }
    }
    return {};
  }

  Fleet* fleet_;
  Taken types_;  // that the file describes
  Taken names_;
  Taken nodes_;
  ByName<std::pair<std::string, int>> zones_;  // each one's region and first line
};

// The line of the first of two keys that `section` gives; it gives one, or they could not disagree.
int line_of_either(const Yaml& root, std::string_view section, std::string_view first,
                   std::string_view second) {
  const Yaml& map = value_of(root, section);
  return line_of(map, std::ranges::count(map.entries, first, &Yaml::Entry::key) != 0 ? first : second);
}

Parsed<> check_policy(const Yaml& root, const Policy& policy) {
  if (policy.warn_before < policy.terminate_before) {
    return fault(
        line_of_either(root, "policy", "warn_before", "terminate_before"),
        "the warning would come after termination; make warn_before ({}) at least terminate_before ({})",
        format_duration(policy.warn_before), format_duration(policy.terminate_before));
  }
  if (policy.price_floor_permille > policy.price_ceiling_permille) {
    return fault(line_of_either(root, "policy", "price_floor", "price_ceiling"),
                 "price_floor ({}) is above price_ceiling ({}); lower the one or raise the other",
                 format_permille(policy.price_floor_permille),
                 format_permille(policy.price_ceiling_permille));
  }
  if (policy.warn_before >= policy.block_step) {
    return fault(
        line_of_either(root, "policy", "warn_before", "block_step"),
        "a block of {0} would be warned of its end before it began; make warn_before ({1}) less than {0}",
        format_duration(policy.block_step), format_duration(policy.warn_before));
  }
  if (policy.max_booking_length && *policy.max_booking_length < policy.block_step) {
    return fault(line_of_either(root, "policy", "max_booking_length", "block_step"),
                 "no block could be sold; make max_booking_length ({}) at least block_step ({})",
                 format_duration(*policy.max_booking_length), format_duration(policy.block_step));
  }
  return {};
}

Parsed<Fleet> read_fleet(std::string_view bytes) {
  const Yaml::Ref root = BERTH_TRY(parse_yaml(BERTH_TRY(decode_input(bytes, kMostFleetFileBytes))));
  if (root->kind == Yaml::Kind::scalar) {
    return fault(root->line, "this is not a fleet file; 'berth fleet import' makes one from an inventory");
  }
  Document document = BERTH_TRY(read_record(*root, document_fields()));
  Fleet& fleet = document;
  Taken types = BERTH_TRY(read_types(document.type_list.read, fleet));
  for (const auto& [name, price] : fleet.prices) {
    BERTH_TRY(check_priced_type(fleet, name, line_of(value_of(*root, "prices"), name)));
  }
  IslandReader islands(fleet, std::move(types));
  for (const Yaml* item : items_of(document.island_list.read)) BERTH_TRY(islands.add(*item));
  if (fleet.islands.empty()) {
    return fault(line_of(*root, "islands"), "the fleet has no islands; list at least one under 'islands'");
  }
  BERTH_TRY(check_policy(*root, fleet.policy));
  add_sizes(fleet);
  return std::move(fleet);
}

}  // namespace
}  // namespace fleet

Result<Fleet> parse_fleet(std::string_view text, std::string_view file_name) {
  auto parsed = fleet::read_fleet(text);
  if (!parsed) return tl::unexpected(fleet::in_file(file_name, parsed.error()));
  if (!parsed->driver.command.empty()) {
    std::string& program = parsed->driver.command.front();
    program = BERTH_TRY(fleet::path_beside(file_name, program));
  }
  return *std::move(parsed);
}

Result<Fleet> load_fleet(const std::string& path) {
  return parse_fleet(BERTH_TRY(fleet::read_input(path, fleet::kMostFleetFileBytes)),
                     fleet::display_name(path));
}

std::string format_fleet(const Fleet& fleet) {
  fleet::Document document{fleet};
  std::set<std::string_view> used;
  for (const auto& island : fleet.islands) {
    used.insert(island.instance_type);
    for (const int size : island.sizes) {
      document.instance_types.erase(size_name(island.instance_type, size));
      document.prices.erase(size_name(island.instance_type, size));
    }
    document.island_list.written.emplace_back(fleet::write_record(island, fleet::island_fields()));
  }
  for (const auto& [name, type] : document.instance_types) {
    const InstanceType* builtin = find_builtin_instance_type(name);
    if (builtin != nullptr && *builtin == type && used.contains(name)) continue;
    document.type_list.written.emplace_back(fleet::write_record(fleet::to_entry(type), fleet::type_fields()));
  }
  std::vector<std::string> sections;
  for (const auto& [key, value] : fleet::write_record(document, fleet::document_fields()))
    sections.push_back(json::to_yaml(json::Object{{key, value}}, json::Strings::yaml));
  return join(sections, "\n");
}

}  // namespace berth
