#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berth {

struct Character {
  std::uint32_t code = 0;
  std::string_view bytes;
  bool broken = false;  // a byte that is not UTF-8, given as U+FFFD
};

// Removes the first character from a text that is not empty.
Character take_character(std::string_view& text);

// Whether a terminal would obey the character rather than show it: controls, line separators and the
// marks that reverse the direction of text.
bool is_control(std::uint32_t code);

// How many columns of a terminal the text fills.
std::size_t display_width(std::string_view text);

// Appends a JSON string, which readers of YAML and logfmt take too. Escapes every control character.
void append_json_string(std::string& out, std::string_view text);

}  // namespace berth
