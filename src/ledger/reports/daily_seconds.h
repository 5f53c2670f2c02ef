#pragma once

#include <vector>

#include "base/core/time.h"

namespace berth::ledger {

// For each day of a span, the seconds of something times how much of it there was. Whole amounts give exact
// sums.
class DailySeconds {
 public:
  explicit DailySeconds(Span days) : days_(days), steps_(days.length() / kDay + 1), rest_(steps_.size()) {}

  void add(Span span, double amount);
  void add_seconds(Time day, double seconds);  // passes over a day outside the span
  std::vector<double> by_day() const;

 private:
  void add_from(Time time, double amount);

  Span days_;
  std::vector<double> steps_;  // how the amount changed during each day
  std::vector<double> rest_;   // the seconds that those changes gave that same day
};

}  // namespace berth::ledger
