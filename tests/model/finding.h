#pragma once

#include <fmt/format.h>
#include <stdexcept>

namespace berth::model {

// Throws unless it holds.
template <typename... Args>
void require(bool holds, fmt::format_string<Args...> fault, Args&&... args) {
  if (!holds) throw std::runtime_error(fmt::format(fault, std::forward<Args>(args)...));
}

}  // namespace berth::model
