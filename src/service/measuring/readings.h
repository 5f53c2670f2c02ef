#pragma once

// From Prometheus's raw samples to the ledger's readings. Raw samples keep their own times, so no lookback
// can pass an old value off as a new one. A node with anything doubtful about it is left out whole.

#include <string>
#include <vector>

#include "ledger/idle/measured_use.h"
#include "net/http/client.h"
#include "service/measuring/prometheus.h"

namespace berth::service {

// How far Prometheus's clock may be from this one.
inline constexpr Duration kLargestSkew{10};

// It is a copy of all that is needed, since the answer is read away from the writer.
struct UseQuestion {
  struct Nodes {
    std::vector<std::string> names;
    int gpus = 0;  // of each
  };

  PrometheusSettings settings;
  std::vector<Nodes> fleet;
  Span span;
  Time asked_at{};  // The samples must go on until then, and any work in them counts.
};

struct UseAnswer {
  ledger::GpuReadings readings;
  Coverage coverage;
  Time newest_sample{};  // by Prometheus's clock
};

http::Request request_for(const UseQuestion& question);

// Fails if there is no whole answer. One that measures no GPU says why in its coverage.
Result<UseAnswer> read_answer(const UseQuestion& question, const http::Completion& outcome);

}  // namespace berth::service
