#include "core/money.h"

#include <cstdlib>

#include "core/invariant.h"
#include "core/text.h"

namespace berth {
namespace {

constexpr std::int64_t kMicrosPerDollar = 1'000'000;
constexpr std::size_t kPlaces = 6;
constexpr std::size_t kWholeDigits = 12;

Money fitted(__int128 micros) {
  invariant(micros == static_cast<std::int64_t>(micros), "an amount of money fits 64 bits");
  return {static_cast<std::int64_t>(micros)};
}

}  // namespace

Money Money::scaled(std::int64_t numerator, std::int64_t denominator) const {
  invariant(denominator > 0, "money is divided by a positive number");
  const __int128 product = static_cast<__int128>(micros) * numerator;
  return fitted((product + (product < 0 ? -1 : 1) * (denominator / 2)) / denominator);
}

Money Money::operator+(Money other) const {
  return fitted(static_cast<__int128>(micros) + other.micros);
}

Money Money::operator-(Money other) const {
  return fitted(static_cast<__int128>(micros) - other.micros);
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
  const std::int64_t size = std::abs(amount.micros);
  std::string text = fmt::format("{}{}.{:06}", amount.micros < 0 ? "-" : "", size / kMicrosPerDollar,
                                 size % kMicrosPerDollar);
  const std::size_t shortest = text.find('.') + 3;
  while (text.size() > shortest && text.back() == '0') text.pop_back();
  return text;
}

}  // namespace berth
