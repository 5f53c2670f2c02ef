#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "berth/requests.h"

namespace berth::client {

using Instant = std::chrono::steady_clock::time_point;

// Our model of AWS's token bucket for block searches in one region. It reads no clock and is not
// thread-safe.
class SearchBudget {
 public:
  static constexpr double kKeptBack = 2;

  SearchBudget(double burst, double per_second, Instant now)
      : burst_(burst), per_second_(per_second), tokens_(burst), updated_(now) {}

  // Spends a token and gives nothing, or spends none and gives the time at which to ask again. Waiting
  // books no token, so that a recheck never queues behind ordinary searches.
  std::optional<Instant> take(SearchPriority priority, Instant now) {
    refill(now);
    const double lacking = floor(priority) + 1 - tokens_;
    if (lacking > 0)
      return now + std::chrono::ceil<std::chrono::milliseconds>(Seconds(lacking / per_second_));
    tokens_ -= 1;
    return std::nullopt;
  }

  // AWS throttled a search: others in the account share its bucket, and have emptied it.
  void note_throttled(SearchPriority priority, Instant now) {
    refill(now);
    tokens_ = std::min(tokens_, floor(priority));
  }

 private:
  using Seconds = std::chrono::duration<double>;

  void refill(Instant now) {
    tokens_ = std::min(burst_, tokens_ + Seconds(now - updated_).count() * per_second_);
    updated_ = now;
  }

  double floor(SearchPriority priority) const {
    return priority == SearchPriority::recheck ? 0 : std::min(kKeptBack, burst_ - 1);
  }

  double burst_;
  double per_second_;
  double tokens_;
  Instant updated_;
};

}  // namespace berth::client
