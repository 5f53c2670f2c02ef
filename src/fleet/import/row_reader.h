#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "base/core/text.h"
#include "fleet/import/table.h"
#include "fleet/import/words.h"

namespace berth::fleet {

// One row of a table, and the way to say what is amiss with it.
class RowReader {
 public:
  RowReader(const Row& header, const Columns& columns, const Row& row, Findings& findings)
      : header_(&header), columns_(&columns), row_(&row), findings_(&findings) {}

  int line() const { return row_->line; }
  bool has(Property property) const { return columns_->contains(property); }
  double unit(Property property) const { return columns_->at(property).unit.value_or(1); }
  const std::string& heading(Property property) const { return header_->cells[columns_->at(property).index]; }

  // Empty for a missing column or value.
  std::string_view operator[](Property property) const {
    if (!has(property)) return {};
    const std::string& text = row_->cells[columns_->at(property).index];
    return is_nothing(text) ? std::string_view() : text;
  }

  // Warnings count the row as this many nodes.
  void stand_for(std::size_t nodes) { nodes_ = nodes; }

  void warn(const std::string& trait, std::string_view detail = {}) {
    const std::string_view name = (*this)[Property::name];
    findings_->warn_of(name.empty() ? fmt::format("line {}", line()) : name, trait, detail, nodes_);
  }

  template <typename... Args>
  void refuse(fmt::format_string<Args...> format, Args&&... args) {
    const std::string node = line() == 0 ? fmt::format("node {}: ", quote((*this)[Property::name])) : "";
    findings_->refuse({line(), node + fmt::format(format, std::forward<Args>(args)...)});
  }

 private:
  const Row* header_;
  const Columns* columns_;
  const Row* row_;
  Findings* findings_;
  std::size_t nodes_ = 1;
};

}  // namespace berth::fleet
