#include "base/core/saved_text.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"

namespace berth {
namespace {

using namespace std::string_view_literals;

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int trailing = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  for (int shift = 6 * (trailing - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80 | ((code >> shift) & 0x3F));
  }
}

Result<std::string> from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    if (at + 1 >= bytes.size()) return 0;
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit_at(at);
    if ((code & 0xFC00) == 0xD800 && (unit_at(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
    } else if (code == 0 || (code & 0xF800) == 0xD800) {
      return fail("this is neither UTF-8 nor whole UTF-16 text; save it again as UTF-8");
    }
    append_utf8(text, code);
  }
  return text;
}

Result<std::string> to_utf8(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    return fail("this is a workbook or an archive, not text; save the sheet as CSV");
  }
  if (bytes.starts_with("\x1F\x8B")) return fail("this is compressed; unpack it with gunzip first");
  // Without a byte order mark, UTF-16 shows in the zero half of its first letter.
  if (bytes.starts_with("\xFE\xFF") || bytes.starts_with("\0"sv)) return from_utf16(bytes, true);
  if (bytes.starts_with("\xFF\xFE") || bytes.find('\0') == 1) return from_utf16(bytes, false);
  if (bytes.find('\0') != std::string_view::npos) return fail("this is not text: it holds zero bytes");
  if (is_utf8(bytes)) return std::string(bytes);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  std::string text;
  for (const char byte : bytes) append_utf8(text, static_cast<unsigned char>(byte));
  return text;
}

// What editors put in unseen, and what it stands for.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kUnseen{{
    {"\r\r\n", "\n"},
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\uFEFF", ""},
    {"\u200B", ""},
    {"\u00A0", " "},
    {"\u202F", " "},
}};

}  // namespace

Result<std::string> decode_text(std::string_view bytes) {
  const std::string utf8 = BERTH_TRY(to_utf8(bytes));
  std::string text;
  text.reserve(utf8.size());
  for (std::string_view rest = utf8; !rest.empty();) {
    const bool ordinary = rest.front() != '\r' && static_cast<unsigned char>(rest.front()) < 0x80;
    const auto* const unseen =
        ordinary
            ? kUnseen.end()
            : std::ranges::find_if(kUnseen, [&](const auto& pair) { return rest.starts_with(pair.first); });
    if (unseen == kUnseen.end()) {
      text += rest.front();
      rest.remove_prefix(1);
    } else {
      text += unseen->second;
      rest.remove_prefix(unseen->first.size());
    }
  }
  return text;
}

}  // namespace berth
