#pragma once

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

  SearchBudget(double burst, double per_second, Instant now);

  // Spends a token and gives nothing, or spends none and gives the time at which to ask again. Waiting
  // books no token, so that a recheck never queues behind ordinary searches.
  std::optional<Instant> take(SearchPriority priority, Instant now);

  // AWS throttled a search: others in the account share its bucket, and have emptied it.
  void note_throttled(SearchPriority priority, Instant now);

 private:
  void refill(Instant now);
  double floor(SearchPriority priority) const;

  double burst_;
  double per_second_;
  double tokens_;
  Instant updated_;
};

}  // namespace berth::client
