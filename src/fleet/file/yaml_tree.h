#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fleet/fault.h"

namespace berth::fleet {

// A YAML value that knows its line. Aliases share the value that they name.
struct Yaml {
  enum class Kind : std::uint8_t { empty, scalar, list, map };
  using Ref = std::shared_ptr<const Yaml>;

  struct Entry {
    std::string key;
    int line = 0;
    Ref value;
  };

  Kind kind = Kind::empty;
  int line = 0;
  std::string text;            // of a scalar
  std::vector<Ref> items;      // of a list
  std::vector<Entry> entries;  // of a map: in order, each key once, with `<<` merged in
  std::size_t weight = 1;      // about its size in bytes with every alias written out
};

// Reads one document of UTF-8. Refuses repeated keys, deep nesting, and aliases that multiply.
Parsed<Yaml::Ref> parse_yaml(const std::string& text);

}  // namespace berth::fleet
