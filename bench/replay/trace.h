#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/core/result.h"

namespace berth::replay {

using Row = std::vector<std::int64_t>;

// The named columns, which hold integers, of a CSV file with no quoting.
Result<std::vector<Row>> read_trace(const std::string& file, const std::vector<std::string>& columns);

}  // namespace berth::replay
