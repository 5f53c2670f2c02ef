#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace berth::model {

// The standard distributions differ between libraries, and a seed must mean the same everywhere.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  // Both ends are included.
  int between(int low, int high) { return low + static_cast<int>(bits_() % (high - low + 1)); }
  bool one_in(int chances) { return between(1, chances) == 1; }

  template <typename Range>
  auto pick(const Range& range) {
    return *std::next(std::begin(range), between(0, static_cast<int>(std::size(range)) - 1));
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace berth::model
