#pragma once

// What the wait list asks of each kind of node, and so what to buy next.

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ledger/engine/state.h"

namespace berth::ledger {

// The nodes of one type in one zone.
struct WantedNodes {
  std::string zone;
  std::string instance_type;
  std::string accelerator;
  int gpus = 0;  // of each
};

// One request, under its first choice and at its earliest start. It outlives the state.
struct Want {
  WantedNodes nodes;
  int gpus = 0;
  int whole_nodes = 0;  // 0 for a size
  Span span;
  Duration waited{};
  bool flexible = false;  // other nodes would do
  bool passed_over = false;
};

Want want_of(const State& state, const WaitingRequest& request);

struct Demand {
  WantedNodes nodes;
  int requests = 0;
  std::int64_t gpu_seconds = 0;
  std::int64_t flexible_gpu_seconds = 0;
  int peak_gpus = 0;
  int peak_nodes = 0;
  Duration longest_wait{};
  int passed_over = 0;  // more nodes would not help these, so they are in no other figure
};

class DemandSurvey {
 public:
  void add(const Want& want);

  // The most GPU-hours first.
  std::vector<Demand> finish() const;

 private:
  struct Tally {
    Demand demand;
    Calendar gpus;
    Calendar whole_nodes;  // for nodes that have no GPUs to count by
  };

  std::map<std::pair<std::string, std::string>, Tally> tallies_;
};

}  // namespace berth::ledger
