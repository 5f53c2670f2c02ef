#include "base/json/codec.h"

#include <algorithm>
#include <utility>

#include "base/core/text.h"

namespace berth::json {

std::vector<std::string> hyphenated(std::string_view enumerators) {
  std::vector<std::string> names;
  for (const std::string_view enumerator : split(enumerators, ','))
    std::ranges::replace(names.emplace_back(key_of(trim(enumerator))), '_', '-');
  return names;
}

bool is_among(std::string_view key, std::span<const char* const> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

bool Mismatch::expected_one_of(std::span<const std::string> names) {
  return expected("one of " + join({names.begin(), names.end()}, ", "));
}

bool Mismatch::expected(std::string_view kind) {
  problem = fmt::format("is not {}", kind);
  return false;
}

bool Mismatch::missing(std::string_view key) {
  problem = "is missing";
  return in_member(key);
}

bool Mismatch::in_member(std::string_view key) {
  path = fmt::format(".{}{}", key, path);
  return false;
}

bool Mismatch::in_item(std::size_t index) {
  path = fmt::format("[{}]{}", index, path);
  return false;
}

Error Mismatch::error() const {
  const std::string field = path.starts_with('.') ? path.substr(1) : path;
  return {fmt::format("{} {}", field.empty() ? "the document" : "the field " + quote(field), problem)};
}

Value write_json(Writer, const Value& value) {
  return value;
}

Value write_json(Writer, const std::string& text) {
  return Value(text);
}

Value write_json(Writer, Time time) {
  return Value(format_time(time));
}

Value write_json(Writer, Duration duration) {
  return Value(format_duration(duration));
}

Value write_json(Writer, MoneySum amount) {
  return Value(amount.text());
}

Value write_json(Writer, Money amount) {
  return Value(format_money(amount));
}

bool read_json(const Value& from, Value& value, Mismatch&) {
  value = from;
  return true;
}

bool read_json(const Value& from, bool& flag, Mismatch& mismatch) {
  flag = View(from).boolean();
  return from.is_bool() || mismatch.expected("true or false");
}

bool read_json(const Value& from, std::int64_t& number, Mismatch& mismatch) {
  number = View(from).integer();
  return from.is_int64() || mismatch.expected("a whole number");
}

bool read_json(const Value& from, int& number, Mismatch& mismatch) {
  number = static_cast<int>(View(from).integer());
  return (from.is_int64() && std::in_range<int>(from.get_int64())) || mismatch.expected("a whole number");
}

bool read_json(const Value& from, double& number, Mismatch& mismatch) {
  number = View(from).real();
  return from.is_int64() || from.is_double() || mismatch.expected("a number");
}

bool read_json(const Value& from, std::string& text, Mismatch& mismatch) {
  text = View(from).text();
  return from.is_string() || mismatch.expected("text");
}

bool read_json(const Value& from, Time& time, Mismatch& mismatch) {
  const Result<Time> parsed = parse_time(View(from).text());
  time = parsed.value_or(Time());
  return parsed || mismatch.expected("a time");
}

bool read_json(const Value& from, Duration& duration, Mismatch& mismatch) {
  const Result<Duration> parsed = parse_duration(View(from).text());
  duration = parsed.value_or(Duration());
  return parsed || mismatch.expected("a duration");
}

// parse_money() stops at twelve whole digits, so those before them are read apart, as trillions.
bool read_json(const Value& from, MoneySum& amount, Mismatch& mismatch) {
  constexpr std::size_t kWholeDigits = 12;
  constexpr std::int64_t kMicrosPerTrillion = 1'000'000'000'000'000'000;
  std::string text = View(from).text();
  const bool negative = text.starts_with('-');
  text.erase(0, negative ? 1 : 0);
  const std::size_t cut = std::max(std::min(text.find('.'), text.size()), kWholeDigits) - kWholeDigits;
  const std::optional<std::int64_t> trillions = parse_integer("0" + text.substr(0, cut));
  const Result<Money> rest = parse_money(text.substr(cut));
  if (!trillions || !rest) return mismatch.expected("an amount of money");
  amount = MoneySum::scaled(Money{*trillions}, kMicrosPerTrillion, 1) + *rest;
  if (negative) amount = MoneySum() - amount;
  return true;
}

bool read_json(const Value& from, Money& amount, Mismatch& mismatch) {
  const std::string text = View(from).text();
  const bool negative = text.starts_with('-');
  const Result<Money> parsed = parse_money(text.substr(negative ? 1 : 0));
  if (!parsed) return mismatch.expected("an amount of money");
  amount = negative ? -*parsed : *parsed;
  return true;
}

}  // namespace berth::json
