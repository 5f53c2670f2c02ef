#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "cli/framework/command.h"

namespace berth::cli {

enum class Format : std::uint8_t { table, json, yaml, csv };

// -o, which output_format() reads. client_options() includes it.
Option output_option();
Format output_format(const Arguments& arguments);

struct Column {
  std::string key;    // of each record; "detail.state" reaches into an object
  std::string title;  // for the table; by default the key, in capitals
};

// JSON and YAML always show whole records. A list of columns left empty means every key.
struct Layout {
  std::vector<Column> table;
  std::vector<std::string> csv;      // left empty, the table's keys. Name one or the other: no rows, no keys.
  std::string when_empty = "None.";  // what a table with no rows says
  std::vector<std::string> amounts;  // the keys that a table shows as dollars
  std::vector<std::string> hours;    // those whose numbers it shows to two places
};

// Prints an array of objects. No records gives [] or a bare CSV header. Tables neutralise control
// characters, and fit a terminal as table.h says; in CSV, text that a spreadsheet would run as a formula gets
// a leading apostrophe.
void print_records(Format format, const json::Array& records, const Layout& layout = {});

// Prints one object: as such in JSON and YAML, as one row in CSV, as a line for each key in a table.
void print_record(Format format, const json::Value& record, const Layout& layout = {});

// Prints a record, or an array of them, as -o says.
Exit show(const Arguments& arguments, const json::Value& value, const Layout& layout = {});

// "tag:team" as a column's title.
std::string heading_for(std::string_view word);

std::string csv_row(const json::Array& cells);

// Text that starts in column `indent`, broken as wrap_words() does.
std::string fold(std::string_view text, std::size_t indent, std::size_t line_width);

// For people: $148,000.00
std::string dollars(MoneySum amount);

}  // namespace berth::cli
