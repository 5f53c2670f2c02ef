#include "cli/framework/command.h"

#include <algorithm>
#include <cstdlib>

#include "base/core/invariant.h"
#include "base/core/text.h"

namespace berth::cli {
namespace {

template <typename T>
Result<T> parse_option(const Arguments& arguments, std::string_view name,
                       Result<T> (*parse)(std::string_view)) {
  if (arguments.list(name).empty()) return fail("{} is required", name);
  Result<T> value = parse(arguments.text(name));
  if (!value) return fail("{}: {}", name, value.error().message);
  return value;
}

Result<double> parse_number(std::string_view text) {
  const std::optional<double> value = parse_real(text);
  if (!value || text.size() > 30 || text.find_first_not_of("0123456789.") != std::string_view::npos) {
    return fail("{} is not a number such as 16 or 2.5", quote(text));
  }
  return *value;
}

}  // namespace

Options operator+(Options left, const Options& right) {
  for (const Option& option : right) {
    left = without(option.name, std::move(left));
    left.push_back(option);
  }
  return left;
}

Options without(std::string_view name, Options options) {
  std::erase_if(options, [&](const Option& option) { return option.name == name; });
  return options;
}

Arguments::Arguments(std::vector<Entry> entries, std::vector<std::string> trailing)
    : entries_(std::move(entries)), trailing_(std::move(trailing)) {}

const Arguments::Entry& Arguments::entry(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) broken_invariant(fmt::format("the command does not declare {}", name));
  return *found;
}

bool Arguments::declares(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::name) != entries_.end();
}

bool Arguments::has(std::string_view name) const {
  return entry(name).given;
}

bool Arguments::flag(std::string_view name) const {
  return text(name) == "true";
}

std::string Arguments::text(std::string_view name) const {
  return list(name).empty() ? "" : list(name).back();
}

const std::vector<std::string>& Arguments::list(std::string_view name) const {
  return entry(name).values;
}

Result<int> Arguments::integer(std::string_view name, int min, int max) const {
  if (list(name).empty()) return fail("{} is required", name);
  const auto value = parse_integer(text(name));
  if (!value || *value < min || *value > max) {
    return fail("{} must be a whole number from {} to {}, not {}", name, min, max, quote(text(name)));
  }
  return static_cast<int>(*value);
}

Result<double> Arguments::number(std::string_view name) const {
  return parse_option(*this, name, parse_number);
}

Result<Money> Arguments::money(std::string_view name) const {
  return parse_option(*this, name, parse_money);
}

Result<Duration> Arguments::duration(std::string_view name) const {
  return parse_option(*this, name, parse_duration);
}

}  // namespace berth::cli
