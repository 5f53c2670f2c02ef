#include "fleet/fault.h"

#include <algorithm>

#include "base/core/text.h"

namespace berth::fleet {

Error in_file(std::string_view file_name, const Fault& fault) {
  if (fault.line == 0) return {fmt::format("{}: {}", file_name, fault.message)};
  return {fmt::format("{}:{}: {}", file_name, fault.line, fault.message)};
}

std::string some_of(const std::vector<std::string>& items) {
  constexpr std::ptrdiff_t kMostListed = 30;
  if (std::ssize(items) <= kMostListed) return join(items, ", ");
  return fmt::format("{} and {} more", join({items.begin(), items.begin() + kMostListed}, ", "),
                     std::ssize(items) - kMostListed);
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  const auto match = word.empty() ? std::nullopt : closest_match(word, choices);
  if (match) return fmt::format("did you mean {}?", quote(*match));
  std::vector<std::string> quoted(choices.size());
  std::ranges::transform(choices, quoted.begin(), quote);
  return choices.empty() ? "there is none to choose from" : "use one of " + some_of(quoted);
}

}  // namespace berth::fleet
