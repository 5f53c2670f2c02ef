#include "core/invariant.h"

#include <fmt/core.h>
#include <cstdio>
#include <cstdlib>

namespace berth {

void broken_invariant(std::string_view what, const char* file, int line) {
  fmt::print(stderr, "berth: broken invariant at {}:{}: {}\n", file, line, what);
  std::abort();
}

}  // namespace berth
