#pragma once

#include <string>

#include "cli/framework/command.h"

namespace berth::cli {

// "berth buy OFFERING [options]"
std::string usage_line(const Command& command);

// "-o, --output FORMAT"
std::string option_label(const Option& option);

// An option's help, with its choices and fallback.
std::string option_help(const Option& option);

// What a command's --help prints. For the root, that is `berth help all`.
std::string help_text(const Command& command);

// What `berth --help` prints: the commands that most people need, by what they are trying to do.
std::string first_screen();

}  // namespace berth::cli
