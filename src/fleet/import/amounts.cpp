#include "fleet/import/amounts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/words.h"

namespace berth::fleet {
namespace {

constexpr double kMostMib = kMostMemoryGib * 1024.0;

struct Range {
  double least;
  double least_likely;  // to choose between two readings
  double most;
  std::string_view noun;
};

// By Measure.
constexpr std::array<Range, 4> kRanges{{
    {0, 0, kMostAccelerators, "number of GPUs"},
    {1, 1, kMostVcpus, "number of vCPUs"},
    {1024, 7 * 1024, kMostMib, "amount of memory"},
    {1024, 1024, 1024 * 1024, "amount of memory for one GPU"},
}};

struct Number {
  std::vector<double> readings;  // in rising order
  std::string unit;
};

// "1,234,567" or "1'234", with one kind of separator.
std::optional<std::int64_t> parse_grouped(std::string_view text) {
  const std::size_t first = text.find_first_of(",.' ");
  if (first == std::string_view::npos) return parse_integer(text);
  if (first == 0 || first > 3 || text.front() == '0') return std::nullopt;
  std::string digits(text.substr(0, first));
  for (const std::string_view group : split(text.substr(first + 1), text[first])) {
    if (group.size() != 3) return std::nullopt;
    digits += group;
  }
  return parse_integer(digits);
}

// With the last point or comma as the decimal mark.
std::optional<double> parse_decimal(std::string_view text) {
  const std::size_t mark = text.find_last_of(".,");
  if (mark == std::string_view::npos || text.find(text[mark]) != mark) return std::nullopt;
  const std::string_view places = text.substr(mark + 1);
  const auto whole = parse_grouped(text.substr(0, mark));
  const auto fraction = parse_integer(places);
  if (!whole || !fraction) return std::nullopt;
  return static_cast<double>(*whole) + static_cast<double>(*fraction) / std::pow(10, places.size());
}

Number scan_number(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('\'')) text.remove_prefix(1);
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,' "), text.size());
  const std::string_view digits = trim(text.substr(0, end));
  Number number{.unit = to_lower(text.substr(end))};
  // The kind of memory, as in "512 GB DDR4-3200".
  if (const std::size_t space = number.unit.find(' '); space != std::string::npos) {
    const std::string_view kind = std::string_view(number.unit).substr(space + 1);
    if (kind.find_first_of(" +/,") == std::string_view::npos && has_word(kind, "ddr* gddr* hbm* ram vram"))
      number.unit.resize(space);
  }
  if (const auto decimal = parse_decimal(digits)) number.readings.push_back(*decimal);
  if (const auto whole = parse_grouped(digits)) number.readings.push_back(static_cast<double>(*whole));
  if (number.unit.starts_with('e') && !number.readings.empty()) {
    if (const auto exponent = parse_integer(number.unit.substr(number.unit.starts_with("e+") ? 2 : 1))) {
      return {.readings = {number.readings.front() * std::pow(10, *exponent)}};
    }
  }
  return number;
}

}  // namespace

std::optional<double> unit_size(Measure measure, std::string_view unit) {
  const auto is_any = [&](std::string_view units) { return is_listed(unit, units); };
  if (measure == Measure::devices) return is_any("x gpu gpus") ? std::optional(1.0) : std::nullopt;
  if (measure == Measure::vcpus) {
    if (is_any("m milli millis millicores")) return 0.001;
    return is_any("core cores cpu cpus vcpu vcpus threads") ? std::optional(1.0) : std::nullopt;
  }
  double mib = 1.0 / (1024 * 1024);
  for (const std::string_view units :
       {"b bytes", "k kb ki kib", "m mb mi mib", "g gb gi gib", "t tb ti tib"}) {
    if (is_any(units)) return mib;
    mib *= 1024;
  }
  return std::nullopt;
}

Result<std::int64_t> parse_amount(std::string_view text, Measure measure, double unit) {
  const Range& range = kRanges.at(static_cast<std::size_t>(measure));
  auto [readings, own_unit] = scan_number(text);
  const auto size = own_unit.empty() ? unit : unit_size(measure, own_unit);
  if (readings.empty() || !size) return fail("{} is not a valid {}", quote(text), range.noun);

  // Rounding first keeps 64000 * 0.001 from falling just short of 64.
  for (double& reading : readings) reading = std::round(reading * *size * 1e6) / 1e6;
  const double least = readings.size() == 1 ? range.least : range.least_likely;
  std::erase_if(readings, [&](double reading) {
    return !(reading >= least && reading <= range.most) ||
           (measure == Measure::devices && reading != std::floor(reading));
  });
  if (readings.empty())
    return fail("{} is not a possible {}; check it and its unit", quote(text), range.noun);
  if (readings.size() > 1) {
    return fail("{} could have thousands or decimal places; write it without a separator", quote(text));
  }
  return static_cast<std::int64_t>(readings.front());
}

bool is_amount(std::string_view text, Measure measure) {
  const Number number = scan_number(text);
  return !number.readings.empty() && (number.unit.empty() || unit_size(measure, number.unit));
}

std::optional<std::size_t> parse_count(std::string_view text) {
  const Number number = scan_number(text);
  if (number.readings.empty() || !(number.unit.empty() || is_listed(number.unit, "x node nodes")))
    return std::nullopt;
  const double count = number.readings.back();
  if (count > kMostNodes || count != std::floor(count)) return std::nullopt;
  return static_cast<std::size_t>(count);
}

double bare_number(std::string_view text) {
  const Number number = scan_number(text);
  return number.unit.empty() && !number.readings.empty() ? number.readings.back() : 0;
}

}  // namespace berth::fleet
