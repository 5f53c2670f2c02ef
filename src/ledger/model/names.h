#pragma once

// The words for the ledger's enumerations, on the wire and in the store. They never change.

#include <optional>
#include <span>
#include <string_view>

#include "ledger/model/records.h"
#include "ledger/model/refusal.h"

namespace berth::ledger {

// In the order of the enumerators. Defined for Form, Code and every enumeration in records.h.
template <typename Enum>
std::span<const std::string_view> names_of();

template <typename Enum>
std::string_view name_of(Enum value) {
  return names_of<Enum>()[static_cast<std::size_t>(value)];
}

template <typename Enum>
std::optional<Enum> parse_name(std::string_view name) {
  const auto names = names_of<Enum>();
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (names[index] == name) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace berth::ledger
