#include "cli/shared/shell_word.h"

#include <algorithm>
#include <cctype>
#include <string_view>

namespace berth::cli {

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("+,-./:=@_").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string repeat_connection_options(const Arguments& arguments) {
  std::string words;
  for (const char* option : {"--profile", "--endpoint-url", "--ca-bundle"}) {
    if (!arguments.text(option).empty())
      words += fmt::format(" {} {}", option, shell_word(arguments.text(option)));
  }
  return words;
}

Money limit_for(Money fee) {
  constexpr std::int64_t kCent = 10'000;
  return {(fee.micros + kCent - 1) / kCent * kCent};
}

}  // namespace berth::cli
