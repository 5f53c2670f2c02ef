#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/core/result.h"

// Numbers as inventories spell them: 262144, "262,144", 2.62144E+05, "1,5 TB", 64000m.
namespace berth::fleet {

enum class Measure : std::uint8_t { devices, vcpus, memory, device_memory };

// What one of the lower-case `unit` is worth, in devices, vCPUs or MiB. For memory, GB means GiB.
std::optional<double> unit_size(Measure measure, std::string_view unit);

// The whole devices, vCPUs or MiB that `text` stands for. `unit` applies unless it names its own.
// Where "1,024" or "1.024" has two readings, it takes the only one that a real machine could have.
Result<std::int64_t> parse_amount(std::string_view text, Measure measure, double unit);

// Whether `text` is a number, with a unit of this measure or none, rather than prose.
bool is_amount(std::string_view text, Measure measure);

// "4", "4.0" or "4 nodes".
std::optional<std::size_t> parse_count(std::string_view text);

// The largest reading of a number that names no unit, or else 0.
double bare_number(std::string_view text);

}  // namespace berth::fleet
