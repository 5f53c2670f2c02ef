#include <algorithm>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/table.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kDelimiters = ",;\t| ";

// A reader at the first line that can head an inventory, or else at the one that comes closest.
RecordReader find_header(std::string_view text, const Mappings& mappings) {
  RecordReader closest(text, ',', 1);
  std::pair<std::size_t, std::size_t> best{0, 0};
  for (int line = 1; line <= kMostTitleLines && !text.empty(); ++line) {
    for (const char delimiter : kDelimiters) {
      const auto row = RecordReader(text.substr(0, kLongestHeader), delimiter, line).next();
      if (!row) continue;
      const Columns columns = match_columns(row->cells, mappings);
      const bool spaced = delimiter == ' ';
      // A title such as "Node list with GPUs" is not a header: the line below it has other delimiters.
      if (spaced && text.substr(0, kLongestHeader).find_first_of(",;\t|") != std::string_view::npos) continue;
      if (are_enough(columns)) return {text, delimiter, line};
      if (const std::pair score(columns.size(), row->cells.size()); !spaced && score > best) {
        best = score;
        closest = {text, delimiter, line};
      }
    }
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  return closest;
}

// A cell too many or too few would put every value after it under the wrong header.
Parsed<> check_width(const Row& row, std::size_t width, const Table& table, std::size_t header_width) {
  const bool cut =
      width < table.header.cells.size() &&
      std::ranges::any_of(
          table.columns,
          [&](const auto& used) { return used.first != Property::address && used.second.index >= width; });
  if (!cut && row.cells.size() <= header_width) return {};
  return fault(
      row.line, "this row has {} and the header on line {} has {}; {}",
      count_of(static_cast<std::int64_t>(width), "cell"), table.header.line, header_width,
      cut ? "complete the row or remove it" : "put quotation marks around a cell that holds the delimiter");
}

// The cells that are read, in the order of their properties. A wide sheet would otherwise fill memory.
Row used_cells(const Row& row, const Columns& columns) {
  Row used{.line = row.line};
  for (const auto& [property, column] : columns)
    used.cells.push_back(column.index < row.cells.size() ? row.cells[column.index] : "");
  return used;
}

}  // namespace

Parsed<Table> read_delimited(std::string_view text, const Mappings& mappings, Findings& findings) {
  RecordReader reader = find_header(text, mappings);
  Table table;
  table.header = BERTH_TRY(reader.next());
  const std::size_t header_width = reader.width();
  table.columns = match_columns(table.header.cells, mappings);
  if (const auto usable = check_columns(table.columns, table.header.cells, mappings); !usable) {
    return fault(table.header.line, "{}", usable.error().message);
  }
  std::vector<std::string> uses;
  for (const auto& [property, column] : table.columns) {
    uses.push_back(fmt::format("{} from {}", field_name(property), quote(table.header.cells[column.index])));
  }
  findings.note(fmt::format("Under the header on line {}, read {}.", table.header.line, join(uses, ", ")));

  std::vector<std::string> skipped;
  while (!reader.done()) {
    if (table.rows.size() + skipped.size() > kMostNodes)
      return fault(0, "there are more than {} rows", kMostNodes);
    if (reader.at_comment()) {
      skipped.push_back(std::to_string(reader.skip_line()));
      continue;
    }
    Row row = BERTH_TRY(reader.next());
    if (says_nothing(row) || row.cells == table.header.cells) continue;
    if (is_total(row)) {
      skipped.push_back(std::to_string(row.line));
      continue;
    }
    BERTH_TRY(check_width(row, reader.width(), table, header_width));
    table.rows.push_back(used_cells(row, table.columns));
  }
  table.header = used_cells(table.header, table.columns);
  for (std::size_t index = 0; auto& [property, column] : table.columns) column.index = index++;
  if (!skipped.empty()) {
    findings.warn(fmt::format("left out {} with a comment or a total: {}",
                              count_of(std::ssize(skipped), "line"), some_of(skipped)));
  }
  return table;
}

}  // namespace berth::fleet
