#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fleet/import/columns.h"
#include "fleet/import/records.h"

namespace berth::fleet {

// An inventory of any format, as text under headers.
struct Table {
  Row header;
  std::vector<Row> rows;  // each reaches every column in `columns`
  Columns columns;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

// Cells parted by commas, semicolons, tabs, bars or runs of spaces. The header may have titles above it.
Parsed<Table> read_delimited(std::string_view text, const Mappings& mappings);

// The output of `kubectl get nodes -o json`, or of one node. Mappings name labels.
Parsed<Table> read_kubernetes_nodes(std::string_view text, const Mappings& mappings);

}  // namespace berth::fleet
