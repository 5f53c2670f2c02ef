#pragma once

#include <cstdint>
#include <string_view>

namespace berth {

struct Character {
  std::uint32_t code = 0;
  std::string_view bytes;
};

// Removes the first character from a text that is not empty. A byte that is not UTF-8 gives U+FFFD.
Character take_character(std::string_view& text);

// Whether a terminal would obey the character rather than show it: controls, line separators and the
// marks that reverse the direction of text.
bool is_control(std::uint32_t code);

}  // namespace berth
