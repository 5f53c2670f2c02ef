#pragma once

// Where the fleet's GPU-seconds have gone, day by day. Each is counted once.

#include <cstdint>
#include <vector>

#include "ledger/idle/measured_use.h"
#include "ledger/model/changes.h"
#include "ledger/reports/daily_seconds.h"
#include "ledger/reports/gpu_census.h"

namespace berth::ledger {

struct FleetSeconds {
  std::int64_t worked = 0;
  std::int64_t idle = 0;
  std::int64_t lent = 0;
  std::int64_t leased = 0;
  std::int64_t unsold = 0;
  std::int64_t down = 0;

  std::int64_t turned_away = 0;
  MeasuredSeconds measured;  // its `idle` has been moved from `worked` to `idle`

  void add(const FleetSeconds& other);
};

class FleetHours {
 public:
  // For whole days, of which nothing after `until` is counted.
  FleetHours(Span days, Time until);

  Time until() const { return until_; }

  void add_charge(const Charge& charge);
  void add_gpus(Span span, const GpuCounts& gpus, int sign);

  // These pass over a day that is not one of the report's.
  void add_gpu_seconds(Time day, const GpuCounts& seconds, int sign);
  void add_turned_away(Time day, std::int64_t seconds);
  void add_measured(Time day, const MeasuredSeconds& seconds);

  std::vector<FleetSeconds> days() const;

 private:
  enum Tally : std::uint8_t { kFleet, kDown, kWorked, kIdle, kLent, kLeased, kTallies };

  void add(Tally tally, Span span, std::int64_t gpus);

  Span span_;
  Time until_;
  std::vector<DailySeconds> seconds_;  // by Tally
  std::vector<FleetSeconds> days_;     // what needs no tally
};

// What a request that has just left the wait list asked for, if it expired for want of room; or else 0.
std::int64_t gpu_seconds_turned_away(const WaitingRequest& request);

}  // namespace berth::ledger
