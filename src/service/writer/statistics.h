#pragma once

#include <atomic>
#include <cstdint>

namespace berth::service {

// For /metrics: totals since the process started, and gauges from `followers` on.
struct Statistics {
  using Count = std::atomic<std::uint64_t>;

  Count replays;
  Count overloads;
  Count commits;
  Count commit_microseconds;
  Count failed_commits;
  Count internal_errors;
  Count events;
  Count driver_runs;
  Count driver_failures;
  Count webhook_deliveries;
  Count webhook_failures;
  Count mail_deliveries;
  Count mail_failures;
  Count mail_dropped;
  Count followers;
  Count mail_pending;
  Count clock_ahead_seconds;
  Count clock_behind_seconds;
  Count disk_full;
  Count set_aside;
  Count prometheus_failing;
  Count gpus_measured;
  Count gpus_unmeasured;
  Count waiting_requests;
};

}  // namespace berth::service
