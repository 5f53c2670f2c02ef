#include "client/type_pattern.h"

#include <regex.h>
#include <memory>

#include "base/core/text.h"

namespace berth::client {
namespace {

constexpr std::size_t kMaxPatternBytes = 200;

std::string simple_glob(std::string_view pattern) {
  std::string glob;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (!pattern.substr(i).starts_with(".*")) glob += pattern[i];
  }
  return glob;
}

std::string regex_of_glob(std::string_view glob) {
  std::string regex;
  for (const char c : glob) {
    if (c == '*' || c == '?') {
      regex += c == '*' ? ".*" : ".";
    } else {
      regex += c == '.' ? "\\." : std::string(1, c);
    }
  }
  return regex;
}

std::string escape_as_posix(char letter, bool in_brackets) {
  std::string_view members;
  if (letter == 'd') members = "0-9";
  if (letter == 'w') members = "[:alnum:]_";
  if (letter == 's') members = "[:space:]";
  if (in_brackets) return members.empty() ? std::string(1, letter) : std::string(members);
  return members.empty() ? std::string{'\\', letter} : fmt::format("[{}]", members);
}

std::string posix_regex(std::string_view pattern) {
  std::string regex;
  bool in_brackets = false;
  bool repeatable = false;  // whether a * here repeats what came before
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    const char next = i + 1 < pattern.size() ? pattern[i + 1] : '\0';
    const bool any = !in_brackets && c == '.' && (next == '*' || next == '+');
    if (c == '\\' && next != '\0') {
      regex += escape_as_posix(pattern[++i], in_brackets);
    } else if (!in_brackets && pattern.substr(i).starts_with("(?:")) {
      regex += '(';
      i += 2;
    } else if (!in_brackets && c == '.' && !any) {
      regex += "\\.";
    } else if (!in_brackets && c == '*' && !repeatable) {
      regex += ".*";
    } else {
      regex += c;
      in_brackets = c == '[' || (in_brackets && c != ']');
    }
    repeatable = any;
  }
  return regex;
}

// What every match of a regular expression starts with.
std::string literal_prefix(std::string_view pattern) {
  if (pattern.find('|') != std::string_view::npos) return "";
  if (pattern.starts_with('^')) pattern.remove_prefix(1);
  const std::size_t end = std::min(pattern.size(), pattern.find_first_of("[]()+{}^$\\.*?"));
  const bool last_is_optional =
      end > 0 && end < pattern.size() && (pattern[end] == '?' || pattern[end] == '{');
  return std::string(pattern.substr(0, end - (last_is_optional ? 1 : 0)));
}

}  // namespace

Result<TypePattern> TypePattern::compile(std::string_view pattern) {
  if (pattern.empty() || pattern.size() > kMaxPatternBytes) {
    return fail("a pattern needs 1 to {} characters", kMaxPatternBytes);
  }
  const bool is_regex = pattern.find_first_of("[]()+|{}^$\\") != std::string_view::npos;
  const std::string source =
      "^(" + (is_regex ? posix_regex(pattern) : regex_of_glob(simple_glob(pattern))) + ")$";
  auto storage = std::make_unique<regex_t>();
  if (regcomp(storage.get(), source.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    return fail("{} is not a valid regular expression", quote(pattern));
  }
  const std::shared_ptr<regex_t> regex(storage.release(), [](regex_t* compiled) {
    const std::unique_ptr<regex_t> owner(compiled);
    regfree(compiled);
  });

  TypePattern result;
  result.filter_ = is_regex ? literal_prefix(pattern) + "*" : simple_glob(pattern);
  result.matches_ = [regex](std::string_view name) {
    return regexec(regex.get(), std::string(name).c_str(), 0, nullptr, 0) == 0;
  };
  return result;
}

}  // namespace berth::client
