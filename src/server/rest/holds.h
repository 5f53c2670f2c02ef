#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ledger/engine/state.h"

namespace berth::server::rest {

// A bar on the operator's calendar.
struct Hold {
  std::string id;
  std::string_view kind;
  std::string account;
  Span span;
  ledger::Share share;
};

// What holds the island's nodes, now or later.
std::vector<Hold> holds_on(const ledger::IslandState& island, Time now);

}  // namespace berth::server::rest
