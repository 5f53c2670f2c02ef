#pragma once

#include <chrono>

#include "base/core/time.h"

namespace berth::os {

// This machine's time. A server's ledger has a clock of its own.
inline Time wall_time() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

}  // namespace berth::os
