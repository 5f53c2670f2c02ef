#include "base/core/invariant.h"

#include <fmt/format.h>
#include <stdexcept>

namespace berth {

// Whoever can undo the work in hand catches this, as the ledger and the server do. Uncaught, it stops the
// process.
void broken_invariant(std::string_view what, const char* file, int line) {
  const std::string_view path = file;
  throw std::logic_error(
      fmt::format("broken invariant at {}:{}: {}", path.substr(path.rfind('/') + 1), line, what));
}

}  // namespace berth
