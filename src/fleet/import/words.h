#pragma once

#include <string>
#include <string_view>

// Matching what people type. A `list` is lower-case words with spaces between them.
namespace berth::fleet {

bool is_listed(std::string_view word, std::string_view list);

// Whether `text` has one of them as a word, in any letter case. "time-sliced" stands for two in a row, and
// "retir*" for any word that begins so.
bool has_word(std::string_view text, std::string_view list);

// Whether it is one or more digits and nothing else.
bool is_digits(std::string_view text);

// Blank, or one of the ways in which people write that there is no value.
bool is_nothing(std::string_view cell);

// Whether it says that a machine is going or gone.
bool mentions_retirement(std::string_view text);

std::string replaced(std::string_view text, std::string_view from, std::string_view to);

}  // namespace berth::fleet
