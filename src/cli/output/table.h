#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::cli {

// What a table shows where there is no value.
inline constexpr std::string_view kEmptyCell = "-";

struct TableColumn {
  std::string title;
  std::vector<std::string> cells;  // one for each row, already printable
  bool amounts = false;            // they line up on the right
};

// With no width, each row is one line. With one, a table that is too wide gives way in this order:
//   1. Times get shorter, and columns that are empty go. So does a region that the zone repeats.
//   2. Titles take two lines.
//   3. What is the same in every row is said once.
//   4. Long text wraps in its column, or else the columns close up.
//   5. The widest columns move to a line below each row.
// STATUS, HEALTH, STATE and TOTAL always keep their columns. A note under the table says what was left out.
// An id is never broken, so that it can be copied: one that is too long for a line is left for the terminal
// to wrap.
std::string draw_table(std::vector<TableColumn> columns, std::optional<std::size_t> width);

// Lines of at most `width` columns, broken at spaces. A longer word stays whole if it is ASCII, and so may be
// an id or a URL. Any other is broken between characters, since some scripts have no spaces.
std::vector<std::string> wrap_words(std::string_view text, std::size_t width);

// One line of a note, a warning or an error, broken at spaces. A command stays on one line however long it
// is, so that it can be pasted.
std::string wrap_message(std::string_view line, std::size_t width);

// Text that starts in column `indent` of stdout, wrapped if that is a terminal.
std::string wrap_for_terminal(std::string_view text, std::size_t indent);

}  // namespace berth::cli
