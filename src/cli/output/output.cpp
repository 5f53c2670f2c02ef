#include "cli/output/output.h"

#include <algorithm>
#include <cctype>

#include "base/core/csv.h"
#include "base/core/dollar_text.h"
#include "base/core/text.h"
#include "base/json/codec.h"
#include "base/json/yaml.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

using Row = std::vector<std::string>;

json::View look_up(json::View record, std::string_view key) {
  const auto dot = key.find('.');
  if (!record[key].is_null() || dot == std::string_view::npos) return record[key];
  return look_up(record[key.substr(0, dot)], key.substr(dot + 1));
}

std::string cell_text(json::View value, std::string_view separator) {
  if (value.is_null() || value.value().is_string()) return value.text();
  if (!value.value().is_array()) return json::compact(value.value());
  Row items;
  for (const json::View item : value.items()) items.push_back(cell_text(item, separator));
  return join(items, separator);
}

bool is_decimal(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return parse_money(text).has_value();
}

std::vector<Column> columns_of(const json::Array& records, const Layout& layout) {
  std::vector<Column> columns = layout.table;
  if (!columns.empty()) return columns;
  for (const std::string& key : layout.csv) columns.push_back({key});
  if (!columns.empty()) return columns;
  for (const json::View record : records) {
    for (const auto& member : record.members()) {
      const std::string key = member.key();
      if (std::ranges::find(columns, key, &Column::key) == columns.end()) columns.push_back({key});
    }
  }
  return columns;
}

std::string title_of(const Column& column) {
  if (!column.title.empty()) return column.title;
  std::string title = printable(column.key.substr(column.key.rfind('.') + 1));
  for (char& c : title) c = c == '_' ? ' ' : static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return title;
}

// An amount too large for Money stays as it is.
json::Value table_value(json::View record, const Column& column, const Layout& layout) {
  json::Value value = look_up(record, column.key).value();
  if (value.is_number() && std::ranges::count(layout.hours, column.key) > 0)
    return json::Value(fmt::format("{:.2f}", value.to_number<double>()));
  if (std::ranges::count(layout.amounts, column.key) == 0) return value;
  const Result<Money> amount = json::decode<Money>(value);
  return amount ? json::Value(dollars(*amount)) : value;
}

std::string table_cell(json::View value) {
  const std::string text = printable(cell_text(value, ", "));
  return text.empty() ? std::string(kEmptyCell) : text;
}

// Amounts line up on the right.
bool is_amount(json::View value) {
  return value.value().is_number() || value.text().starts_with('$');
}

std::string table(const json::Array& records, const Layout& layout) {
  std::vector<TableColumn> drawn;
  for (const Column& column : columns_of(records, layout)) {
    TableColumn& next = drawn.emplace_back();
    next.title = title_of(column);
    next.amounts = std::ranges::count(layout.hours, column.key) > 0;
    for (const json::View record : records) {
      const json::Value value = table_value(record, column, layout);
      next.cells.push_back(table_cell(value));
      next.amounts = next.amounts || is_amount(value);
    }
  }
  return draw_table(std::move(drawn), terminal_width());
}

// A line for each key, with the record's name first.
std::string fact_sheet(const json::Value& record, const Layout& layout) {
  std::vector<Column> columns = columns_of(json::Array(1, record), layout);
  std::ranges::stable_partition(columns, [](const Column& column) { return column.key == "name"; });
  std::size_t width = 0;
  for (const Column& column : columns) width = std::max(width, title_of(column).size());
  std::string out;
  for (const Column& column : columns) {
    out += fmt::format("{}  {}\n", bold(fmt::format("{:{}}", title_of(column), width)),
                       wrap_for_terminal(table_cell(table_value(record, column, layout)), width + 2));
  }
  return out;
}

std::string csv(const json::Array& records, const Layout& layout) {
  Row keys = layout.csv;
  if (keys.empty()) {
    for (const Column& column : columns_of(records, layout)) keys.push_back(column.key);
  }
  if (keys.empty()) return "";
  std::string out = csv_row(json::Array(keys.begin(), keys.end()));
  for (const json::View record : records) {
    json::Array cells;
    for (const std::string& key : keys) cells.push_back(look_up(record, key).value());
    out += csv_row(cells);
  }
  return out;
}

}  // namespace

Option output_option() {
  return {.name = "--output",
          .value = "FORMAT",
          .help = "How to print",
          .fallback = "table",
          .choices = "table|json|yaml|csv",
          .alias = "-o"};
}

Format output_format(const Arguments& arguments) {
  const std::string name = arguments.text("--output");
  if (name == "json") return Format::json;
  if (name == "yaml") return Format::yaml;
  return name == "csv" ? Format::csv : Format::table;
}

void print_records(Format format, const json::Array& records, const Layout& layout) {
  switch (format) {
    case Format::table:
      return print(records.empty() ? printable(layout.when_empty) + "\n" : table(records, layout));
    case Format::json:
      return print(json::pretty(records) + "\n");
    case Format::yaml:
      return print(json::to_yaml(records));
    case Format::csv:
      return print(csv(records, layout));
  }
}

void print_record(Format format, const json::Value& record, const Layout& layout) {
  if (format == Format::json) return print(json::pretty(record) + "\n");
  if (format == Format::yaml) return print(json::to_yaml(record));
  if (format == Format::csv) return print(csv(json::Array(1, record), layout));
  print(fact_sheet(record, layout));
}

Exit show(const Arguments& arguments, const json::Value& value, const Layout& layout) {
  if (value.is_array()) {
    print_records(output_format(arguments), value.get_array(), layout);
  } else {
    print_record(output_format(arguments), value, layout);
  }
  return Exit::done;
}

std::string fold(std::string_view text, std::size_t indent, std::size_t line_width) {
  constexpr std::size_t kNarrowest = 24;
  const std::size_t room = std::max(line_width, indent + kNarrowest) - indent;
  return join(wrap_words(text, room), "\n" + std::string(indent, ' '));
}

std::string heading_for(std::string_view word) {
  std::string heading(word);
  for (char& letter : heading)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return printable(heading);
}

std::string csv_row(const json::Array& cells) {
  Row fields;
  for (const json::View cell : cells) {
    const std::string text = cell_text(cell, ";");
    const bool number = is_decimal(text) || (is_amount(cell) && !text.starts_with('$'));
    fields.push_back(number ? text : csv_text(text));
  }
  return join(fields, ",") + "\n";
}

std::string dollars(MoneySum amount) {
  constexpr std::int64_t kMicrosInCent = 10'000;
  return dollar_text(amount.times(1, kMicrosInCent).times(kMicrosInCent));
}

}  // namespace berth::cli
