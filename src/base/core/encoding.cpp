#include "base/core/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <algorithm>
#include <array>
#include <optional>
#include <span>

namespace berth {
namespace {

// What editors put in unseen, and what it stands for.
constexpr auto kUnseen = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\r\r\n", "\n"},
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\uFEFF", ""},
    {"\u00EF\u00BB\u00BF", ""},  // UTF-8's byte order mark, on a file that went on in Latin-1
    {"\u200B", ""},
    {"\u00A0", " "},
    {"\u202F", " "},
});

std::string tidy(std::string_view utf8) {
  std::string text;
  text.reserve(utf8.size());
  while (!utf8.empty()) {
    const bool ordinary = utf8.front() != '\r' && static_cast<unsigned char>(utf8.front()) < 0x80;
    const auto begins = [&](const auto& pair) { return utf8.starts_with(pair.first); };
    const auto* const unseen = ordinary ? kUnseen.end() : std::ranges::find_if(kUnseen, begins);
    text += unseen == kUnseen.end() ? utf8.substr(0, 1) : unseen->second;
    utf8.remove_prefix(unseen == kUnseen.end() ? 1 : unseen->first.size());
  }
  return text;
}

// Nothing unless all the bytes are text in that encoding, since a file that was cut short must not pass.
std::optional<std::string> convert(std::string_view bytes, const char* encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(encoding, &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  const auto write = [&](std::string& out, UErrorCode outcome) {
    const std::int32_t length =
        ucnv_toAlgorithmic(UCNV_UTF8, converter.getAlias(), out.data(), static_cast<std::int32_t>(out.size()),
                           bytes.data(), static_cast<std::int32_t>(bytes.size()), &outcome);
    out.resize(static_cast<std::size_t>(length));
    return outcome;
  };
  std::string utf8;
  write(utf8, status);  // only measures
  if (write(utf8, status) > U_ZERO_ERROR || utf8.find('\0') != std::string::npos) return std::nullopt;
  return tidy(utf8);
}

}  // namespace

Result<std::string> decode_text(std::string_view bytes) {
  // Of 100. ICU gives this much to an encoding that is merely possible, as UTF-16 is for almost any bytes.
  constexpr int kNoEvidence = 10;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), bytes.data(), static_cast<std::int32_t>(bytes.size()), &status);
  std::int32_t count = 0;
  const UCharsetMatch** best_first = ucsdet_detectAll(detector.getAlias(), &count, &status);
  // ICU knows Unicode by its structure, but the older encodings only by their languages' words, which a
  // table of nodes lacks. So of those, Berth reads just the one that Western spreadsheets save.
  for (const UCharsetMatch* match : std::span(best_first, static_cast<std::size_t>(count))) {
    const char* name = ucsdet_getName(match, &status);
    if (!std::string_view(name).starts_with("UTF") || ucsdet_getConfidence(match, &status) <= kNoEvidence)
      continue;
    if (auto text = convert(bytes, name)) return *std::move(text);
  }
  if (auto text = convert(bytes, "windows-1252")) return *std::move(text);
  return fail(
      "this cannot be read as text; save it again as UTF-8. If it is a workbook, save the sheet as CSV; "
      "if it is compressed, unpack it with gunzip first");
}

}  // namespace berth
