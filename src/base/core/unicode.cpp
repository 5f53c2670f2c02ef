#include "base/core/unicode.h"

#include <fmt/format.h>
#include <utf8proc.h>
#include <algorithm>

namespace berth {

Character take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): the library's bytes are unsigned.
  const auto* const start = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  const utf8proc_ssize_t length = utf8proc_iterate(start, std::ssize(text), &code);
  const std::string_view bytes = text.substr(0, length > 0 ? static_cast<std::size_t>(length) : 1);
  text.remove_prefix(bytes.size());
  return length > 0 ? Character{static_cast<std::uint32_t>(code), bytes} : Character{0xFFFD, "\uFFFD", true};
}

bool is_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const auto code = static_cast<utf8proc_int32_t>(take_character(text).code);
    width += static_cast<std::size_t>(utf8proc_charwidth(code));
  }
  return width;
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    // Nearly all of a server's replies is printable ASCII, which is copied a run at a time.
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const Character character = take_character(text);
    if (character.code == '"' || character.code == '\\') out += '\\';
    if (character.code == '\n') {
      out += "\\n";
    } else if (is_control(character.code)) {
      out += fmt::format("\\u{:04x}", character.code);
    } else {
      out += character.bytes;
    }
  }
  out += '"';
}

}  // namespace berth
