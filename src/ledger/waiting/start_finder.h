#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "ledger/placement/pool_scan.h"
#include "ledger/products/block/block_clock.h"
#include "ledger/products/block/choices.h"

namespace berth::ledger {

// Finds starts with room, for one pass over the wait list. Room only dwindles during a pass, so what it has
// ruled out for one request it rules out for the rest, and thousands that ask alike cost little more than
// one.
class StartFinder {
 public:
  explicit StartFinder(const State& state) : state_(state), clock_(state) {}

  // The first boundary among the starts from which the block would fit.
  std::optional<Time> first(const Choice& choice, Duration length, Span starts);

  // For each sale that is tried, since even one that is undone may rearrange the table of hosts.
  void note_sale(const Choice& choice);

 private:
  struct Known {
    PoolScan scan;
    std::map<Duration, std::map<Time, Time>> ruled_out;  // by length: stretches of starts, which do not touch
  };

  const State& state_;
  BlockClock clock_;
  std::map<std::tuple<const Pool*, int, ClusterName>, Known> known_;  // by choice
  int steps_ = 0;
};

}  // namespace berth::ledger
