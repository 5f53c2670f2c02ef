#include "fleet/import/columns.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "fleet/import/amounts.h"
#include "fleet/import/gpus.h"
#include "fleet/import/records.h"
#include "fleet/import/words.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

struct Known {
  Property property;
  std::string_view field;
  std::string_view spellings;  // the surest first
  std::optional<Measure> measure;
};

// In Property's order, which also settles who gets a header that two could claim, such as "gpu".
constexpr std::array<Known, 16> kKnown{{
    {Property::name, "name",
     "hostname nodename node host name machinename servername machine server fqdn nodelist hostnames nodeid "
     "machineid sn serialnumber serial id nodenames noderange names nodes hosts"},
    {Property::gpus, "gpus",
     "gpuspernode gpucount numgpus numgpu ngpus gpunum gpuqty numberofgpus noofgpus ofgpus acceleratorcount "
     "gpus accelerators totalgpus gpustotal gpuquantity gpu gres",
     Measure::devices},
    {Property::model, "model",
     "gpumodel gputype gpuname gpuproduct acceleratormodel acceleratortype accelerator gpu model product"},
    {Property::vcpus, "vcpus",
     "vcpus vcpu vcpucount threads cpus cpucount numcpus ncpus cputot cpucores cores cpu", Measure::vcpus},
    {Property::memory, "memory", "memory mem ram realmemory totalmemory systemmemory hostmemory memorysize",
     Measure::memory},
    {Property::gpu_memory, "gpu_memory",
     "gpumemory gpumem gpuram vram acceleratormemory memorypergpu vrampergpu", Measure::device_memory},
    {Property::architecture, "architecture", "cpuarchitecture cpuarch architecture arch"},
    {Property::instance_type, "instance_type", "instancetype"},
    {Property::region, "region", "region"},
    {Property::zone, "zone", "zone availabilityzone az"},
    {Property::island, "island", "island"},
    {Property::address, "address",
     "ipaddress ip ipaddr ipv4 ipv4address internalip privateip privateipaddress primaryip hostip nodeip "
     "nodeaddr "
     "address addresses"},
    {Property::site, "site", "site sitename datacenter datacentre"},
    {Property::room, "room", "room hall building location"},
    {Property::status, "status", "status state nodestatus nodestate lifecycle"},
    {Property::count, "count",
     "nodecount numnodes nnodes numberofnodes noofnodes ofnodes nodes count quantity qty"},
}};

// A header in another script has no letters to squeeze, so it must match as it is.
bool same_header(std::string_view left, std::string_view right) {
  const std::string letters = squeezed(left);
  return letters.empty() ? !left.empty() && left == right : letters == squeezed(right);
}

// Squeezed, and without NetBox's mark of a custom field. "Per node" goes without saying, unless it is all
// that tells a count of GPUs from a model or a total.
std::string plain_header(std::string_view header) {
  const std::string lower = replaced(replaced(to_lower(header), "/node", "pernode"), "/ node", "pernode");
  const std::string letters = squeezed(lower.starts_with("cf_") ? lower.substr(3) : lower);
  return letters == "gpuspernode" || letters == "gpupernode" ? "gpuspernode"
                                                             : replaced(letters, "pernode", "");
}

// The unit in a header's last word: "RAM (GB)".
std::optional<double> unit_in(std::string_view header, const Known& known) {
  const std::string words = slug(header);
  return known.measure ? unit_size(*known.measure, words.substr(words.rfind('-') + 1)) : std::nullopt;
}

// The first of the squeezed headers that is free and has the surest spelling, alone or before a unit.
std::optional<Column> find_spelling(const std::vector<std::string>& headers, const Known& known) {
  for (const std::string_view spelling : split(known.spellings, ' ')) {
    for (std::size_t index = 0; index < headers.size(); ++index) {
      if (!headers[index].starts_with(spelling)) continue;
      if (headers[index].size() == spelling.size()) return Column{index};
      if (!known.measure) continue;
      if (const auto unit = unit_size(*known.measure, headers[index].substr(spelling.size()))) {
        return Column{index, unit};
      }
    }
  }
  return std::nullopt;
}

Result<Mapping> parse_mapping(std::string_view text) {
  const std::size_t equals = text.find('=');
  const std::string header(equals == std::string_view::npos ? "" : trim(text.substr(equals + 1)));
  if (header.empty()) return fail("--column {}: write FIELD=HEADER, as in name=Asset", quote(text));
  const std::string_view field = text.substr(0, equals);
  std::vector<std::string> fields;
  for (const Known& known : kKnown) {
    if (const auto column = find_spelling({squeezed(field)}, known)) {
      return Mapping{known.property, header, column->unit ? column->unit : unit_in(header, known)};
    }
    fields.emplace_back(known.field);
  }
  return fail("--column {}: there is no field {}; {}", quote(text), quote(field), suggest(field, fields));
}

}  // namespace

std::vector<Property> all_properties() {
  std::vector<Property> properties(kKnown.size());
  std::ranges::transform(kKnown, properties.begin(), &Known::property);
  return properties;
}

std::string field_name(Property property) {
  return std::string(kKnown.at(static_cast<std::size_t>(property)).field);
}

Result<Mappings> parse_mappings(const std::vector<std::string>& texts) {
  Mappings mappings;
  for (const auto& text : texts) {
    const Mapping mapping = BERTH_TRY(parse_mapping(text));
    if (!mappings.emplace(mapping.property, mapping).second) {
      return fail("two columns are named for '{}'; keep one", field_name(mapping.property));
    }
  }
  return mappings;
}

Columns match_columns(const std::vector<std::string>& header, const Mappings& mappings) {
  std::vector<std::string> free(header.size());
  std::ranges::transform(header, free.begin(), plain_header);
  Columns columns;
  for (const auto& [property, mapping] : mappings) {
    const std::string& wanted = mapping.header;
    if (wanted == kNoColumn) continue;
    auto found = std::ranges::find(header, wanted);
    if (found == header.end()) {
      found = std::ranges::find_if(header, [&](const auto& each) { return same_header(each, wanted); });
    }
    if (found == header.end()) continue;
    const auto index = static_cast<std::size_t>(found - header.begin());
    columns[property] = {index, mapping.unit};
    // Islands may follow a column that also says something else, such as the zone.
    if (property != Property::island) free[index].clear();
  }
  for (const Known& known : kKnown) {
    if (mappings.contains(known.property)) continue;
    if (const auto column = find_spelling(free, known)) {
      // These can be done without, so a sheet that has an address for each network is still read.
      if (known.property >= Property::address && std::ranges::count(free, free[column->index]) > 1) continue;
      columns[known.property] = *column;
      free[column->index].clear();
    }
  }
  return columns;
}

bool are_enough(const Columns& columns) {
  return columns.contains(Property::name) &&
         (columns.contains(Property::gpus) || columns.contains(Property::instance_type));
}

std::vector<std::string> check_columns(const Columns& columns, const std::vector<std::string>& header,
                                       const Mappings& mappings) {
  const auto is_count = [](const std::string& cell) { return is_digits(split_gpu_cell(cell).count); };
  if (columns.empty() && mappings.empty() && std::ranges::any_of(header, is_count)) {
    return {
        "this looks like a node's row, with no header above it; add one that has 'name', 'gpus' and 'model' "
        "over those columns"};
  }
  std::vector<std::string> problems;
  for (const auto& [property, mapping] : mappings) {
    if (columns.contains(property) || mapping.header == kNoColumn) continue;
    problems.push_back(
        fmt::format("there is no column {}; {}", quote(mapping.header), suggest(mapping.header, header)));
  }
  std::vector<std::string> choices = header;
  std::erase(choices, "");
  const auto require = [&](Property property, std::string_view what) {
    const auto mapping = mappings.find(property);
    if (columns.contains(property) || (mapping != mappings.end() && mapping->second.header != kNoColumn))
      return;
    problems.push_back(
        fmt::format("no column is known to hold {0}; pass --column {1}=HEADER, and for HEADER {2}; if none "
                    "does, add one headed '{1}'",
                    what, field_name(property), suggest({}, choices)));
  };
  require(Property::name, "the nodes' names");
  if (!columns.contains(Property::instance_type)) require(Property::gpus, "the number of GPUs");
  for (const auto& [property, column] : columns) {
    const std::string& used = header[column.index];
    if (std::ranges::count(header, to_lower(used), to_lower) > 1) {
      problems.push_back(fmt::format("two columns are headed {}; rename one", quote(used)));
    }
  }
  return problems;
}

}  // namespace berth::fleet
