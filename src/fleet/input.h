#pragma once

#include <string>
#include <string_view>

#include "fleet/fault.h"

// The files that users name.
namespace berth::fleet {

// What messages call the file at `path`.
std::string display_name(const std::string& path);

// `path` made absolute, starting from the folder that holds `file`.
Result<std::string> path_beside(std::string_view file, const std::string& path);

// The bytes of a file, or of standard input if `path` is "-".
Result<std::string> read_input(const std::string& path, std::size_t limit);

// The text of at most `limit` bytes.
Parsed<std::string> decode_input(std::string_view bytes, std::size_t limit);

}  // namespace berth::fleet
