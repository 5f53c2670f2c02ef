#pragma once

#include <string>

namespace berth::cli {

// The text as one word of a command that someone will paste into a shell: in quotes, if it needs them.
std::string shell_word(const std::string& text);

}  // namespace berth::cli
