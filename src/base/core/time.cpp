#include "base/core/time.h"

#include <fmt/format.h>
#include <array>
#include <optional>

#include "base/core/text.h"

namespace berth {
namespace {

namespace chrono = std::chrono;

struct Unit {
  char letter;
  Duration length;
};
constexpr std::array kUnits{Unit{'d', kDay}, Unit{'h', kHour}, Unit{'m', kMinute}, Unit{'s', Duration{1}}};
constexpr Duration kLongestDuration = 36500 * kDay;
constexpr Time kYear10000 = chrono::sys_days{chrono::year{10000} / 1 / 1};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }

  bool take(std::string_view any_of) {
    if (done() || any_of.find(rest_.front()) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view run_of(std::string_view any_of, std::size_t most = std::string_view::npos) {
    const auto run = rest_.substr(0, std::min(most, rest_.find_first_not_of(any_of)));
    rest_.remove_prefix(run.size());
    return run;
  }

  std::string_view digits(std::size_t most = std::string_view::npos) { return run_of("0123456789", most); }

  std::optional<int> number(std::size_t width, int highest) {
    const auto run = digits(width);
    const auto value = run.size() == width ? parse_integer(run) : std::nullopt;
    if (!value || *value > highest) return std::nullopt;
    return static_cast<int>(*value);
  }

 private:
  std::string_view rest_;
};

std::optional<Time> scan_date(Scanner& in) {
  const auto year = in.number(4, 9999);
  const auto month = in.take("-") ? in.number(2, 12) : std::nullopt;
  const auto day = in.take("-") ? in.number(2, 31) : std::nullopt;
  if (!year || !month || !day) return std::nullopt;
  const auto date = chrono::year{*year} / *month / *day;
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days{date};
}

std::optional<Duration> scan_clock(Scanner& in) {
  const auto hour = in.number(2, 23);
  const auto minute = in.take(":") ? in.number(2, 59) : std::nullopt;
  const auto second = in.take(":") ? in.number(2, 59) : 0;
  if (!hour || !minute || !second || (in.take(".") && in.digits().empty())) return std::nullopt;
  return *hour * kHour + *minute * kMinute + Duration{*second};
}

std::optional<Duration> scan_offset(Scanner& in) {
  if (in.done() || in.take("Zz")) return Duration{0};
  const bool behind = in.take("-");
  if (!behind && !in.take("+")) return std::nullopt;
  const auto hour = in.number(2, 23);
  const auto minute = in.take(":") || !in.done() ? in.number(2, 59) : 0;
  if (!hour || !minute) return std::nullopt;
  return (behind ? -1 : 1) * (*hour * kHour + *minute * kMinute);
}

std::optional<Time> scan_time(Scanner& in) {
  const auto date = scan_date(in);
  if (!date || in.done()) return date;
  const auto clock = in.take("Tt ") ? scan_clock(in) : std::nullopt;
  const auto offset = scan_offset(in);
  if (!clock || !offset || !in.done()) return std::nullopt;
  return *date + *clock - *offset;
}

// A letter, or the word that it stands for, with any spaces around it.
std::optional<Duration> scan_unit(Scanner& in) {
  constexpr std::array<std::pair<std::string_view, Duration>, 5> kSpellings{
      {{"w week weeks", 7 * kDay},
       {"d day days", kDay},
       {"h hr hrs hour hours", kHour},
       {"m min mins minute minutes", kMinute},
       {"s sec secs second seconds", kSecond}}};
  in.run_of(" ");
  const std::string_view word = in.run_of("abcdefghijklmnopqrstuvwxyz");
  in.run_of(" ");
  for (const auto& [spellings, length] : kSpellings) {
    if (std::ranges::count(split(spellings, ' '), word) != 0) return length;
  }
  return std::nullopt;
}

}  // namespace

Result<Time> parse_time(std::string_view text) {
  Scanner in(text);
  const auto time = scan_time(in);
  if (!time || *time < Time{} || *time >= kYear10000) {
    return fail("{} is not a time; write it as 2027-01-31 or 2027-01-31T11:30:00Z", quote(text));
  }
  return *time;
}

std::string format_time(Time time) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss clock{time - midnight};
  // Lists hold many times, and fmt's padding is slow.
  const int year = static_cast<int>(date.year());
  std::string text = year >= 1000 ? std::to_string(year) : fmt::format("{:04}", year);
  std::size_t place = text.size();
  text += "-MM-DDThh:mm:ssZ";
  const auto fill_next = [&](std::int64_t number) {
    text[place + 1] = static_cast<char>('0' + number / 10);
    text[place + 2] = static_cast<char>('0' + number % 10);
    place += 3;
  };
  fill_next(static_cast<unsigned>(date.month()));
  fill_next(static_cast<unsigned>(date.day()));
  fill_next(clock.hours().count());
  fill_next(clock.minutes().count());
  fill_next(clock.seconds().count());
  return text;
}

Result<Duration> parse_duration(std::string_view text) {
  Scanner in(text);
  Duration total{0};
  do {
    const auto count = parse_integer(in.digits());
    const auto unit = scan_unit(in);
    if (!count || !unit) return fail("{} is not a duration; write it as 90s, 30m, 1h30m or 56d", quote(text));
    if (*count > (kLongestDuration - total) / *unit) return fail("{} is longer than 100 years", quote(text));
    total += *count * *unit;
  } while (!in.done());
  return total;
}

std::string format_duration(Duration duration) {
  if (duration < Duration{0}) return "-" + format_duration(-duration);
  std::string text;
  for (const Unit& unit : kUnits) {
    if (duration >= unit.length) text += fmt::format("{}{}", duration / unit.length, unit.letter);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

}  // namespace berth
