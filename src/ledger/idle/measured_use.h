#pragma once

// How busy GPUs really are, as measured outside. Only a report moves idleness on and no timer does, so
// nothing is taken back while reports fail to come.

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ledger/engine/transaction.h"
#include "ledger/model/refusal.h"

namespace berth::ledger {

// A report whose span ended longer ago than this is stale.
inline constexpr Duration kFreshestReport = 10 * kMinute;

// One GPU, measured throughout a report's span.
struct GpuReading {
  int busy_percent = 0;  // on average
  bool worked = false;   // at any moment, however briefly
  std::string pod;       // NAMESPACE/NAME, if the exporter says
};

// By node, and then by the GPU's place on it, from 0. What was not measured throughout is left out.
using GpuReadings = std::map<std::string, std::map<int, GpuReading>>;

// Of the GPUs that something ran on.
struct MeasuredSeconds {
  std::int64_t measured = 0;
  std::int64_t busy = 0;  // weighted by how busy
  std::int64_t idle = 0;  // of GPUs that did no work at all in the span, unless borrowed

  void add(const MeasuredSeconds& more) {
    measured += more.measured;
    busy += more.busy;
    idle += more.idle;
  }
  bool operator==(const MeasuredSeconds&) const = default;
};

// By zone and type of node.
using MeasuredUse = std::map<std::pair<std::string, std::string>, MeasuredSeconds>;

// The ids of the active reservations, and of the running machines outside any, oldest first.
std::vector<std::string> measurable_ids(const State& state);

// Judges those of them that are named, so that a large fleet's report can be given in turns. An id that has
// gone is passed over, and so is one that has been judged for any of the span.
struct ReportUse {
  Span span;
  std::shared_ptr<const GpuReadings> readings;
  std::vector<std::string> ids;
};
Decision<MeasuredUse> decide(Transaction& tx, const ReportUse& command);

// Work has come or gone, which restarts the time for which it has been idle.
void stir(Activity& activity, Time now);

}  // namespace berth::ledger
