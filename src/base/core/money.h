#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/core/result.h"

namespace berth {

// US dollars, as a whole number of millionths.
struct Money {
  std::int64_t micros = 0;

  // This amount times numerator / denominator, rounded half away from zero.
  Money scaled(std::int64_t numerator, std::int64_t denominator) const;

  // A result past 64 bits breaks an invariant. Where the terms have no bound, use MoneySum.
  Money operator+(Money other) const;
  Money operator-(Money other) const;
  Money operator-() const { return Money{} - *this; }
  Money& operator+=(Money other) { return *this = *this + other; }
  auto operator<=>(const Money&) const = default;
};

// A total of any number of amounts. One charge fits Money; years of them, or every account's, may not.
class MoneySum {
 public:
  MoneySum() = default;
  MoneySum(Money amount) : micros_(amount.micros) {}  // NOLINT(google-explicit-constructor)

  // What Money::scaled() gives, however large.
  static MoneySum scaled(Money amount, std::int64_t numerator, std::int64_t denominator);

  MoneySum& operator+=(MoneySum other) {
    micros_ += other.micros_;
    return *this;
  }
  MoneySum operator+(MoneySum other) const { return other += *this; }
  MoneySum operator-(MoneySum other) const;
  auto operator<=>(const MoneySum&) const = default;

  // This sum times numerator / denominator, rounded half away from zero.
  MoneySum times(std::int64_t numerator, std::int64_t denominator = 1) const;

  // Its upper and lower 64 bits, for storing it.
  std::pair<std::int64_t, std::int64_t> halves() const;
  static MoneySum from_halves(std::pair<std::int64_t, std::int64_t> halves);

  // It must fit.
  Money amount() const;

  // As format_money() writes it.
  std::string text() const;

 private:
  __int128 micros_ = 0;
};

// Reads a plain, unsigned decimal with up to six places, below a trillion: 55.04
Result<Money> parse_money(std::string_view text);

// Exact, with at least two places and no currency sign: 55.04, 0.000125
std::string format_money(Money amount);

}  // namespace berth
