#pragma once

// What every reader of a spreadsheet's text shares, whether it lists nodes or people.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/fault.h"

namespace berth::fleet {

inline constexpr int kMostTitleLines = 100;  // above the header
inline constexpr std::size_t kLongestHeader = 65'536;

struct Row {
  int line = 0;                    // 0 where lines mean nothing to the user
  std::vector<std::string> cells;  // trimmed
};

// Reads records as RFC 4180 has them, but for any delimiter and with spaces allowed around cells.
class RecordReader {
 public:
  RecordReader(std::string_view text, char delimiter, int line)
      : rest_(text), delimiter_(delimiter), line_(line) {}

  bool done() const { return rest_.empty(); }
  bool at_comment() const { return rest_.starts_with('#'); }
  char delimiter() const { return delimiter_; }

  // Gives the number of the line that it skipped.
  int skip_line();

  // Empty cells at the end are dropped.
  Parsed<Row> next();

  // Of the last record, with its empty cells.
  std::size_t width() const { return width_; }

 private:
  bool take(char letter);
  std::string_view take_until(std::size_t end);
  std::string_view take_to_delimiter();
  Parsed<std::string> cell();

  std::string_view rest_;
  char delimiter_;
  int line_;
  std::size_t width_ = 0;
};

// Blank, or a rule or a fence such as Markdown's.
bool says_nothing(const Row& row);

// For a row that says something.
bool is_total(const Row& row);

// A header's letters and digits, in lower case.
std::string squeezed(std::string_view header);

}  // namespace berth::fleet
