#pragma once

// Writes YAML. yaml-cpp's own writer leaves no and 1e5 unquoted, and they would be read back as a flag and
// a number.

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json/json.h"

namespace berth::json {

enum class Strings : std::uint8_t {
  text,
  yaml,  // each, and each key, is a line of YAML already, such as the exact price 2.50 or the list [a, b]
};

// A whole document, in block style.
std::string to_yaml(const Value& value, Strings strings = Strings::text);

// Plain only where no reader of YAML 1.1 or 1.2 could take it for anything but this text, in any context.
std::string yaml_string(std::string_view text);

}  // namespace berth::json
