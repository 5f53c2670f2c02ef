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

Words::Words(std::string_view text) : dashed_('-' + slug(text) + '-') {}

bool Words::has(std::string_view list) const {
  const std::string_view words = dashed_;
  while (!list.empty()) {
    std::string_view word = list.substr(0, list.find(' '));
    list.remove_prefix(std::min(word.size() + 1, list.size()));
    const bool is_stem = word.ends_with('*');
    if (is_stem) word.remove_suffix(1);
    for (std::size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
      if (words[at - 1] == '-' && (is_stem || words[at + word.size()] == '-')) return true;
    }
  }
  return false;
}

std::vector<std::string_view> Words::each() const {
  return split(std::string_view(dashed_).substr(1, dashed_.size() - 2), '-');
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_nothing(std::string_view cell) {
  constexpr std::string_view kNothing = "- -- – — n/a #n/a none <none> null (null) nan";
  return cell.empty() || (cell.size() < kNothing.size() && is_listed(to_lower(cell), kNothing));
}

bool mentions_retirement(const Words& words) {
  return words.has("decom* retir* disposed scrapped");
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string without_colours(std::string_view text) {
  std::string plain;
  for (std::size_t at = text.find("\x1B["); at != std::string_view::npos; at = text.find("\x1B[")) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789;", at + 2), text.size());
    // grep follows each 'm' with a 'K'. Any other code stays, to be refused with the cell that holds it.
    const bool is_colour = end < text.size() && (text[end] == 'm' || text[end] == 'K');
    plain.append(text.substr(0, is_colour ? at : end));
    text.remove_prefix(is_colour ? end + 1 : end);
  }
  return plain.append(text);
}

}  // namespace berth::fleet
