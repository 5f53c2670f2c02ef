#include "net/aws/wildcard.h"

#include <gtest/gtest.h>
#include <random>

namespace berth::aws {
namespace {

// Row by row: which beginnings of the text the pattern so far can match.
bool matches_by_table(std::string_view pattern, std::string_view text) {
  std::vector<bool> reached(text.size() + 1);
  reached[0] = true;
  for (const char letter : pattern) {
    std::vector<bool> next = letter == '*' || letter == '?' ? reached : std::vector<bool>(reached.size());
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (letter == '*' ? next[at] : reached[at] && (letter == '?' || letter == text[at]))
        next[at + 1] = true;
    }
    reached = next;
  }
  return reached.back();
}

TEST(Wildcard, AgreesWithATableOnPatternsOfManyWords) {
  std::mt19937 random(1);
  int matched = 0;
  constexpr int kRounds = 400;
  for (int round = 0; round < kRounds; ++round) {
    std::string pattern;
    std::string text;
    for (const std::size_t length = 50 + random() % 330; pattern.size() < length;) {
      const char letter = std::string_view("aabb??*")[random() % 7];
      const std::size_t run = random() % 20 == 0 ? random() % 130 : 1;
      pattern.append(run, letter);
      text.append(letter < 'a' ? random() % (run + 1) : run, letter < 'a' ? 'a' : letter);
    }
    if (round % 2 == 0) text.insert(random() % (text.size() + 1), random() % 2 == 0 ? "c" : "bcc");
    const bool expected = matches_by_table(pattern, text);
    ASSERT_EQ(Wildcard::compile(pattern).value().matches(text), expected) << pattern << " " << text;
    matched += expected ? 1 : 0;
  }
  EXPECT_GT(matched, kRounds / 2);
  EXPECT_LT(matched, kRounds * 9 / 10);
}

}  // namespace
}  // namespace berth::aws
