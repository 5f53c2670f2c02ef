#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ledger/engine/state.h"

namespace berth::ledger {

// A bar on the operator's calendar.
struct IslandHold {
  std::string id;
  std::string_view kind;
  std::string account;
  Span span;
  Placement share;
};

// What holds the island's nodes, now or later.
std::vector<IslandHold> holds_on(const IslandState& island, Time now);

int held_for_maintenance(const IslandState& island, Time now);

}  // namespace berth::ledger
