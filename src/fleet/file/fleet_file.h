#pragma once

#include <string>
#include <string_view>

#include "base/core/fleet.h"
#include "base/core/result.h"

// The fleet file. docs/fleet.md gives every key, default and limit.
namespace berth {

// Reads and checks a fleet file's bytes. An error begins "FILE:LINE: " and says how to mend the file.
// `file_name` is also the path from whose folder the driver's program is found and made absolute.
Result<Fleet> parse_fleet(std::string_view text, std::string_view file_name);

// The same for the file at `path`, or for standard input if that is "-".
Result<Fleet> load_fleet(const std::string& path);

// A fleet file that parse_fleet reads back as an equal fleet. Defaults are left out, and runs of node
// names are folded into ranges. `fleet` must be one that parse_fleet could have given.
std::string format_fleet(const Fleet& fleet);

}  // namespace berth
