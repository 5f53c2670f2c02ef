// Durations, times and amounts of money.

#include "base/core/money.h"
#include "base/core/time.h"
#include "fuzz/fuzz.h"

namespace berth {
namespace {

void check_round_trip(std::string_view input, auto parse, auto format) {
  const auto value = parse(input);
  if (!value) return check_message(value.error().message);
  const auto again = parse(format(*value));
  invariant(again && *again == *value, "what is printed reads back the same");
}

}  // namespace

void fuzz(std::string_view input) {
  check_round_trip(input, parse_duration, format_duration);
  check_round_trip(input, parse_time, format_time);
  check_round_trip(input, parse_money, [](Money money) { return format_money(money); });
}

}  // namespace berth
