#pragma once

#include <vector>

#include "cli/shared/finder.h"

namespace berth::cli {

// The options that change what print_types() shows. A command may leave them all out.
Options type_listing_options();

// Prints what `search`, `find` and `az` found, in the order given.
void print_types(const Arguments& arguments, const Finder& finder,
                 const std::vector<client::TypeInRegion>& types, const std::string& when_empty);

}  // namespace berth::cli
