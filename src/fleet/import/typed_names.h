#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"

// Lists of nodes as people type them, who seldom keep to brackets.
namespace berth::fleet {

struct TypedNames {
  std::vector<std::string> names;
  bool without_brackets = false;    // a range such as "gpu01-gpu04" was written out
  std::vector<std::string> unsure;  // names that could be ranges, such as "gpu01-04"
};

// Reads what expand_nodes() does, and "gpu{01..04}", "gpu[01:04]", "gpu01 to gpu04" and "gpu01,02".
// "gpu01-04" is a range only if `count`, the number of nodes that the row claims, says so.
Result<TypedNames> read_typed_names(std::string_view cell, std::optional<std::size_t> count,
                                    std::size_t room);

}  // namespace berth::fleet
