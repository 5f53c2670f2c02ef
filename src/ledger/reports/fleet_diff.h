#pragma once

#include <string>
#include <vector>

#include "base/core/fleet.h"

namespace berth::ledger {

// In words, such as "adds 2 nodes to island a". Empty only if the two are the same.
std::vector<std::string> describe_changes(const Fleet& before, const Fleet& after);

}  // namespace berth::ledger
