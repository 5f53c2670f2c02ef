#include "trace.h"

#include <algorithm>
#include <fstream>

#include "base/core/text.h"

namespace berth::replay {

Result<std::vector<Row>> read_trace(const std::string& file, const std::vector<std::string>& columns) {
  std::ifstream stream(file);
  std::string heading;
  if (!std::getline(stream, heading)) return fail("cannot read {}", file);
  const std::vector<std::string_view> names = split(trim(heading), ',');
  std::vector<Row> rows;
  for (std::string line; std::getline(stream, line);) {
    const std::vector<std::string_view> cells = split(trim(line), ',');
    Row& row = rows.emplace_back();
    for (const std::string& column : columns) {
      const std::size_t place = std::ranges::find(names, column) - names.begin();
      const auto value = place < cells.size() ? parse_integer(cells[place]) : std::nullopt;
      if (!value) return fail("{}:{}: there is no integer in the column {}", file, rows.size() + 1, column);
      row.push_back(*value);
    }
  }
  if (rows.empty()) return fail("{} has no rows", file);
  return rows;
}

}  // namespace berth::replay
