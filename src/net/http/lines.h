#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace berth::http {

// Adds a piece of a streamed body to the unfinished `line`, and gives `take` each line that it completes,
// without its ending. False as soon as `take` says so.
bool feed_lines(std::string_view piece, std::string& line, const std::function<bool(std::string_view)>& take);

}  // namespace berth::http
