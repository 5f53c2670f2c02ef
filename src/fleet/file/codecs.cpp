#include "fleet/file/codecs.h"

#include "base/core/time_zone.h"
#include "base/json/yaml.h"
#include "fleet/bounds.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr std::int64_t kMillion = 1'000'000;

// A codec for single values, from a parser that knows nothing of YAML or lines.
template <typename Value>
Codec<Value> scalar_codec(std::function<Result<Value>(std::string_view)> parse,
                          std::function<std::string(const Value&)> write) {
  return {[parse = std::move(parse)](const Yaml& value) -> Parsed<Value> {
            auto parsed = parse(BERTH_TRY(read_scalar(value)));
            if (!parsed) return fault(value.line, "{}", parsed.error().message);
            return *std::move(parsed);
          },
          [write = std::move(write)](const Value& value) { return json::Value(write(value)); }};
}

Codec<std::string> checked_codec(std::function<Result<>(std::string_view)> check) {
  return scalar_codec<std::string>(
      [check = std::move(check)](std::string_view text) -> Result<std::string> {
        BERTH_TRY(check(text));
        return std::string(text);
      },
      json::yaml_string);
}

// Money's notation serves for every decimal here, and keeps them exact.
std::optional<std::int64_t> parse_millionths(std::string_view text) {
  const auto amount = parse_money(text);
  return amount ? std::optional(amount->micros) : std::nullopt;
}

std::string format_millionths(std::int64_t millionths) {
  std::string text = format_money({millionths});
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

std::string format_permille(int permille) {
  return format_millionths(std::int64_t{permille} * 1000);
}

Parsed<std::string_view> read_scalar(const Yaml& value) {
  if (value.kind == Yaml::Kind::empty) return fault(value.line, "the value is missing");
  if (value.kind != Yaml::Kind::scalar) return fault(value.line, "give one value here, not a list or a map");
  return trim(value.text);
}

std::vector<const Yaml*> items_of(const Yaml& value) {
  if (value.kind == Yaml::Kind::scalar || value.kind == Yaml::Kind::map) return {&value};
  std::vector<const Yaml*> items(value.items.size());
  std::ranges::transform(value.items, items.begin(), [](const Yaml::Ref& item) { return item.get(); });
  return items;
}

Parsed<> expect_map(const Yaml& value) {
  if (value.kind == Yaml::Kind::map || value.kind == Yaml::Kind::empty) return {};
  return fault(value.line, "expected entries of the form 'key: value', not {}",
               value.kind == Yaml::Kind::list ? "a list" : quote(value.text));
}

int line_of(const Yaml& map, std::string_view key) {
  const auto entry = std::ranges::find(map.entries, key, &Yaml::Entry::key);
  return entry == map.entries.end() ? map.line : entry->line;
}

tl::unexpected<Fault> unknown_key(const Yaml::Entry& entry, const std::vector<std::string>& keys) {
  if (entry.key.find(':') != std::string::npos) {
    return fault(entry.line, "unknown key {}; put a space after the colon", quote(entry.key));
  }
  return fault(entry.line, "unknown key {}; {}", quote(entry.key), suggest(entry.key, keys));
}

json::Value write_text(const std::string& text) {
  return json::Value(json::yaml_string(text));
}

Codec<std::string> name_codec() {
  return checked_codec([](std::string_view text) { return check_name(text); });
}

Codec<std::string> place_codec() {
  return checked_codec(check_place_name);
}

Codec<std::string> text_codec(std::size_t longest) {
  return checked_codec([longest](std::string_view text) -> Result<> {
    const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; };
    if (text.empty() || text.size() > longest || !is_utf8(text) || std::ranges::any_of(text, is_control)) {
      return fail("{} must be one line of 1 to {} characters", quote(text), longest);
    }
    return {};
  });
}

Codec<std::string> choice_codec(std::vector<std::string> choices) {
  return scalar_codec<std::string>(
      [choices = std::move(choices)](std::string_view text) -> Result<std::string> {
        const auto choice = std::ranges::find(choices, to_lower(text), to_lower);
        if (choice == choices.end()) return fail("{} is not known; {}", quote(text), suggest(text, choices));
        return *choice;
      },
      json::yaml_string);
}

Codec<bool> flag_codec() {
  return scalar_codec<bool>(
      [](std::string_view text) -> Result<bool> {
        const std::string word = to_lower(text);
        if (word == "true" || word == "yes" || word == "on") return true;
        if (word == "false" || word == "no" || word == "off") return false;
        return fail("{} must be true or false", quote(text));
      },
      [](bool flag) { return flag ? "true" : "false"; });
}

Codec<int> integer_codec(int least, int most) {
  return scalar_codec<int>(
      [=](std::string_view text) -> Result<int> {
        const auto number = parse_integer(text);
        if (number && *number >= least && *number <= most) return static_cast<int>(*number);
        return fail("{} must be a whole number from {} to {}", quote(text), least, most);
      },
      [](int number) { return std::to_string(number); });
}

Codec<int> permille_codec(int least, int most) {
  return scalar_codec<int>(
      [=](std::string_view text) -> Result<int> {
        const auto number = parse_millionths(text);
        if (number && *number % 1000 == 0 && *number / 1000 >= least && *number / 1000 <= most) {
          return static_cast<int>(*number / 1000);
        }
        return fail("{} must be a number from {} to {}, with up to three decimal places", quote(text),
                    format_permille(least), format_permille(most));
      },
      format_permille);
}

Codec<std::int64_t> gib_codec() {
  return scalar_codec<std::int64_t>(
      [](std::string_view text) -> Result<std::int64_t> {
        const auto number = parse_millionths(text);
        if (number && *number <= kMostMemoryGib * kMillion) return (*number * 1024 + kMillion / 2) / kMillion;
        return fail("{} must be a number of GiB from 0 to {}, with no unit", quote(text), kMostMemoryGib);
      },
      // Four places tell any two counts of MiB apart.
      [](std::int64_t mib) { return format_millionths((mib * 10'000 + 512) / 1024 * 100); });
}

Codec<Money> money_codec() {
  return scalar_codec<Money>(parse_money, format_money);
}

Codec<Money> price_codec() {
  return scalar_codec<Money>(
      [](std::string_view text) -> Result<Money> {
        const Money price = BERTH_TRY(parse_money(text));
        if (price <= kHighestPrice) return price;
        return fail("{} is above the limit of {} an hour", quote(text), format_money(kHighestPrice));
      },
      format_money);
}

Codec<Duration> duration_codec(Duration least, Duration most) {
  return scalar_codec<Duration>(
      [=](std::string_view text) -> Result<Duration> {
        const Duration duration = text == "0" ? Duration{0} : BERTH_TRY(parse_duration(text));
        if (duration >= least && duration <= most) return duration;
        return fail("{} must be from {} to {}", quote(text), format_duration(least), format_duration(most));
      },
      format_duration);
}

Codec<Duration> time_of_day_codec() {
  return scalar_codec<Duration>(
      [](std::string_view text) -> Result<Duration> {
        const auto parts = split(text, ':');
        const std::int64_t hour = parse_integer(parts.front()).value_or(-1);
        const std::int64_t minute = parse_integer(parts.back()).value_or(-1);
        if (parts.size() != 2 || parts.back().size() != 2 || hour < 0 || hour > 23 || minute < 0 ||
            minute > 59) {
          return fail("{} is not a time of day; write it in UTC, as in \"11:30\"", quote(text));
        }
        return hour * kHour + minute * kMinute;
      },
      [](Duration time) { return fmt::format("\"{:02}:{:02}\"", time / kHour, time % kHour / kMinute); });
}

Codec<std::string> time_zone_codec() {
  return scalar_codec<std::string>(
      [](std::string_view text) -> Result<std::string> { return BERTH_TRY(TimeZone::named(text)).name(); },
      json::yaml_string);
}

}  // namespace berth::fleet
