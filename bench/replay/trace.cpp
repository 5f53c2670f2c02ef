#include "trace.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/core/text.h"
#include "bookings.h"

namespace berth::replay {

Result<std::vector<Row>> read_trace(const std::string& file, const std::vector<std::string>& columns) {
  std::ifstream stream(file);
  std::string heading;
  if (!std::getline(stream, heading)) return fail("cannot read {}", file);
  const std::vector<std::string_view> names = split(trim(heading), ',');
  std::vector<Row> rows;
  for (std::string line; std::getline(stream, line);) {
    const std::vector<std::string_view> cells = split(trim(line), ',');
    Row& row = rows.emplace_back();
    for (const std::string& column : columns) {
      const std::size_t place = std::ranges::find(names, column) - names.begin();
      const auto value = place < cells.size() ? parse_integer(cells[place]) : std::nullopt;
      if (!value) return fail("{}:{}: there is no integer in the column {}", file, rows.size() + 1, column);
      row.push_back(*value);
    }
  }
  if (rows.empty()) return fail("{} has no rows", file);
  return rows;
}

Result<std::vector<TracedJob>> read_jobs(const std::string& file) {
  std::vector<TracedJob> jobs;
  for (const Row& row : BERTH_TRY(read_trace(file, {"submission_time", "duration", "num_gpu"}))) {
    if (row[1] > 0 && row[2] > 0)
      jobs.push_back({static_cast<int>(row[0] / 3600), Duration(row[1]), static_cast<int>(row[2])});
  }
  if (jobs.empty()) return fail("{} has no job that takes time and GPUs", file);
  return jobs;
}

int nodes_needed_on_average(const std::vector<TracedJob>& jobs) {
  double work = 0;
  for (const TracedJob& job : jobs) work += job.gpu_hours();
  const auto [first, last] = std::ranges::minmax(jobs, {}, &TracedJob::hour);
  return std::max(2, static_cast<int>(std::lround(work / std::max(1, last.hour - first.hour) / kNodeGpus)));
}

}  // namespace berth::replay
