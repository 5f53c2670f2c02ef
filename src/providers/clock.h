#pragma once

#include <chrono>
#include <stop_token>

#include "base/core/time.h"

namespace berth::providers {

// This machine's time, so that a test can supply its own. A provider's time is in its Viewpoint.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual Time now() const = 0;

  // Since some fixed moment. It never jumps, so it is the one to measure waits by.
  virtual std::chrono::milliseconds elapsed() const = 0;

  // False if a stop was requested, which ends the sleep early.
  virtual bool sleep(std::chrono::milliseconds length, const std::stop_token& stop) = 0;
};

Clock& system_clock();

}  // namespace berth::providers
