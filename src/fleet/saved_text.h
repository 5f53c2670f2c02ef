#pragma once

#include <string>
#include <string_view>

#include "fleet/fault.h"

// Text files as editors, spreadsheets and shells save them.
namespace berth::fleet {

// What messages call the file at `path`.
std::string display_name(const std::string& path);

// `path` made absolute, starting from the folder that holds `file`.
Result<std::string> path_beside(std::string_view file, const std::string& path);

// The bytes of a file, or of standard input if `path` is "-".
Result<std::string> read_input(const std::string& path, std::size_t limit);

// UTF-8 with "\n" line ends, no byte order marks and ordinary spaces for no-break ones, from UTF-8,
// UTF-16 or Latin-1 with any line ends. Refuses binary files, and more than `limit` bytes.
Parsed<std::string> decode_text(std::string_view bytes, std::size_t limit);

}  // namespace berth::fleet
