#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth {

// A file that someone saved as UTF-8, UTF-16 or Latin-1, as UTF-8 text with "\n" line ends, no byte order
// marks, and ordinary spaces for no-break ones. An error never repeats the bytes, which may be secret.
Result<std::string> decode_text(std::string_view bytes);

}  // namespace berth
