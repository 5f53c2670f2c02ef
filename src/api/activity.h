#pragma once

// How busy the GPUs of a reservation or a machine have been measured to be.

#include "api/common.h"

namespace berth::api {

// An empty slot counts as GPUs that do nothing.
struct Activity {
  Time measured_at;                 // The end of the last interval in which all of it was measured.
  std::optional<int> busy_percent;  // In that interval. Null if that is too long ago to speak for now.
  int average_busy_percent = 0;     // Over all such intervals.
  std::optional<Time> idle_since;   // Null unless it is known to have done no work since then.
  std::optional<Time> reclaim_at;   // Once it has been warned: when it is taken back, unless it works first.
  bool reclaimed = false;           // It ended or was stopped for being idle.
};
BERTH_REPLY(Activity, measured_at, busy_percent, average_busy_percent, idle_since, reclaim_at, reclaimed)

}  // namespace berth::api
