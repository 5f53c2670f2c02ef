#include "client/search_budget.h"

#include <algorithm>

namespace berth::client {

using Seconds = std::chrono::duration<double>;

SearchBudget::SearchBudget(double burst, double per_second, Instant now)
    : burst_(burst), per_second_(per_second), tokens_(burst), updated_(now) {}

std::optional<Instant> SearchBudget::take(SearchPriority priority, Instant now) {
  refill(now);
  const double lacking = floor(priority) + 1 - tokens_;
  if (lacking > 0) return now + std::chrono::ceil<std::chrono::milliseconds>(Seconds(lacking / per_second_));
  tokens_ -= 1;
  return std::nullopt;
}

void SearchBudget::note_throttled(SearchPriority priority, Instant now) {
  refill(now);
  tokens_ = std::min(tokens_, floor(priority));
}

void SearchBudget::refill(Instant now) {
  tokens_ = std::min(burst_, tokens_ + Seconds(now - updated_).count() * per_second_);
  updated_ = now;
}

double SearchBudget::floor(SearchPriority priority) const {
  return priority == SearchPriority::recheck ? 0 : std::min(kKeptBack, burst_ - 1);
}

}  // namespace berth::client
