#pragma once

#include "buyer/finder/blocks.h"
#include "cli/framework/command.h"

// --chart and --html, which draw what a search for blocks found.
namespace berth::cli {

Options picture_options();

// A thorough search takes minutes, so a page that could not be saved is refused before it.
Result<> check_picture_options(const Arguments& arguments);

// Does nothing, and asks nothing, unless one of them was given.
Result<> show_pictures(const Arguments& arguments, const client::Client& client,
                       const buyer::FoundBlocks& found);

}  // namespace berth::cli
