#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"

namespace berth::fleet {

// What is wrong with a file, and where. Line 0 means the file as a whole.
struct Fault {
  int line = 0;
  std::string message;
};

template <typename T = void>
using Parsed = Result<T, Fault>;

template <typename... Args>
tl::unexpected<Fault> fault(int line, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Fault{line, fmt::format(format, std::forward<Args>(args)...)});
}

// "FILE:LINE: message", the form that editors jump to.
Error in_file(std::string_view file_name, const Fault& fault);

// The first few, with commas between, and how many more there are.
std::string some_of(const std::vector<std::string>& items);

// "did you mean 'x'?" if one of `choices` is close to `word`, and otherwise a list of them.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

}  // namespace berth::fleet
