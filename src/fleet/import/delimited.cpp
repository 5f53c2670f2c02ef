#include <algorithm>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/table.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kDelimiters = ",;\t| ";
constexpr int kMostTitleLines = 100;
constexpr std::size_t kLongestHeader = 65'536;
constexpr std::size_t kMostColumns = 1024;

// Reads records as RFC 4180 has them, but for any delimiter and with spaces allowed around cells.
class RecordReader {
 public:
  RecordReader(std::string_view text, char delimiter, int line)
      : rest_(text), delimiter_(delimiter), line_(line) {}

  bool done() const { return rest_.empty(); }
  bool at_comment() const { return rest_.starts_with('#'); }

  // Gives the number of the line that it skipped.
  int skip_line() {
    rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
    return line_++;
  }

  // Empty cells at the end are dropped.
  Parsed<Row> next() {
    Row row{.line = line_};
    do {
      if (row.cells.size() == kMostColumns)
        return fault(row.line, "a row may have at most {} cells", kMostColumns);
      row.cells.push_back(BERTH_TRY(cell()));
    } while (take(delimiter_));
    if (take('\n')) ++line_;
    width_ = row.cells.size();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    return row;
  }

  // Of the last record, with its empty cells.
  std::size_t width() const { return width_; }

 private:
  bool take(char letter) {
    const bool found = rest_.starts_with(letter);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string_view take_until(std::size_t end) {
    const std::string_view taken = rest_.substr(0, end);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_to_delimiter() {
    return trim(take_until(rest_.find_first_of(std::string{delimiter_, '\n'})));
  }

  Parsed<std::string> cell() {
    take_until(rest_.find_first_not_of(' '));
    // ="007" is how a spreadsheet is told to keep leading zeros.
    if (rest_.starts_with("=\"")) take('=');
    if (!take('"')) return std::string(take_to_delimiter());
    const int opened = line_;
    std::string text;
    for (;;) {
      text += take_until(rest_.find('"'));
      if (!take('"')) return fault(opened, "a quotation mark is never closed; close it or remove it");
      if (!take('"')) break;
      text += '"';
    }
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
    if (!take_to_delimiter().empty()) {
      return fault(opened, "text follows a closing quotation mark; write a mark inside a cell as \"\"");
    }
    return std::string(trim(text));
  }

  std::string_view rest_;
  char delimiter_;
  int line_;
  std::size_t width_ = 0;
};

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

// Blank, or a rule such as Markdown's.
bool says_nothing(const Row& row) {
  return std::ranges::all_of(row.cells, [](const std::string& cell) {
    return cell.find_first_not_of("-=:+ \x1A") == std::string::npos;
  });
}

bool is_total(const Row& row) {
  const auto first = std::ranges::find_if_not(row.cells, &std::string::empty);
  const std::string word = slug(*first);
  return word == "total" || word == "totals" || word == "subtotal" || word == "grand-total" || word == "sum";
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

Parsed<Table> read_delimited(std::string_view text, const Mappings& mappings) {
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
  table.notes.push_back(
      fmt::format("Under the header on line {}, read {}.", table.header.line, join(uses, ", ")));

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
    table.warnings.push_back(fmt::format("left out {} with a comment or a total: {}",
                                         count_of(std::ssize(skipped), "line"), some_of(skipped)));
  }
  return table;
}

}  // namespace berth::fleet
