#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace berth::model {

// Calls `run` for $BERTH_RUNS seeds, or else `runs`, counting up from $BERTH_SEED, or else 1. Gives what the
// first one to throw said, with its seed, or nothing. A run that aborts prints its seed.
std::string first_failure(int runs, const std::function<void(std::uint64_t seed)>& run);

}  // namespace berth::model
