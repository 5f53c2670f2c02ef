#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::fleet {

// For text in a format that is known but not read: what it is, and how to convert it.
std::optional<std::string> explain_foreign_format(std::string_view text);

}  // namespace berth::fleet
