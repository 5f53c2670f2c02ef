#include "fleet/names.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/core/text.h"
#include "fleet/address.h"
#include "fleet/bounds.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kLongestNumber = 18;
constexpr std::size_t kLongestFold = 80;
constexpr auto kNone = std::string_view::npos;

bool is_lower_or_digit(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
}

bool is_alphanumeric(char letter) {
  return is_lower_or_digit(letter) || (letter >= 'A' && letter <= 'Z');
}

std::optional<std::int64_t> parse_number(std::string_view digits) {
  if (digits.size() > kLongestNumber || digits.find_first_not_of(kDigits) != kNone) return std::nullopt;
  return parse_integer(digits);
}

std::string padded(std::int64_t number, std::size_t width) {
  return fmt::format("{:0{}}", number, width);
}

tl::unexpected<Error> too_many_nodes() {
  return fail("it takes the fleet past the limit of {} nodes", kMostNodes);
}

// The numbers that "01-03,07" stands for. A range is as wide as its first number.
Result<std::vector<std::string>> expand_numbers(std::string_view list, std::size_t room) {
  if (std::cmp_greater_equal(std::ranges::count(list, ','), room)) return too_many_nodes();
  std::vector<std::string> numbers;
  for (const std::string_view range : split(list, ',')) {
    const std::size_t dash = range.find('-');
    const std::string_view from = trim(range.substr(0, dash));
    const std::string_view to = dash == kNone ? from : trim(range.substr(dash + 1));
    const auto first = parse_number(from);
    const auto last = parse_number(to);
    if (!first || !last) return fail("{} is not a range; write it as [01-16] or [1-4,7]", quote(range));
    if (*last < *first) return fail("{} runs backwards; write {}-{}", quote(range), to, from);
    if (padded(*last, from.size()) != to) return fail("pad both ends of {} with zeros alike", quote(range));
    if (static_cast<std::size_t>(*last - *first) >= room - numbers.size()) return too_many_nodes();
    for (std::int64_t number = *first; number <= *last; ++number) {
      numbers.push_back(padded(number, from.size()));
    }
  }
  return numbers;
}

// Takes the pattern up to the next comma outside brackets off `rest`, and expands it.
Result<std::vector<std::string>> expand_first(std::string_view& rest, std::size_t room) {
  if (room == 0) return too_many_nodes();
  std::vector<std::string> names{""};
  while (!rest.empty() && rest.front() != ',') {
    std::vector<std::string> endings;
    if (rest.front() == '[') {
      const std::size_t close = rest.find(']');
      if (close == kNone) return fail("a '[' has no ']'");
      endings = BERTH_TRY(expand_numbers(rest.substr(1, close - 1), room / names.size()));
      rest.remove_prefix(close + 1);
    } else {
      endings.emplace_back(rest.substr(0, rest.find_first_of("[,")));
      rest.remove_prefix(endings.front().size());
    }
    if (names.back().size() + endings.back().size() > kLongestNodeName) {
      return fail("a node's name may have at most {} characters", kLongestNodeName);
    }
    std::vector<std::string> longer;
    longer.reserve(names.size() * endings.size());
    for (const auto& name : names) {
      for (const auto& ending : endings) longer.push_back(name + ending);
    }
    names = std::move(longer);
  }
  return names;
}

Result<std::vector<std::string>> expand_all(std::string_view pattern, std::size_t room,
                                            Result<> (*check)(std::string_view)) {
  std::vector<std::string> names;
  for (std::string_view rest = pattern;; rest.remove_prefix(1)) {
    const auto some = expand_first(rest, room - names.size());
    if (!some) return fail("in {}, {}", quote(pattern), some.error().message);
    for (const auto& name : *some) {
      BERTH_TRY(check(names.emplace_back(trim(name))));
    }
    if (rest.empty()) return names;
  }
}

// A name around its last run of digits, which is empty if there is none that a range can hold.
struct Numbered {
  std::string_view prefix;
  std::string_view digits;
  std::string_view suffix;
  std::int64_t number = 0;
};

Numbered around_number(std::string_view name) {
  const std::size_t last = name.find_last_of(kDigits);
  if (last == kNone) return {.prefix = name};
  const std::size_t first = name.find_last_not_of(kDigits, last) + 1;
  const std::string_view digits = name.substr(first, last + 1 - first);
  const auto number = parse_number(digits);
  if (!number) return {.prefix = name};
  return {name.substr(0, first), digits, name.substr(last + 1), *number};
}

std::vector<std::string> fold(const std::vector<std::string>& names, bool with_suffixes) {
  std::vector<std::string> patterns;
  for (std::size_t at = 0; at < names.size();) {
    const std::size_t begin = at;
    const Numbered family = around_number(names[at]);
    const auto is_kin = [&](std::size_t index) {
      if (index >= names.size() || family.digits.empty()) return false;
      if (!with_suffixes && !family.suffix.empty()) return false;
      const Numbered other = around_number(names[index]);
      return !other.digits.empty() && other.prefix == family.prefix && other.suffix == family.suffix;
    };
    std::string ranges;
    while (ranges.size() < kLongestFold && is_kin(at)) {
      const Numbered first = around_number(names[at]);
      Numbered last = first;
      while (is_kin(++at) &&
             around_number(names[at]).digits == padded(last.number + 1, first.digits.size())) {
        last = around_number(names[at]);
      }
      ranges += fmt::format("{}{}", ranges.empty() ? "" : ",", first.digits);
      if (last.number != first.number) ranges += fmt::format("-{}", last.digits);
    }
    at = std::max(at, begin + 1);
    patterns.push_back(at == begin + 1 ? names[begin]
                                       : fmt::format("{}[{}]{}", family.prefix, ranges, family.suffix));
  }
  return patterns;
}

}  // namespace

Result<> check_name(std::string_view name, std::size_t longest) {
  const auto is_safe = [](char c) { return is_alphanumeric(c) || c == '.' || c == '_' || c == '-'; };
  if (name.size() > longest) return fail("{} is longer than {} characters", quote(name), longest);
  if (name.empty() || !std::ranges::all_of(name, is_safe) || !is_alphanumeric(name.front()) ||
      !is_alphanumeric(name.back())) {
    return fail("{} is not a valid name; use letters and digits, with '.', '_' or '-' between them",
                quote(name));
  }
  return {};
}

Result<> check_place_name(std::string_view name) {
  const auto is_safe = [](char c) { return is_lower_or_digit(c) || c == '-'; };
  if (check_name(name) && std::ranges::all_of(name, is_safe)) return {};
  return fail("{} is not a valid name; use up to {} lower-case letters, digits and '-', as in us-east-1",
              quote(name), kLongestName);
}

std::string slug(std::string_view text) {
  std::string result;
  for (const char letter : to_lower(text)) {
    if (is_lower_or_digit(letter)) {
      result += letter;
    } else if (!result.empty() && result.back() != '-') {
      result += '-';
    }
  }
  if (result.ends_with('-')) result.pop_back();
  return result;
}

Result<std::vector<std::string>> expand_nodes(std::string_view pattern, std::size_t room) {
  return expand_all(pattern, room, [](std::string_view name) { return check_name(name, kLongestNodeName); });
}

Result<std::vector<std::string>> expand_addresses(std::string_view pattern, std::size_t room) {
  return expand_all(pattern, room, check_address);
}

std::vector<std::string> fold_nodes(const std::vector<std::string>& names) {
  return fold(names, true);
}

Result<std::vector<std::string>> expand_hostlist(std::string_view list, std::size_t room) {
  if (list.empty()) return std::vector<std::string>{};
  return expand_all(list, room, [](std::string_view name) -> Result<> {
    const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != ']'; };
    if (name.empty() || !std::ranges::all_of(name, is_plain)) return fail("{} is not a host", quote(name));
    return {};
  });
}

std::string fold_hostlist(std::vector<std::string> names) {
  std::ranges::sort(names, in_natural_order);
  // Slurm 22.05 takes no text after a range, as in "n[1-2]x".
  return join(fold(names, false), ",");
}

bool in_natural_order(std::string_view left, std::string_view right) {
  const Numbered a = around_number(left);
  const Numbered b = around_number(right);
  return std::tie(a.prefix, a.suffix, a.number, left) < std::tie(b.prefix, b.suffix, b.number, right);
}

}  // namespace berth::fleet
