#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json/tree.h"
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
  bool folds = false;                // the table's last column goes on to more lines, to fit the terminal
};

// Prints an array of objects. No records gives [] or a bare CSV header. Tables neutralise control
// characters; in CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
void print_records(Format format, const Json::Array& records, const Layout& layout = {});

// Prints one object: as such in JSON and YAML, as one row in CSV, as a line for each key in a table.
void print_record(Format format, const Json& record, const Layout& layout = {});

// print_records() for an array, print_record() for an object: `print_json(format, reply["nodes"])`.
void print_json(Format format, const Json& value, const Layout& layout = {});

template <std::same_as<json::Array> Records>
void print_records(Format format, const Records& records, const Layout& layout = {}) {
  print_json(format, Json(json::Value(records)), layout);
}
template <typename Record>
  requires std::same_as<Record, json::Value> || std::same_as<Record, json::Object>
void print_record(Format format, const Record& record, const Layout& layout = {}) {
  print_record(format, Json(json::Value(record)), layout);
}

std::string to_yaml(const Json& value);
std::string csv_line(const Json::Array& cells);

// For people: $148,000.00
std::string dollars(Money amount);

}  // namespace berth::cli
