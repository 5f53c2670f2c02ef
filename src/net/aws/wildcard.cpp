#include "net/aws/wildcard.h"

#include <algorithm>
#include <map>

#include "base/core/text.h"
#include "base/core/unicode.h"

namespace berth::aws {
namespace {

constexpr std::size_t kWordBits = 64;

constexpr std::uint64_t bit_of(std::size_t state) {
  return std::uint64_t{1} << state % kWordBits;
}

}  // namespace

ApiResult<Wildcard> Wildcard::compile(std::string_view pattern) {
  Wildcard wildcard;
  std::map<char32_t, States> literals;
  std::string_view rest = pattern;
  std::string run;
  for (std::size_t characters = 0; !rest.empty(); ++characters) {
    if (characters == kMaxCharacters) {
      return tl::unexpected(ApiError{
          "InvalidParameterValue",
          fmt::format("The filter value {} exceeds {} characters.", quote(pattern), kMaxCharacters)});
    }
    const bool escaped = rest.front() == '\\' && rest.size() > 1;
    if (escaped) rest.remove_prefix(1);
    const std::string_view before = rest;
    const char32_t character = take_character(rest).code;
    const std::string_view bytes = before.substr(0, before.size() - rest.size());
    const std::size_t word = wildcard.length_ / kWordBits;
    if (!escaped && (character == '*' || character == '?')) {
      if (character == '*') wildcard.stars_[word] |= bit_of(wildcard.length_);
      wildcard.wildcards_[word] |= bit_of(wildcard.length_++);
      run.clear();
    } else if (wildcard.length_ == 0) {
      wildcard.prefix_ += bytes;
    } else {
      literals[character][word] |= bit_of(wildcard.length_++);
      run += bytes;
      if (run.size() > wildcard.longest_run_.size()) wildcard.longest_run_ = run;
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

// Adds the states reached by letting wildcards match nothing. Adding a state's bit to a run of wildcards
// carries it through the rest of the run and one beyond, and those are the bits that change.
void Wildcard::skip_optional(States& states) const {
  std::uint64_t carry = 0;
  for (std::size_t word = 0; word <= length_ / kWordBits; ++word) {
    states[word] |= carry;
    const std::uint64_t sum = (states[word] & wildcards_[word]) + wildcards_[word];
    carry = sum < wildcards_[word] ? 1 : 0;
    states[word] |= sum ^ wildcards_[word];
  }
}

// Follows every way of matching at once, so there is no backtracking to blow up.
bool Wildcard::matches(std::string_view text) const {
  if (length_ == 0) return text == prefix_;
  if (!text.starts_with(prefix_)) return false;
  if (length_ == 1 && stars_[0] != 0) return true;
  text.remove_prefix(prefix_.size());
  if (text.find(longest_run_) == std::string_view::npos) return false;
  static constexpr States kNone{};
  States states{1};
  skip_optional(states);
  while (!text.empty()) {
    const char32_t character = take_character(text).code;
    const auto literal =
        std::ranges::lower_bound(literals_, character, {}, &std::pair<char32_t, States>::first);
    const States& equal = literal != literals_.end() && literal->first == character ? literal->second : kNone;
    std::uint64_t carry = 0;
    std::uint64_t any = 0;
    for (std::size_t word = 0; word <= length_ / kWordBits; ++word) {
      const std::uint64_t accepted = states[word] & (wildcards_[word] | equal[word]);
      states[word] = accepted << 1U | carry | (states[word] & stars_[word]);
      carry = accepted >> (kWordBits - 1);
      any |= states[word];
    }
    if (any == 0) return false;
    skip_optional(states);
  }
  return (states[length_ / kWordBits] & bit_of(length_)) != 0;
}

}  // namespace berth::aws
