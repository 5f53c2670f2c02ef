#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/core/invariant.h"
#include "base/core/result.h"
#include "base/core/text.h"

namespace berth {

// Each target defines this. Beyond not crashing, it checks with invariant() what must hold for any input.
void fuzz(std::string_view input);

// Removes the first line from `input`, and gives it.
inline std::string_view take_line(std::string_view& input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  input.remove_prefix(std::min(line.size() + 1, input.size()));
  return line;
}

// Messages reach terminals, XML and JSON, whatever the input held.
inline void check_message(std::string_view message) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n'; };
  invariant(!message.empty() && is_utf8(message) && std::ranges::none_of(message, is_control),
            "a refusal is printable text");
}

}  // namespace berth

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  berth::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
