#include "base/core/money.h"

#include "base/core/invariant.h"
#include "base/core/text.h"

namespace berth {
namespace {

constexpr std::int64_t kMicrosPerDollar = 1'000'000;
constexpr std::size_t kPlaces = 6;
constexpr std::size_t kWholeDigits = 12;

}  // namespace

MoneySum MoneySum::scaled(Money amount, std::int64_t numerator, std::int64_t denominator) {
  return MoneySum(amount).times(numerator, denominator);
}

MoneySum MoneySum::times(std::int64_t numerator, std::int64_t denominator) const {
  invariant(denominator > 0, "money is divided by a positive number");
  const __int128 product = micros_ * numerator;
  MoneySum result;
  result.micros_ = (product + (product < 0 ? -1 : 1) * (denominator / 2)) / denominator;
  return result;
}

std::pair<std::int64_t, std::int64_t> MoneySum::halves() const {
  return {static_cast<std::int64_t>(micros_ >> 64), static_cast<std::int64_t>(micros_)};
}

MoneySum MoneySum::from_halves(std::pair<std::int64_t, std::int64_t> halves) {
  MoneySum sum;
  sum.micros_ = static_cast<__int128>(halves.first) << 64 | static_cast<std::uint64_t>(halves.second);
  return sum;
}

MoneySum MoneySum::operator-(MoneySum other) const {
  other.micros_ = micros_ - other.micros_;
  return other;
}

Money MoneySum::amount() const {
  invariant(micros_ == static_cast<std::int64_t>(micros_), "an amount of money fits 64 bits");
  return {static_cast<std::int64_t>(micros_)};
}

std::string MoneySum::text() const {
  const __int128 size = micros_ < 0 ? -micros_ : micros_;
  std::string digits =
      fmt::format("{}{}.{:06}", micros_ < 0 ? "-" : "", size / kMicrosPerDollar, size % kMicrosPerDollar);
  const std::size_t shortest = digits.find('.') + 3;
  while (digits.size() > shortest && digits.back() == '0') digits.pop_back();
  return digits;
}

Money Money::scaled(std::int64_t numerator, std::int64_t denominator) const {
  return MoneySum::scaled(*this, numerator, denominator).amount();
}

Money Money::operator+(Money other) const {
  return (MoneySum(*this) + other).amount();
}

Money Money::operator-(Money other) const {
  return (MoneySum(*this) - other).amount();
}

Result<Money> parse_money(std::string_view text) {
  const auto point = text.find('.');
  const auto whole = text.substr(0, point);
  const auto fraction = point == std::string_view::npos ? "" : text.substr(point + 1);
  std::string digits = fmt::format("{}{}", whole, fraction);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) {
    return fail("{} is not an amount; write plain dollars, such as 55.04", quote(text));
  }
  if (fraction.size() > kPlaces) return fail("{} has more than {} decimal places", quote(text), kPlaces);
  if (whole.size() > kWholeDigits) return fail("{} is too large an amount", quote(text));
  digits.append(kPlaces - fraction.size(), '0');
  return Money{parse_integer(digits).value_or(0)};
}

std::string format_money(Money amount) {
  return MoneySum(amount).text();
}

}  // namespace berth
