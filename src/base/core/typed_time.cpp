// parse_when, of time_zone.h.
#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "base/core/text.h"
#include "base/core/time_zone.h"

namespace berth {
namespace {

using Date = std::chrono::sys_days;
using TypedWords = std::span<const std::string>;

constexpr std::array<std::string_view, 7> kWeekdayNames{"sunday",   "monday", "tuesday", "wednesday",
                                                        "thursday", "friday", "saturday"};
constexpr std::array<std::string_view, 12> kMonthNames{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};

constexpr Duration kFurthestBehind = 11 * kHour;  // UTC, of any place where people live

// The place in `names` of the one that `word` is, or shortens to three letters or more.
std::optional<unsigned> place_of_name(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find_if(names, [&](std::string_view it) { return it.starts_with(word); });
  if (word.size() < 3 || found == names.end()) return std::nullopt;
  return static_cast<unsigned>(found - names.begin());
}

std::optional<int> number_between(std::string_view digits, int least, int most) {
  const auto number = digits.starts_with('-') ? std::nullopt : parse_integer(digits);
  if (!number || *number < least || *number > most) return std::nullopt;
  return static_cast<int>(*number);
}

bool take_ending(std::string_view& word, std::string_view ending) {
  if (!word.ends_with(ending)) return false;
  word.remove_suffix(ending.size());
  return true;
}

// Lower-case words, without the ones that only make it read well, and with "2 pm" and "14:00 +01:00" as one.
std::vector<std::string> typed_words(std::string_view text) {
  std::string lower = to_lower(text);
  std::ranges::replace_if(lower, [](char c) { return c == ',' || c == '\t'; }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(lower, ' ')) {
    if (word.empty() || word == "at" || word == "on") continue;
    const bool is_ending =
        word == "am" || word == "pm" || word == "utc" || word == "z" || word[0] == '+' || word[0] == '-';
    if (!is_ending || words.empty()) words.emplace_back();
    words.back() += word == "utc" ? "z" : word;
  }
  return words;
}

struct TimeOfDay {
  Duration after_midnight{};
  std::optional<Duration> offset;
};

// 14:00, 14:00:30, 2pm, 2:30pm or noon, and any offset after it.
std::optional<TimeOfDay> read_time_of_day(std::string_view word) {
  TimeOfDay result;
  if (const std::size_t at = word.find_first_of("z+-"); at != std::string_view::npos) {
    const auto shifted = parse_time(fmt::format("1970-01-02T00:00{}", word.substr(at)));
    if (!shifted) return std::nullopt;
    result.offset = Time{kDay} - *shifted;
    word = word.substr(0, at);
  }
  if (word == "noon") word = "12:00";
  const bool afternoon = take_ending(word, "pm");
  const bool of_twelve = afternoon || take_ending(word, "am");
  const std::string_view digits = word.substr(0, word.find(':'));
  auto hour = of_twelve ? number_between(digits, 1, 12) : number_between(digits, 0, 23);
  if (!hour || digits.size() > 2 || (digits == word && !of_twelve)) return std::nullopt;
  if (of_twelve) hour = *hour % 12 + (afternoon ? 12 : 0);
  const std::string_view rest = digits == word ? ":00" : word.substr(digits.size());
  const auto time = parse_time(fmt::format("1970-01-01T{:02}{}", *hour, rest));
  if (!time) return std::nullopt;
  result.after_midnight = time->time_since_epoch();
  return result;
}

// "5 jan" or "jan 5th", with or without a year. One that has passed this year is next year's.
std::optional<Date> read_named_date(TypedWords words, Date today) {
  if (words.size() != 2 && words.size() != 3) return std::nullopt;
  const bool month_first = place_of_name(words[0], kMonthNames).has_value();
  const auto month = place_of_name(words[month_first ? 0 : 1], kMonthNames);
  std::string_view digits = words[month_first ? 1 : 0];
  for (const std::string_view ending : {"st", "nd", "rd", "th"}) {
    if (take_ending(digits, ending)) break;
  }
  const auto day = number_between(digits, 1, 31);
  if (!month || !day) return std::nullopt;
  const auto in_any_year = std::chrono::month{*month + 1} / *day;
  const std::chrono::year_month_day now{today};
  auto year = now.year() + std::chrono::years{in_any_year < now.month() / now.day() ? 1 : 0};
  if (words.size() == 3) {
    const auto given = number_between(words[2], 1970, 9999);
    if (!given) return std::nullopt;
    year = std::chrono::year{*given};
  }
  if (!(year / in_any_year).ok()) return std::nullopt;
  return Date{year / in_any_year};
}

struct TypedDay {
  Date first;
  int repeats_after = 0;  // days, if the words name every such day
};

std::optional<Date> read_typed_date(TypedWords words, Date today) {
  if (words.size() != 1) return read_named_date(words, today);
  if (words[0] == "today") return today;
  if (words[0] == "tomorrow") return today + std::chrono::days{1};
  const auto date = parse_time(words[0]);
  if (!date || words[0].find(':') != std::string::npos) return std::nullopt;
  return std::chrono::floor<std::chrono::days>(*date);
}

std::string capitalized(std::string_view name) {
  return static_cast<char>(name.front() - 'a' + 'A') + std::string(name.substr(1));
}

// "5 January 2027"
std::string date_in_words(Date date) {
  const std::chrono::year_month_day parts{date};
  return fmt::format("{} {} {}", static_cast<unsigned>(parts.day()),
                     capitalized(kMonthNames.at(static_cast<unsigned>(parts.month()) - 1)),
                     static_cast<int>(parts.year()));
}

// Nothing if the words are no day at all. `clock` is the time of day as it was typed, for advice.
Result<std::optional<TypedDay>> read_typed_day(TypedWords words, const std::string& clock, Date today) {
  if (words.empty()) return TypedDay{today, 1};
  const bool says_next = words.size() == 2 && words[0] == "next";
  const auto place = place_of_name(words[says_next ? 1 : 0], kWeekdayNames);
  if (place && (says_next || words.size() == 1)) {
    const std::chrono::days ahead = std::chrono::weekday{*place} - std::chrono::weekday{today};
    if (!says_next) return TypedDay{today + ahead, 7};
    const Date first = today + (ahead.count() == 0 ? std::chrono::weeks{1} : ahead);
    const auto advice = [&](Date date) { return date_in_words(date) + (clock.empty() ? "" : " " + clock); };
    return fail(R"("next {}" could mean either of two days; write it as "{}" or "{}")", words[1],
                advice(first), advice(first + std::chrono::weeks{1}));
  }
  const auto date = read_typed_date(words.subspan(place ? 1 : 0), today);
  if (!date) return std::nullopt;
  if (const unsigned actual = std::chrono::weekday{*date}.c_encoding(); place && actual != *place) {
    return fail("{} is a {}, not a {}", date_in_words(*date), capitalized(kWeekdayNames.at(actual)),
                capitalized(kWeekdayNames.at(*place)));
  }
  return TypedDay{*date};
}

Time start_of_date(Date date, const TimeZone& zone) {
  const Time noon = date + 12 * kHour;
  return zone.start_of_day(noon - zone.offset_at(noon));
}

// How far to skip ahead from a time that repeats, so as not to be early by that much.
Duration skip_for(const TypedDay& day, Duration early) {
  if (day.repeats_after == 0 || early <= Duration()) return {};
  const Duration period = day.repeats_after * kDay;
  return ((early - kSecond) / period + 1) * period;
}

Result<Time> instant_of(const TypedDay& day, const TimeOfDay& clock, const TimeZone& zone, Time from) {
  Time reading = day.first + clock.after_midnight;
  reading += skip_for(day, from + clock.offset.value_or(zone.offset_at(from)) - reading);
  if (clock.offset) return reading - *clock.offset;
  return zone.from_local(reading);
}

// Whether it ends as "10:00-12:00" does, which could also be 10:00 in a zone 12 hours behind UTC.
bool ends_with_range(std::string_view text) {
  const std::string_view word = text.substr(text.find_last_of(' ') + 1);
  const std::size_t dash = word.find('-');
  if (dash == std::string_view::npos || std::ranges::count(word.substr(0, dash), ':') > 1) return false;
  const auto from = read_time_of_day(to_lower(word.substr(0, dash)));
  const auto to = read_time_of_day(to_lower(word.substr(dash + 1)));
  if (!from || !to) return false;
  // After a date in ISO 8601 an offset is usual, if any place has it.
  return !parse_time(text) || to->after_midnight > kFurthestBehind;
}

tl::unexpected<Error> not_understood(std::string_view text, TypedWords words) {
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
  if (text.find('/') != std::string_view::npos || std::ranges::count(text, '.') > 1) {
    return fail("{} could have its day or its month first; write a date as 2027-01-05 or 5 Jan", quote(text));
  }
  if (has("midnight")) {
    return fail("{} could mean either of two days; write it as \"tue 00:00\" or \"5 Jan 00:00\"",
                quote(text));
  }
  return fail(
      "{} is not a time; write it as 14:00, \"tomorrow 2pm\", \"tue 10:00\", \"5 Jan 14:00\", "
      "\"2027-01-05 14:00\" or \"in 2h\"",
      quote(text));
}

}  // namespace

Result<Time> parse_when(std::string_view text, const TimeZone& zone, Time now, Time after) {
  text = trim(text);
  if (ends_with_range(text)) {
    return fail(
        "{} looks like a range, so give one time of it. An offset goes after a space, as in \"14:00 -05:00\"",
        quote(text));
  }
  if (const auto exact = parse_time(text); exact && text.find(':') != std::string_view::npos) {
    const bool has_offset = text.find_first_of("Zz+-", text.find(':')) != std::string_view::npos;
    return has_offset ? exact : zone.from_local(*exact);
  }
  std::vector<std::string> words = typed_words(text);
  if (words.empty()) return not_understood(text, words);
  if (words.size() == 1 && words[0] == "now") return now;
  if (words[0] == "in") return now + BERTH_TRY(parse_duration(join({words.begin() + 1, words.end()}, " ")));

  // The time of day comes last, or first.
  std::optional<TimeOfDay> clock = read_time_of_day(words.back());
  const std::string& clock_word = clock ? words.back() : words.front();
  TypedWords of_day = words;
  if (clock) {
    of_day = of_day.first(words.size() - 1);
  } else {
    clock = read_time_of_day(words.front());
    of_day = of_day.subspan(clock ? 1 : 0);
  }
  const Duration offset = clock && clock->offset ? *clock->offset : zone.offset_at(now);
  const auto day = BERTH_TRY(
      read_typed_day(of_day, clock ? clock_word : "", std::chrono::floor<std::chrono::days>(now + offset)));
  if (!day) return not_understood(text, words);
  after = std::max(after, now);
  if (clock) return instant_of(*day, *clock, zone, after);
  const Duration skip = skip_for(*day, after + zone.offset_at(after) - Time{day->first});
  return start_of_date(day->first + std::chrono::floor<std::chrono::days>(skip), zone);
}

}  // namespace berth
