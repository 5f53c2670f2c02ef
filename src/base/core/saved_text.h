#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth {

// Reads text as editors, spreadsheets and shells save it: UTF-8, UTF-16 or Latin-1, with any line ends.
// Gives UTF-8 with "\n" line ends, no byte order marks and ordinary spaces for no-break ones. Refuses binary
// files; the error never repeats the text.
Result<std::string> decode_text(std::string_view bytes);

}  // namespace berth
