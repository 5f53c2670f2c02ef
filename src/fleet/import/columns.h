#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/fault.h"

// Which column of an inventory says what.
namespace berth::fleet {

enum class Property : std::uint8_t {
  name,
  gpus,
  model,
  vcpus,
  memory,
  gpu_memory,
  architecture,
  instance_type,
  region,
  zone,
  island,
  address,
  site,
  room,
  status,
  count,  // of the nodes in a row
};

std::vector<Property> all_properties();

// What --column calls it.
std::string field_name(Property property);

// As a mapping's header, it says that no column holds the property.
inline constexpr std::string_view kNoColumn = "-";

// One --column.
struct Mapping {
  Property property;
  std::string header;
  std::optional<double> unit;  // as in memory_gib=RAM
};
using Mappings = std::map<Property, Mapping>;

Result<Mappings> parse_mappings(const std::vector<std::string>& texts);

struct Column {
  std::size_t index = 0;
  std::optional<double> unit;  // from the mapping or the header, as unit_size() gives it
};
using Columns = std::map<Property, Column>;

// Mapped headers first, then the usual spellings. Letter case, spaces and punctuation do not count.
Columns match_columns(const std::vector<std::string>& header, const Mappings& mappings);

// Whether these are enough to describe a node.
bool are_enough(const Columns& columns);

// What is wrong, unless they are enough, every mapping was found, and no header in use is there twice.
std::vector<std::string> check_columns(const Columns& columns, const std::vector<std::string>& header,
                                       const Mappings& mappings);

}  // namespace berth::fleet
