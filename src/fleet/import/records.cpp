#include "fleet/import/records.h"

#include <algorithm>

#include "base/core/text.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr std::size_t kMostColumns = 1024;

}  // namespace

int RecordReader::skip_line() {
  rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
  return line_++;
}

Parsed<Row> RecordReader::next() {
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

bool RecordReader::take(char letter) {
  const bool found = rest_.starts_with(letter);
  if (found) rest_.remove_prefix(1);
  return found;
}

std::string_view RecordReader::take_until(std::size_t end) {
  const std::string_view taken = rest_.substr(0, end);
  rest_.remove_prefix(taken.size());
  return taken;
}

std::string_view RecordReader::take_to_delimiter() {
  return trim(take_until(rest_.find_first_of(std::string{delimiter_, '\n'})));
}

Parsed<std::string> RecordReader::cell() {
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

bool says_nothing(const Row& row) {
  return std::ranges::all_of(row.cells, [](const std::string& cell) {
    return cell.find_first_not_of("-=:+` \x1A") == std::string::npos;
  });
}

bool is_total(const Row& row) {
  const auto first = std::ranges::find_if_not(row.cells, &std::string::empty);
  const std::string word = slug(*first);
  return word == "total" || word == "totals" || word == "subtotal" || word == "grand-total" || word == "sum";
}

std::string squeezed(std::string_view header) {
  std::string letters = slug(header);
  std::erase(letters, '-');
  return letters;
}

}  // namespace berth::fleet
