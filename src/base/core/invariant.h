#pragma once

#include <string_view>

namespace berth {

[[noreturn]] void broken_invariant(std::string_view what, const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE());

// Throws std::logic_error, in release builds too. For our own bugs only: bad input gets an error.
inline void invariant(bool holds, std::string_view what, const char* file = __builtin_FILE(),
                      int line = __builtin_LINE()) {
  if (!holds) [[unlikely]] {
    broken_invariant(what, file, line);
  }
}

}  // namespace berth
