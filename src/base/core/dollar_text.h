#pragma once

#include <string>

#include "base/core/money.h"

namespace berth {

// The exact amount, for a message that people read: $32,080.00, -$0.000125
inline std::string dollar_text(MoneySum amount) {
  const bool negative = amount < MoneySum();
  const std::string digits = amount.times(negative ? -1 : 1).text();
  const std::size_t point = digits.find('.');
  std::string text = negative ? "-$" : "$";
  for (std::size_t at = 0; at < digits.size(); ++at) {
    if (at > 0 && at < point && (point - at) % 3 == 0) text += ',';
    text += digits[at];
  }
  return text;
}

}  // namespace berth
