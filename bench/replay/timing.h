#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace berth::replay {

// In microseconds.
template <typename Work>
double time(Work work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began).count();
}

inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size() - 1))];
}

}  // namespace berth::replay
