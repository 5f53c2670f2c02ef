#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace berth::os {

// A variable of this process. One that is set but empty counts as unset.
std::optional<std::string> env(std::string_view name);

// For code that is tested with variables of its own. `os::env` is the real one.
using Environment = std::function<std::optional<std::string>(std::string_view name)>;

// On a machine with no time zones, such as a small container, sets TZDIR to those that the portable archive
// carries. Call it before any thread starts.
void find_time_zones();

// Replaces the ~ of "~" or "~/x" with $HOME, if that is set.
std::string expand_home(std::string_view path, const Environment& environment = env);

}  // namespace berth::os
