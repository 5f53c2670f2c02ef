#include <algorithm>
#include <set>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/foreign.h"
#include "fleet/import/remarks.h"
#include "fleet/import/table.h"
#include "fleet/import/words.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kDelimiters = ",;\t| ";

struct HeaderSearch {
  RecordReader reader;
  std::string_view above;  // the text before the header
  bool found = false;
};

// The first line that can head an inventory, or else the one that comes closest.
HeaderSearch find_header(std::string_view whole, const Mappings& mappings) {
  HeaderSearch closest{.reader = {whole, ',', 1}};
  std::pair<std::size_t, std::size_t> best{0, 0};
  std::string_view text = whole;
  for (int line = 1; line <= kMostTitleLines && !text.empty(); ++line, take_line(text)) {
    const std::string_view start = text.substr(0, kLongestHeader);
    for (const char delimiter : kDelimiters) {
      const auto row = RecordReader(start, delimiter, line).next();
      if (!row) continue;
      const Columns columns = match_columns(row->cells, mappings);
      const bool spaced = delimiter == ' ';
      // A title such as "Node list with GPUs" is not a header: the line below it has other delimiters.
      if (spaced && start.find_first_of(",;\t|") != std::string_view::npos) continue;
      const HeaderSearch here{
          {text, delimiter, line}, whole.substr(0, whole.size() - text.size()), are_enough(columns)};
      if (here.found) return here;
      if (const std::pair score(columns.size(), row->cells.size()); score > best) {
        best = score;
        closest = here;
      }
    }
  }
  return closest;
}

// With a tab for each run of spaces, so that a cell may hold single ones.
std::string gaps_as_tabs(std::string_view text) {
  std::string tabbed;
  while (!text.empty()) {
    std::string_view line = trim(take_line(text));
    for (std::size_t gap = line.find("  "); gap != std::string_view::npos; gap = line.find("  ")) {
      tabbed.append(line.substr(0, gap)) += '\t';
      line = trim(line.substr(gap));
    }
    tabbed.append(line) += '\n';
  }
  return tabbed;
}

// Whether every row has as many cells as the header.
bool is_even(RecordReader reader) {
  std::set<std::size_t> widths;
  while (!reader.done() && widths.size() < 2) {
    const bool is_comment = reader.at_comment();
    const auto row = reader.next();
    if (!row) return false;
    if (!is_comment && !says_nothing(*row) && !is_total(*row)) widths.insert(row->cells.size());
  }
  return widths.size() == 1;
}

// Aligned text is parted at every space, unless only its wider gaps make sense of it.
bool prefers_gaps(const HeaderSearch& plain, const HeaderSearch& gaps, const Mappings& mappings) {
  if (!gaps.found || gaps.reader.delimiter() != '\t' || !is_even(gaps.reader)) return false;
  if (!plain.found || !is_even(plain.reader)) return true;
  const auto header = RecordReader(gaps.reader).next();
  return header && std::ranges::any_of(match_columns(header->cells, mappings), [&](const auto& used) {
           return header->cells[used.second.index].find(' ') != std::string::npos;
         });
}

// Rows above the header may be another table, whose nodes must not go missing unseen.
void report_lines_above(const HeaderSearch& search, Findings& findings) {
  std::vector<std::string> lines;
  std::string_view above = search.above;
  for (int line = 1; !above.empty(); ++line) {
    const auto row = RecordReader(take_line(above), search.reader.delimiter(), line).next();
    if (row && !says_nothing(*row) && std::ssize(row->cells) - std::ranges::count(row->cells, "") > 1) {
      lines.push_back(std::to_string(line));
    }
  }
  if (lines.size() > 1)
    findings.warn("left out what may be a table above the header, on lines " + some_of(lines));
}

// "[gpu01](https://...)" as "gpu01". A link's text may have brackets of its own.
std::string without_links(std::string_view cell) {
  std::string shown;
  std::vector<std::size_t> opened;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] == '[') opened.push_back(shown.size());
    if (cell[at] == ']' && !opened.empty()) {
      const std::size_t start = opened.back();
      opened.pop_back();
      // Not "gpu[01-04](old)".
      if (opened.empty() && cell.substr(at).starts_with("](") &&
          (start == 0 || shown[start - 1] == ' ' || shown[start - 1] == ',')) {
        shown.erase(start, 1);
        at = std::min(cell.find(')', at), cell.size());
        continue;
      }
    }
    shown += cell[at];
  }
  return shown;
}

// "`gpu\[1-2\]`" and "**8**" as they are displayed.
void drop_markdown(Row& row) {
  for (std::string& cell : row.cells) {
    for (const std::string_view mark : {"`", "**", "\\"}) cell = replaced(cell, mark, "");
    cell = without_links(cell);
  }
}

class SheetReader {
 public:
  SheetReader(const HeaderSearch& search, const Mappings& mappings, Findings& findings)
      : reader_(search.reader), mappings_(&mappings), findings_(&findings) {
    for (std::string_view above = search.above; !above.empty();) remarks_.see_title(take_line(above));
  }

  Parsed<Table> read() {
    header_ = BERTH_TRY(next());
    header_width_ = reader_.width();
    columns_ = match_columns(header_.cells, *mappings_);
    auto problems = check_columns(columns_, header_.cells, *mappings_);
    if (!problems.empty()) {
      for (std::size_t i = 0; i + 1 < problems.size(); ++i) findings_->refuse({header_.line, problems[i]});
      return fault(header_.line, "{}", problems.back());
    }
    describe_header();
    doubt_ignored_columns();
    BERTH_TRY(read_rows());
    report(skipped_, "a comment or a total");
    report(outside_, "no part in the table");
    return std::move(table_);
  }

 private:
  Parsed<Row> next() {
    Row row = BERTH_TRY(reader_.next());
    if (reader_.delimiter() == '|') drop_markdown(row);
    return row;
  }

  void describe_header() {
    std::vector<std::string> uses;
    std::set<std::size_t> used;
    for (const auto& [property, column] : columns_) {
      table_.add_column(property, header_.cells[column.index], column.unit);
      uses.push_back(fmt::format("{} from {}", field_name(property), quote(header_.cells[column.index])));
      used.insert(column.index);
    }
    std::vector<std::string> ignored;
    for (std::size_t index = 0; index < header_width_; ++index) {
      if (used.contains(index)) continue;
      unused_.push_back(index);
      remarks_.watch(index, index < header_.cells.size() ? header_.cells[index] : "");
      if (index < header_.cells.size() && !header_.cells[index].empty())
        ignored.push_back(quote(header_.cells[index]));
    }
    findings_->note(fmt::format("Under the header on line {}, read {}. Ignored {}.", header_.line,
                                join(uses, ", "), ignored.empty() ? "no column" : join(ignored, ", ")));
  }

  void doubt_ignored_columns() {
    for (const std::size_t index : unused_) {
      if (index >= header_.cells.size()) break;
      const std::string& heading = header_.cells[index];
      if (has_word(heading, "price*")) {
        findings_->warn(fmt::format("column {} was not read; give prices with --price-per-gpu MODEL=USD",
                                    quote(heading)));
      } else if (columns_.contains(Property::gpus) && !mappings_->contains(Property::gpus) &&
                 !has_word(heading, "total*") && match_columns({heading}, {}).contains(Property::gpus)) {
        findings_->warn(
            fmt::format("column {} was not read, but may count GPUs too (see --column)", quote(heading)));
      }
    }
  }

  Parsed<> read_rows() {
    bool is_elsewhere = false;  // in a table of something else, such as storage
    bool follows_gap = false;
    for (std::size_t count = 0; !reader_.done();) {
      if (count + skipped_.size() > kMostNodes) return fault(0, "there are more than {} rows", kMostNodes);
      if (reader_.at_comment()) {
        if (const auto comment = RecordReader(reader_).next(); comment && comment->cells.size() == 1)
          remarks_.see_title(comment->cells.front());
        skipped_.push_back(std::to_string(reader_.skip_line()));
        follows_gap = true;
        continue;
      }
      const Row row = BERTH_TRY(next());
      const bool is_header = follows_gap && is_ruled_off();
      follows_gap = row.cells.empty() || is_outside(row);
      if (says_nothing(row)) continue;
      if (row.cells == header_.cells) {
        is_elsewhere = false;
        continue;
      }
      ++count;
      if (row.cells.size() == 1) remarks_.see_title(row.cells.front());
      if ((is_header || lacks_count(row)) && are_enough(match_columns(row.cells, *mappings_))) {
        return fault(row.line, "a table with other columns begins here; put all the nodes under one header");
      }
      is_elsewhere = is_elsewhere || is_header;
      if (is_elsewhere || is_outside(row)) {
        outside_.push_back(std::to_string(row.line));
      } else if (is_total(row) || is_named_total(row)) {
        skipped_.push_back(std::to_string(row.line));
      } else if (has_right_width(row)) {
        add(row);
      }
    }
    return {};
  }

  // Prose around a wiki's table, or a footnote under a sheet.
  bool is_outside(const Row& row) const {
    return reader_.width() == 1 &&
           (reader_.delimiter() == '|' || row.cells.front().find(' ') != std::string::npos);
  }

  // "Total GPUs" or "H100 subtotal", which cannot be a node's name.
  bool is_named_total(const Row& row) const {
    const std::size_t index = columns_.at(Property::name).index;
    return index < row.cells.size() && row.cells[index].find(' ') != std::string::npos &&
           row.cells[index].find(',') == std::string::npos &&
           has_word(row.cells[index], "total totals subtotal");
  }

  // Whether a rule comes next, as under a header in Markdown.
  bool is_ruled_off() const {
    if (reader_.delimiter() != '|' || reader_.width() == 1) return false;
    const auto below = RecordReader(reader_).next();
    return below && below->cells.size() > 1 && says_nothing(*below);
  }

  // A node's row has a number where its GPUs are counted, or nothing. A header has words there.
  bool lacks_count(const Row& row) const {
    const auto gpus = columns_.find(Property::gpus);
    if (gpus == columns_.end() || gpus->second.index >= row.cells.size()) return false;
    const std::string& count = row.cells[gpus->second.index];
    return !is_nothing(count) && count.find_first_of("0123456789") == std::string::npos;
  }

  // A cell too many or too few would put every value after it under the wrong header. A row may stop short
  // of the address and what follows it in Property, which are often left blank.
  bool has_right_width(const Row& row) {
    const std::size_t width = reader_.width();
    const bool cut =
        width < header_.cells.size() &&
        std::ranges::any_of(
            columns_,
            [&](const auto& used) { return used.first < Property::address && used.second.index >= width; });
    if (!cut && row.cells.size() <= header_width_) return true;
    findings_->refuse(
        {row.line,
         fmt::format("this row has {} and the header on line {} has {}; {}",
                     count_of(static_cast<std::int64_t>(width), "cell"), header_.line, header_width_,
                     cut ? "complete the row or remove it"
                         : "put quotation marks around a cell that holds the delimiter")});
    return false;
  }

  // Keeps only the cells that are read. A wide sheet would otherwise fill memory.
  void add(const Row& row) {
    Row& used = table_.rows.emplace_back(Row{.line = row.line});
    for (const auto& [property, column] : columns_) {
      used.cells.push_back(column.index < row.cells.size() ? row.cells[column.index] : "");
    }
    for (Remark& remark : remarks_.about(row)) table_.remarks.emplace(row.line, std::move(remark));
  }

  void report(const std::vector<std::string>& lines, std::string_view what) {
    if (lines.empty()) return;
    findings_->warn(
        fmt::format("left out {} with {}: {}", count_of(std::ssize(lines), "line"), what, some_of(lines)));
  }

  RecordReader reader_;
  const Mappings* mappings_;
  Findings* findings_;
  Row header_;
  std::size_t header_width_ = 0;  // with its empty cells
  Columns columns_;
  std::vector<std::size_t> unused_;
  std::vector<std::string> skipped_, outside_;  // numbers of lines
  RemarkFinder remarks_;
  Table table_{.is_typed = true};
};

}  // namespace

Parsed<Table> read_delimited(std::string_view text, const Mappings& mappings, Findings& findings) {
  HeaderSearch search = find_header(text, mappings);
  std::string tabbed;
  if (!search.found || search.reader.delimiter() == ' ') {
    tabbed = gaps_as_tabs(text);
    if (const HeaderSearch gaps = find_header(tabbed, mappings); prefers_gaps(search, gaps, mappings))
      search = gaps;
  }
  // Markup can pass for a header: "|| name || gpus ||" does, and so does a line of prose about nodes and
  // GPUs.
  const char delimiter = search.reader.delimiter();
  const bool is_doubtful = (delimiter == ' ' || delimiter == '|') && !is_even(search.reader);
  const bool has_doubled_bars = text.substr(search.above.size()).starts_with("||");
  if (!search.found || (is_doubtful && (delimiter == ' ' || has_doubled_bars))) {
    if (const auto advice = explain_foreign_format(text)) return fault(0, "{}", *advice);
  }
  if (search.found) report_lines_above(search, findings);
  return SheetReader(search, mappings, findings).read();
}

}  // namespace berth::fleet
