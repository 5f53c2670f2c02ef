#pragma once

#include <string>
#include <vector>

#include "cli/framework/command.h"

namespace berth::cli {

// Checks the words that follow a command's name against its description.
Result<Arguments> parse_arguments(const Command& command, std::vector<std::string> words);

// "; did you mean X?", or nothing if no candidate is close.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace berth::cli
