#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// The whole text as a decimal integer. No spaces, plus sign or overflow.
std::optional<std::int64_t> parse_integer(std::string_view text);

// The same for a finite number, such as 2.5 or 1e-3.
std::optional<double> parse_real(std::string_view text);

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string to_hex(std::string_view bytes);

// Whether the bytes are well-formed UTF-8: no overlong forms, surrogates or cut characters.
bool is_utf8(std::string_view text);

// Someone's input, made fit for a message: in quotes, shortened, with control characters and broken
// UTF-8 escaped.
std::string quote(std::string_view text);

// "1 node", "2 nodes".
std::string count_of(std::int64_t count, std::string_view noun);

// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_match(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace berth
