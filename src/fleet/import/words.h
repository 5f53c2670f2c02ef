#pragma once

#include <string>
#include <string_view>
#include <vector>

// Matching what people type. A `list` is lower-case words with spaces between them.
namespace berth::fleet {

bool is_listed(std::string_view word, std::string_view list);

// A text's words, to be asked about several times.
class Words {
 public:
  explicit Words(std::string_view text);

  // Whether one of them is there, in any letter case. "time-sliced" stands for two in a row, and "retir*" for
  // any word that begins so.
  bool has(std::string_view list) const;

  // In lower case. They last as long as this does.
  std::vector<std::string_view> each() const;

 private:
  std::string dashed_;  // with a dash before and after each word
};

inline bool has_word(std::string_view text, std::string_view list) {
  return Words(text).has(list);
}

// Whether it is one or more digits and nothing else.
bool is_digits(std::string_view text);

// Blank, or one of the ways in which people write that there is no value.
bool is_nothing(std::string_view cell);

// Whether it says that a machine is going or gone.
bool mentions_retirement(const Words& words);

std::string replaced(std::string_view text, std::string_view from, std::string_view to);

// Takes the first line off `text`.
std::string_view take_line(std::string_view& text);

// Without the codes that colour a terminal's text, which are saved along with it.
std::string without_colours(std::string_view text);

}  // namespace berth::fleet
