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

// All that --help prints.
std::string help_text(const Command& command);

}  // namespace berth::cli
