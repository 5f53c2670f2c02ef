#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/import/columns.h"
#include "fleet/import/findings.h"
#include "fleet/import/records.h"
#include "fleet/import/remarks.h"

namespace berth::fleet {

// An inventory of any format, as text under headers. A row describes a node or a range of like nodes.
struct Table {
  Row header;
  std::vector<Row> rows;  // each reaches every column in `columns`
  Columns columns;
  std::multimap<int, Remark> remarks;  // by the row's line
  bool is_typed = false;               // by people, so that a name may be a range with no brackets

  // `heading` is what messages call it. A row's cells are in the order in which the columns were added.
  void add_column(Property property, std::string heading, std::optional<double> unit = {}) {
    columns[property] = {header.cells.size(), unit};
    header.cells.push_back(std::move(heading));
  }
};

// Each reader returns a fault only if it cannot read on, and tells `findings` of the others.

// Cells parted by commas, semicolons, tabs, bars or runs of spaces. The header may have titles above it.
Parsed<Table> read_delimited(std::string_view text, const Mappings& mappings, Findings& findings);

// The output of `kubectl get nodes -o json` or `-o yaml`, or of one node. Mappings name labels.
bool is_kubernetes_document(std::string_view text);
Parsed<Table> read_kubernetes_nodes(std::string_view text, const Mappings& mappings, Findings& findings);

}  // namespace berth::fleet
