#pragma once

#include <stop_token>

namespace berth::cli {

// From now on, the first SIGINT or SIGTERM sets the token, and a second ends the process at once. Call it
// before any thread starts.
std::stop_token stop_on_signal();

}  // namespace berth::cli
