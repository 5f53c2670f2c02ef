#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/result.h"

namespace berth {

// US dollars, as a whole number of millionths.
struct Money {
  std::int64_t micros = 0;

  // This amount times numerator / denominator, rounded half away from zero.
  Money scaled(std::int64_t numerator, std::int64_t denominator) const;

  // A result past 64 bits stops the process, rather than wrap round to a wrong amount.
  Money operator+(Money other) const;
  Money operator-(Money other) const;
  Money operator-() const { return Money{} - *this; }
  Money& operator+=(Money other) { return *this = *this + other; }
  auto operator<=>(const Money&) const = default;
};

// Reads a plain, unsigned decimal with up to six places, below a trillion: 55.04
Result<Money> parse_money(std::string_view text);

// Exact, with at least two places and no currency sign: 55.04, 0.000125
std::string format_money(Money amount);

}  // namespace berth
