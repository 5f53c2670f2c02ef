#include "fleet/fault.h"

#include "core/text.h"

namespace berth::fleet {

Error in_file(std::string_view file_name, const Fault& fault) {
  if (fault.line == 0) return {fmt::format("{}: {}", file_name, fault.message)};
  return {fmt::format("{}:{}: {}", file_name, fault.line, fault.message)};
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  constexpr std::size_t kMostListed = 20;
  if (const auto match = closest_match(word, choices)) return fmt::format("did you mean {}?", quote(*match));
  std::string listed;
  for (std::size_t i = 0; i < choices.size() && i < kMostListed; ++i) {
    listed += (i == 0 ? "" : ", ") + quote(choices[i]);
  }
  return fmt::format("use one of {}{}", listed, choices.size() > kMostListed ? ", ..." : "");
}

}  // namespace berth::fleet
