#include "fleet/import/typed_names.h"

#include <algorithm>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/words.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

std::string_view last_digits(std::string_view text) {
  return text.substr(text.find_last_not_of("0123456789") + 1);
}

// With square brackets around ranges, '-' inside them, and '~' outside for whatever can only mean "to".
std::string respelled(std::string_view cell) {
  std::string text(cell);
  for (const std::string_view line_break : {"<br>", "<br/>", "<br />"})
    text = replaced(text, line_break, ",");
  for (const std::string_view to : {"–", "—", "…", "...", "..", " to ", " through ", " - "}) {
    text = replaced(text, to, "~");
  }
  for (bool inside = false; char& letter : text) {
    if (letter == '{' || letter == '[') {
      letter = '[';
      inside = true;
    } else if (letter == '}' || letter == ']') {
      letter = ']';
      inside = false;
    } else if (inside && (letter == '~' || letter == ':')) {
      letter = '-';
    } else if (letter == ';' || letter == '\n') {
      letter = ',';
    }
  }
  return text;
}

// Takes what comes before the next comma outside brackets off `rest`.
std::string_view take_item(std::string_view& rest) {
  std::size_t end = 0;
  for (bool inside = false; end < rest.size() && (inside || rest[end] != ','); ++end) {
    if (rest[end] == '[' || rest[end] == ']') inside = rest[end] == '[';
  }
  const std::string_view item = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return trim(item);
}

struct BareRange {
  std::string pattern;
  bool sure = false;
};

// "gpu01" and "04" or "gpu04" as "gpu[01-04]". The end may be short, as in "n1301-04", and a domain may
// follow.
std::optional<BareRange> range_between(std::string_view first, std::string_view last) {
  std::string_view suffix;
  if (const std::size_t end = last.find_first_not_of("0123456789");
      end > 0 && end < last.size() &&
      (last[end] == '.' || (last[end] == '-' && last.find_first_of("0123456789", end) != end + 1))) {
    suffix = last.substr(end);
    last = last.substr(0, end);
  }
  const std::string_view from = last_digits(first);
  const std::string_view prefix = first.substr(0, first.size() - from.size());
  const bool repeats_prefix = !prefix.empty() && last.starts_with(prefix);
  std::string to(repeats_prefix ? last.substr(prefix.size()) : last);
  if (!is_digits(to)) return std::nullopt;
  if (!repeats_prefix && to.size() > 1 && to.size() < from.size()) {
    to.insert(0, from.substr(0, from.size() - to.size()));
  }
  const auto low = parse_integer(from);
  const auto high = parse_integer(to);
  if (!low || !high || *high <= *low || fmt::format("{:0{}}", *high, from.size()) != to) return std::nullopt;
  return BareRange{fmt::format("{}[{}-{}]{}", prefix, from, to, suffix), repeats_prefix};
}

std::optional<BareRange> bare_range(std::string_view item) {
  if (item.starts_with("ip-")) return std::nullopt;  // EC2's ip-10-0-1-5
  if (item.size() > 2 * kLongestNodeName || item.find('[') != std::string_view::npos) return std::nullopt;
  for (std::size_t at = 0; at < item.size(); ++at) {
    if (item[at] != '-' && item[at] != '~') continue;
    if (auto range = range_between(trim(item.substr(0, at)), trim(item.substr(at + 1)))) {
      range->sure = range->sure || item[at] == '~';
      return range;
    }
  }
  return std::nullopt;
}

Result<TypedNames> expand_items(std::string_view rest, bool dashes_are_ranges, std::size_t room) {
  TypedNames typed;
  while (!rest.empty()) {
    std::string item(take_item(rest));
    if (item.empty()) continue;
    // "gpu01,03-04" leaves out the letters after the first.
    if (!typed.names.empty() && item.find_first_not_of("0123456789-~ ") == std::string::npos) {
      const std::string& before = typed.names.back();
      const std::size_t letters = before.size() - last_digits(before).size();
      if (letters > 0 && letters < before.size()) {
        item.insert(0, before.substr(0, letters));
        typed.without_brackets = true;
      }
    }
    if (const auto range = bare_range(item); range && (range->sure || dashes_are_ranges)) {
      item = range->pattern;
      typed.without_brackets = true;
    } else if (range) {
      typed.unsure.push_back(item);
    }
    const auto names = BERTH_TRY(expand_nodes(item, room - typed.names.size()));
    typed.names.insert(typed.names.end(), names.begin(), names.end());
  }
  if (typed.names.empty()) return fail("there is no name among the commas; fill it in");
  return typed;
}

}  // namespace

Result<TypedNames> read_typed_names(std::string_view cell, std::optional<std::size_t> count,
                                    std::size_t room) {
  // Nobody types so much, and expand_nodes() is quick to refuse what is too many.
  constexpr std::size_t kLongestTyped = 65'536;
  if (cell.size() > kLongestTyped) return TypedNames{.names = BERTH_TRY(expand_nodes(cell, room))};
  const std::string text = respelled(cell);
  TypedNames typed = BERTH_TRY(expand_items(text, false, room));
  if (!count) return typed;
  if (typed.names.size() != *count && !typed.unsure.empty())
    typed = BERTH_TRY(expand_items(text, true, room));
  typed.unsure.clear();
  if (typed.names.size() == *count) return typed;
  return fail(
      "{} names {}, but the row counts {}; name them all, as in gpu[01-16], or pass --column count=- if that "
      "is not a count of nodes",
      quote(cell), count_of(std::ssize(typed.names), "node"), *count);
}

}  // namespace berth::fleet
