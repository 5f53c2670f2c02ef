#pragma once

#include "cli/shared/finder.h"

// The three queries that `berth watch` repeats. Each is defined in its command's file.
namespace berth::cli {

Options capacity_options();
Result<Answer> ask_capacity(const Arguments& arguments, const Finder& finder);

Positional search_pattern();
Options search_options();
Result<Answer> ask_search(const Arguments& arguments, const Finder& finder);

Options block_search_options();
Result<Answer> ask_block_search(const Arguments& arguments, const Finder& finder);

}  // namespace berth::cli
