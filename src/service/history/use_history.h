#pragma once

// How busy each pool's GPUs were measured to be, day by day.

#include <string>
#include <vector>

#include "ledger/idle/measured_use.h"
#include "service/writer/work.h"

namespace berth::service {

// One pool of whole nodes on one day, in UTC. It counts only GPUs that something ran on, interruptible work
// included, and only while they were measured: the rest is unknown, not idle.
struct PoolUse {
  std::string zone;
  std::string instance_type;
  Time day{};  // its start
  ledger::MeasuredSeconds gpu_seconds;
};

// Adds to the day that `time` falls in. Stores nothing if that day cannot be read.
void note_pool_use(Work& work, Time time, ledger::MeasuredUse use);

// In the calendar month that `time` falls in, by day.
std::vector<PoolUse> pool_use(Work& work, Time time);

}  // namespace berth::service
