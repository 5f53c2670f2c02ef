// The input is a filter's pattern on one line, and then a text.

#include <vector>

#include "fuzz/fuzz.h"
#include "net/aws/wildcard.h"

namespace berth {
namespace {

// The textbook method, for ASCII. reached[i]: the pattern so far can match the first i characters.
bool matches_slowly(std::string_view pattern, std::string_view text) {
  std::vector<char> reached(text.size() + 1);
  reached[0] = 1;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool escaped = pattern[at] == '\\' && at + 1 < pattern.size();
    const char symbol = pattern[escaped ? ++at : at];
    const bool star = !escaped && symbol == '*';
    const bool wild = star || (!escaped && symbol == '?');
    std::vector<char> next = wild ? reached : std::vector<char>(reached.size());
    for (std::size_t i = 0; i < text.size(); ++i) {
      if ((star ? next[i] : reached[i]) != 0 && (wild || text[i] == symbol)) next[i + 1] = 1;
    }
    reached = next;
  }
  return reached.back() != 0;
}

}  // namespace

void fuzz(std::string_view input) {
  const bool is_small_ascii =
      input.size() < 200 && std::ranges::all_of(input, [](unsigned char c) { return c < 0x80; });
  const std::string_view pattern = take_line(input);
  const auto wildcard = aws::Wildcard::compile(pattern);
  if (!wildcard) return check_message(wildcard.error().message);
  const bool matched = wildcard->matches(input);
  invariant(!is_small_ascii || matched == matches_slowly(pattern, input), "the two methods agree");

  if (const auto literal = aws::Wildcard::compile(aws::Wildcard::escape(pattern));
      literal && is_utf8(pattern)) {
    invariant(literal->matches(pattern), "an escaped text matches itself");
    invariant(literal->matches(input) == (input == pattern), "an escaped text matches nothing else");
  }
}

}  // namespace berth
