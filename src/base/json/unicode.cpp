#include "base/json/unicode.h"

#include <bit>

#include "base/core/text.h"

namespace berth {

Character take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::string_view bytes = text.substr(0, ones == 0 ? 1 : ones);
  if (ones != 0 && !is_utf8(bytes)) {
    text.remove_prefix(1);
    return {0xFFFD, "\xEF\xBF\xBD"};
  }
  text.remove_prefix(bytes.size());
  std::uint32_t code = lead & (0x7FU >> ones);
  for (const char byte : bytes.substr(1)) code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  return {code, bytes};
}

bool is_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
}

}  // namespace berth
