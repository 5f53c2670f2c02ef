#include "fleet/names.h"
#include "fuzz/fuzz.h"

void berth::fuzz(std::string_view input) {
  constexpr std::size_t kRoom = 200;
  const auto names = fleet::expand_nodes(input, kRoom);
  if (!names) return check_message(names.error().message);
  invariant(names->size() <= kRoom, "a pattern stays within its room");
  for (const auto& name : *names) {
    invariant(fleet::check_name(name, fleet::kLongestNodeName).has_value(), "every name is valid");
  }
  if (names->empty()) return;
  const auto again = fleet::expand_nodes(join(fleet::fold_nodes(*names), ","), kRoom);
  invariant(again && *again == *names, "folding loses nothing");
}
