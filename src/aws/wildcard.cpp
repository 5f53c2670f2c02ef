#include "aws/wildcard.h"

#include <algorithm>
#include <map>

#include "core/text.h"

namespace berth::aws {
namespace {

// Takes one UTF-8 character off the front, as its bytes packed into a number.
char32_t take_character(std::string_view& text) {
  char32_t packed = static_cast<unsigned char>(text.front());
  std::size_t length = 1;
  for (; length < std::min<std::size_t>(4, text.size()); ++length) {
    const auto byte = static_cast<unsigned char>(text[length]);
    if ((byte & 0xC0U) != 0x80) break;
    packed = packed << 8U | byte;
  }
  text.remove_prefix(length);
  return packed;
}

}  // namespace

ApiResult<Wildcard> Wildcard::compile(std::string_view pattern) {
  Wildcard wildcard;
  std::map<char32_t, States> literals;
  std::string_view rest = pattern;
  for (std::size_t characters = 0; !rest.empty(); ++characters) {
    if (characters == kMaxCharacters) {
      return tl::unexpected(ApiError{
          "InvalidParameterValue",
          fmt::format("The filter value {} exceeds {} characters.", quote(pattern), kMaxCharacters)});
    }
    const bool escaped = rest.front() == '\\' && rest.size() > 1;
    if (escaped) rest.remove_prefix(1);
    const std::string_view before = rest;
    const char32_t character = take_character(rest);
    if (!escaped && (character == '*' || character == '?')) {
      wildcard.stars_[wildcard.length_] = character == '*';
      wildcard.wildcards_.set(wildcard.length_++);
    } else if (wildcard.length_ == 0) {
      wildcard.prefix_ += before.substr(0, before.size() - rest.size());
    } else {
      literals[character].set(wildcard.length_++);
    }
  }
  wildcard.literals_.assign(literals.begin(), literals.end());
  return wildcard;
}

std::string Wildcard::escape(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    if (letter == '*' || letter == '?' || letter == '\\') pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

// Adds the states reached by letting wildcards match nothing, crossing twice as many each round.
Wildcard::States Wildcard::skip_optional(States states) const {
  States runs = wildcards_;
  for (std::size_t length = 1; runs.any(); length *= 2) {
    states |= (states & runs) << length;
    runs &= runs >> length;
  }
  return states;
}

// Follows every way of matching at once, so there is no backtracking to blow up.
bool Wildcard::matches(std::string_view text) const {
  if (length_ == 0) return text == prefix_;
  if (!text.starts_with(prefix_)) return false;
  if (length_ == 1 && stars_[0]) return true;
  text.remove_prefix(prefix_.size());
  States states = skip_optional(States(1));
  while (!text.empty() && states.any()) {
    const char32_t character = take_character(text);
    const auto literal =
        std::ranges::lower_bound(literals_, character, {}, &std::pair<char32_t, States>::first);
    States accepting = wildcards_;
    if (literal != literals_.end() && literal->first == character) accepting |= literal->second;
    states = skip_optional((states & accepting) << 1 | (states & stars_));
  }
  return states[length_];
}

}  // namespace berth::aws
