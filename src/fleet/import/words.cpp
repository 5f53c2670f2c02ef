#include "fleet/import/words.h"

#include <algorithm>

#include "base/core/text.h"
#include "fleet/names.h"

namespace berth::fleet {

bool is_listed(std::string_view word, std::string_view list) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return false;
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool has_word(std::string_view text, std::string_view list) {
  const std::string words = '-' + slug(text) + '-';
  return std::ranges::any_of(split(list, ' '), [&](std::string_view word) {
    const bool is_stem = word.ends_with('*');
    if (is_stem) word.remove_suffix(1);
    for (std::size_t at = words.find(word); at != std::string::npos; at = words.find(word, at + 1)) {
      if (words[at - 1] == '-' && (is_stem || words[at + word.size()] == '-')) return true;
    }
    return false;
  });
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_nothing(std::string_view cell) {
  constexpr std::string_view kNothing = "- -- – — n/a #n/a none <none> null (null) nan";
  return cell.empty() || (cell.size() < kNothing.size() && is_listed(to_lower(cell), kNothing));
}

bool mentions_retirement(std::string_view text) {
  return has_word(text, "decom* retir* disposed scrapped");
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace berth::fleet
