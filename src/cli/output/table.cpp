#include "cli/output/table.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <tuple>

#include "base/core/text.h"
#include "base/core/unicode.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

using Lines = std::vector<std::string>;
using Indexes = std::vector<std::size_t>;

constexpr std::size_t kColumnGap = 2;

// How far a column may be squeezed.
struct Extent {
  std::size_t whole = 0;
  std::size_t title_wrapped = 0;
  std::size_t all_wrapped = 0;
};

// Which columns go where, by their indexes.
struct Arrangement {
  Indexes across;
  std::vector<std::size_t> widths;  // of those across
  std::size_t gap = kColumnGap;
  Indexes below;
  Indexes said_once;
};

std::size_t widest(const Lines& lines) {
  std::size_t width = 0;
  for (const std::string& line : lines) width = std::max(width, display_width(line));
  return width;
}

// The least width at which the text takes two lines.
std::size_t width_on_two_lines(std::string_view text) {
  const std::size_t whole = display_width(text);
  std::size_t least = whole;
  std::size_t before = 0;
  for (const std::string_view word : split(text, ' ')) {
    before += display_width(word) + 1;
    if (before < whole) least = std::min(least, std::max(before - 1, whole - before));
  }
  return least;
}

std::size_t least_width(const std::string& cell) {
  constexpr std::size_t kShortPhrase = 20;  // such as "16 x Trainium", which is read as one word
  constexpr std::size_t kParagraph = 40;    // wide enough for any number of lines
  const std::size_t whole = display_width(cell);
  // An indent shows that the row belongs to the one above, and wrapping would lose it.
  if (whole <= kShortPhrase || cell.starts_with(' ')) return whole;
  return std::max(std::min(width_on_two_lines(cell), kParagraph), widest(wrap_words(cell, 0)));
}

Extent extent_of(const TableColumn& column) {
  const std::size_t cells = widest(column.cells);
  const std::size_t title = width_on_two_lines(column.title);
  Extent extent{std::max(cells, display_width(column.title)), std::max(cells, title), title};
  for (const std::string& cell : column.cells)
    extent.all_wrapped = std::max(extent.all_wrapped, least_width(cell));
  return extent;
}

bool is_blank(const TableColumn& column) {
  return std::ranges::all_of(column.cells, [](const std::string& cell) { return cell == kEmptyCell; });
}

// What a reader looks for first, and so must find in its usual place.
bool is_essential(const TableColumn& column) {
  constexpr std::array<std::string_view, 4> kTitles{"STATUS", "HEALTH", "STATE", "TOTAL"};
  return std::ranges::count(kTitles, column.title) > 0;
}

bool is_uniform(const TableColumn& column) {
  return column.cells.size() > 1 &&
         std::ranges::count(column.cells, column.cells.front()) == std::ssize(column.cells);
}

bool is_utc_time(std::string_view cell) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00Z";
  return std::ranges::equal(cell, kShape, [](char got, char wanted) {
    return wanted == '0' ? got >= '0' && got <= '9' : got == wanted;
  });
}

// 2027-01-07T11:30:00Z becomes 01-07 11:30. The year stays if there are several, and seconds if any count.
void shorten_times(std::vector<TableColumn>& columns, Lines& notes) {
  std::set<std::string> years;
  for (const TableColumn& column : columns) {
    for (const std::string& cell : column.cells) {
      if (is_utc_time(cell)) years.insert(cell.substr(0, 4));
    }
  }
  if (years.empty()) return;
  const std::size_t from = years.size() == 1 ? 5 : 0;
  for (TableColumn& column : columns) {
    const bool has_seconds = std::ranges::any_of(
        column.cells, [](const std::string& cell) { return is_utc_time(cell) && !cell.ends_with(":00Z"); });
    for (std::string& cell : column.cells) {
      if (is_utc_time(cell)) cell = cell.substr(from, 10 - from) + " " + cell.substr(11, has_seconds ? 8 : 5);
    }
  }
  notes.push_back(years.size() == 1 ? fmt::format("Times are UTC, in {}.", *years.begin())
                                    : "Times are UTC.");
}

void drop_repeated_region(std::vector<TableColumn>& columns) {
  const auto region = std::ranges::find(columns, "REGION", &TableColumn::title);
  const auto zone =
      std::ranges::find_if(columns, [](const TableColumn& column) { return column.title.ends_with("ZONE"); });
  if (region == columns.end() || zone == columns.end()) return;
  const auto begins = [](const std::string& part, const std::string& name) { return name.starts_with(part); };
  if (std::ranges::equal(region->cells, zone->cells, begins)) columns.erase(region);
}

void drop_blank_columns(std::vector<TableColumn>& columns, Lines& notes) {
  const auto goes = [](const TableColumn& column) { return is_blank(column) && !is_essential(column); };
  Lines titles;
  for (std::size_t i = 1; i < columns.size(); ++i) {
    if (goes(columns[i])) titles.push_back(columns[i].title);
  }
  columns.erase(std::remove_if(columns.begin() + 1, columns.end(), goes), columns.end());
  if (titles.empty()) return;
  const std::string last = titles.back();
  titles.pop_back();
  notes.push_back(
      fmt::format("No row has a value for {}{}{}.", join(titles, ", "), titles.empty() ? "" : " or ", last));
}

class Fitter {
 public:
  Fitter(const std::vector<TableColumn>& columns, std::size_t width) : width_(width) {
    std::vector<std::ptrdiff_t> zeros;
    for (const TableColumn& column : columns) {
      extents_.push_back(extent_of(column));
      zeros.push_back(std::ranges::count(column.cells, "$0.00"));
    }
    // The first column says what a row is, and stays. Amounts are there to be compared, and go last, those
    // with the most zeros before the others.
    Indexes leaving;
    for (std::size_t i = columns.size() - 1; i > 0; --i) {
      if (!is_essential(columns[i])) leaving.push_back(i);
    }
    std::ranges::stable_sort(leaving, std::greater(), [&](std::size_t i) {
      return std::tuple(!columns[i].amounts, zeros[i], extents_[i].whole);
    });
    for (const std::size_t i : leaving) (is_uniform(columns[i]) ? uniform_ : varied_).push_back(i);
  }

  Arrangement arrange() const {
    for (std::size_t moved = 0;; ++moved) {
      for (std::size_t once = 0; once <= uniform_.size(); ++once) {
        if (Arrangement plan = without(moved, once); squeeze(plan, &Extent::title_wrapped)) return plan;
      }
      Arrangement wrapped = without(moved, uniform_.size());
      Arrangement closed_up = wrapped;
      closed_up.gap = 1;
      if (squeeze(wrapped, &Extent::all_wrapped) || moved == varied_.size()) return wrapped;
      if (moved == 0 && squeeze(closed_up, &Extent::title_wrapped)) return closed_up;
    }
  }

 private:
  Arrangement without(std::size_t moved, std::size_t once) const {
    Arrangement plan;
    const auto is_among = [](const Indexes& all, std::size_t count, std::size_t i) {
      return std::ranges::find(all, i) - all.begin() < static_cast<std::ptrdiff_t>(count);
    };
    for (std::size_t i = 0; i < extents_.size(); ++i) {
      if (is_among(varied_, moved, i)) {
        plan.below.push_back(i);
      } else if (is_among(uniform_, once, i)) {
        plan.said_once.push_back(i);
      } else {
        plan.across.push_back(i);
        plan.widths.push_back(extents_[i].whole);
      }
    }
    return plan;
  }

  // Narrows the widest columns first, and none further than is needed. False if that is not enough.
  bool squeeze(Arrangement& plan, std::size_t Extent::* least) const {
    std::size_t total = plan.gap * (plan.widths.size() - 1);
    for (std::size_t& width : plan.widths) total += width;
    for (; total > width_; --total) {
      std::size_t* chosen = nullptr;
      for (std::size_t at = 0; at < plan.widths.size(); ++at) {
        const bool gives = plan.widths[at] > extents_[plan.across[at]].*least;
        if (gives && (chosen == nullptr || plan.widths[at] > *chosen)) chosen = &plan.widths[at];
      }
      if (chosen == nullptr) return false;
      --*chosen;
    }
    return true;
  }

  std::size_t width_;
  std::vector<Extent> extents_;
  Indexes uniform_;  // each in the order in which its columns leave
  Indexes varied_;
};

// The words of a text, of which a `command in backticks` is one unless it is wider than `room`.
std::vector<std::string_view> unbroken_pieces(std::string_view text, std::size_t room) {
  std::vector<std::string_view> pieces;
  for (std::size_t from = 0; from <= text.size(); from += pieces.back().size() + 1) {
    const std::string_view rest = text.substr(from);
    std::string_view piece = rest.substr(0, rest.find(' '));
    const bool opens = std::ranges::count(piece, '`') == 1 && piece.find('`') <= 1;
    if (const std::size_t close = opens ? rest.find('`', piece.size()) : std::string_view::npos;
        close != std::string_view::npos) {
      const std::string_view command = rest.substr(0, rest.find(' ', close));
      if (display_width(command) <= room) piece = command;
    }
    pieces.push_back(piece);
  }
  return pieces;
}

// A piece that is too wide has a line to itself.
Lines fill_lines(const std::vector<std::string_view>& pieces, std::size_t width) {
  Lines lines;
  for (const std::string_view piece : pieces) {
    if (!lines.empty() && display_width(lines.back()) + 1 + display_width(piece) <= width) {
      lines.back().append(" ").append(piece);
    } else if (!piece.empty()) {
      lines.emplace_back(piece);
    }
  }
  return lines;
}

Lines wrap_cell(std::string_view cell, std::size_t width) {
  if (display_width(cell) <= width || cell.find('`') == std::string_view::npos)
    return wrap_words(cell, width);
  Lines lines;
  for (const std::string& line : fill_lines(unbroken_pieces(cell, width), width))
    std::ranges::move(wrap_words(line, width), std::back_inserter(lines));
  return lines;
}

// Whether a command with no backticks starts at this word. Other programs' names are also plain English.
bool starts_command(std::string_view word, bool starts_clause) {
  constexpr std::array<std::string_view, 11> kPrograms{"curl",      "eval", "export",     "kubectl",
                                                       "scontrol",  "ssh",  "ssh-keygen", "sudo",
                                                       "terraform", "tofu", "unset"};
  return word == "berth" || word == "aws" || (starts_clause && std::ranges::count(kPrograms, word) > 0);
}

// A row's cells, or with no row the titles, which end on one line.
std::string draw_across(const std::vector<TableColumn>& columns, const Arrangement& plan,
                        std::optional<std::size_t> row) {
  std::vector<Lines> cells;
  std::size_t height = 0;
  for (std::size_t at = 0; at < plan.across.size(); ++at) {
    const TableColumn& column = columns[plan.across[at]];
    cells.push_back(wrap_cell(row ? column.cells[*row] : column.title, plan.widths[at]));
    height = std::max(height, cells.back().size());
  }
  Lines lines(height);
  for (std::size_t at = 0; at < cells.size(); ++at) {
    Lines& cell = cells[at];
    cell.insert(row ? cell.end() : cell.begin(), height - cell.size(), "");
    for (std::size_t i = 0; i < height; ++i) {
      const std::string padding(plan.widths[at] - display_width(cell[i]), ' ');
      lines[i] += columns[plan.across[at]].amounts ? padding + cell[i] : cell[i] + padding;
      lines[i].append(plan.gap, ' ');
    }
  }
  std::string out;
  for (std::string& line : lines) {
    line.erase(line.find_last_not_of(' ') + 1);
    out += (row ? line : bold(line)) + "\n";
  }
  return out;
}

// "TITLE: value" for each, as many to a line as fit.
std::string draw_below(const std::vector<TableColumn>& columns, const Indexes& below, std::size_t row,
                       std::size_t width) {
  const std::string indent(3, ' ');
  const std::size_t room = std::max(width, indent.size()) - indent.size();
  Lines lines;
  for (const std::size_t i : below) {
    const std::string& cell = columns[i].cells[row];
    if (cell == kEmptyCell) continue;
    const std::string fact = columns[i].title + ": " + cell;
    if (!lines.empty() && display_width(lines.back()) + kColumnGap + display_width(fact) <= room) {
      lines.back() += std::string(kColumnGap, ' ') + fact;
    } else if (cell.find(' ') == std::string::npos && display_width(cell) > room) {
      lines.push_back(fact);  // The terminal must wrap it anyway.
    } else {
      std::ranges::move(wrap_cell(fact, room), std::back_inserter(lines));
    }
  }
  return lines.empty() ? "" : indent + join(lines, "\n" + indent) + "\n";
}

std::string draw_rows(const std::vector<TableColumn>& columns, const Arrangement& plan, std::size_t width) {
  std::string out = draw_across(columns, plan, std::nullopt);
  for (std::size_t row = 0; row < columns.front().cells.size(); ++row)
    out += draw_across(columns, plan, row) + draw_below(columns, plan.below, row, width);
  return out;
}

std::string draw_fitted(std::vector<TableColumn> columns, std::size_t width) {
  Lines notes;
  shorten_times(columns, notes);
  drop_repeated_region(columns);
  drop_blank_columns(columns, notes);
  const Arrangement plan = Fitter(columns, width).arrange();
  Lines facts;
  for (const std::size_t i : plan.said_once)
    facts.push_back(columns[i].title + " " + columns[i].cells.front());
  if (!facts.empty()) notes.insert(notes.begin(), fmt::format("In every row: {}.", join(facts, "; ")));
  const std::string rows = draw_rows(columns, plan, width);
  return notes.empty() ? rows : rows + "\n" + join(wrap_words(join(notes, " "), width), "\n") + "\n";
}

}  // namespace

std::string draw_table(std::vector<TableColumn> columns, std::optional<std::size_t> width) {
  if (columns.empty()) return "";
  Arrangement whole;
  for (const TableColumn& column : columns) {
    whole.across.push_back(whole.across.size());
    whole.widths.push_back(std::max(widest(column.cells), display_width(column.title)));
  }
  const std::size_t needed =
      std::accumulate(whole.widths.begin(), whole.widths.end(), kColumnGap * (columns.size() - 1));
  if (width && needed > *width) return draw_fitted(std::move(columns), *width);
  return draw_rows(columns, whole, needed);
}

std::vector<std::string> wrap_words(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return {std::string(text)};
  Lines lines;
  std::size_t used = 0;
  const auto add = [&](std::string_view piece, std::string_view gap) {
    const std::size_t length = display_width(piece);
    if (!lines.empty() && used + gap.size() + length <= width) {
      lines.back().append(gap).append(piece);
      used += gap.size() + length;
    } else {
      lines.emplace_back(piece);
      used = length;
    }
  };
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  for (std::string_view word : split(text, ' ')) {
    if (display_width(word) <= width || std::ranges::all_of(word, is_ascii)) {
      add(word, " ");
      continue;
    }
    for (std::string_view gap = " "; !word.empty(); gap = "") add(take_character(word).bytes, gap);
  }
  return lines;
}

std::string wrap_message(std::string_view line, std::size_t width) {
  const std::size_t indent = line.find_first_not_of(' ');
  if (display_width(line) <= width || indent >= width) return std::string(line);
  const std::string_view text = line.substr(indent);
  // What is set off from the text, and does not begin as a sentence does, is there to be copied.
  if (indent > 0 && text.front() >= 'a' && text.front() <= 'z') return std::string(line);
  std::vector<std::string_view> pieces;
  std::size_t from = 0;
  for (const std::string_view piece : unbroken_pieces(text, std::string_view::npos)) {
    const bool sets_variable = pieces.empty() && piece.find('=') != std::string_view::npos;
    if (sets_variable || starts_command(piece, pieces.empty() || pieces.back().ends_with(':'))) {
      pieces.push_back(text.substr(from));
      break;
    }
    pieces.push_back(piece);
    from += piece.size() + 1;
  }
  const std::string margin(indent, ' ');
  return margin + join(fill_lines(pieces, width - indent), "\n" + margin);
}

std::string wrap_for_terminal(std::string_view text, std::size_t indent) {
  const std::optional<std::size_t> width = terminal_width();
  if (!width || *width <= indent) return std::string(text);
  return join(wrap_words(text, *width - indent), "\n" + std::string(indent, ' '));
}

}  // namespace berth::cli
