#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"

// ICU turns a file's bytes into text. The text has "\n" line ends, no byte order marks, and ordinary spaces
// for no-break ones. An error never repeats the bytes, which may be secret.
namespace berth {

// For configuration, which is UTF-8 unless a byte order mark says otherwise. Without a mark, broken
// UTF-8 is left for the caller to refuse.
Result<std::string> decode_text(std::string_view bytes);

// For what a spreadsheet saved, in whatever encoding ICU finds it to be.
Result<std::string> detect_and_decode_text(std::string_view bytes);

}  // namespace berth
