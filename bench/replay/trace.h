#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"

namespace berth::replay {

using Row = std::vector<std::int64_t>;

// The named columns, which hold integers, of a CSV file with no quoting.
Result<std::vector<Row>> read_trace(const std::string& file, const std::vector<std::string>& columns);

struct TracedJob {
  int hour = 0;  // in which it was submitted
  Duration need{};
  int gpus = 0;

  double gpu_hours() const { return static_cast<double>(need.count() * gpus) / 3600; }
};

// Those that take time and GPUs, from the columns submission_time, duration and num_gpu. There is at least
// one.
Result<std::vector<TracedJob>> read_jobs(const std::string& file);

// From the first submission to the last, and at least two.
int nodes_needed_on_average(const std::vector<TracedJob>& jobs);

}  // namespace berth::replay
