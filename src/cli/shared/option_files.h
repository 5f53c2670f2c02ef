#pragma once

#include <string>
#include <string_view>

#include "cli/framework/command.h"

namespace berth::cli {

// The text of the small file that an option names, such as a password's, less its last line breaks. A name of
// "-" is stdin. Empty if the option was not typed.
Result<std::string> read_option_file(const Arguments& arguments, std::string_view option);

}  // namespace berth::cli
