#include "ledger/reports/daily_seconds.h"

#include <cstdint>

namespace berth::ledger {

void DailySeconds::add(Span span, double amount) {
  span = span.intersect(days_);
  if (span.empty()) return;
  add_from(span.start, amount);
  add_from(span.end, -amount);
}

void DailySeconds::add_seconds(Time day, double seconds) {
  if (days_.contains(day)) rest_.at((day - days_.start) / kDay) += seconds;
}

std::vector<double> DailySeconds::by_day() const {
  std::vector<double> seconds;
  double level = 0;
  for (std::size_t day = 0; day + 1 < steps_.size(); level += steps_[day++]) {
    seconds.push_back(level * static_cast<double>(kDay.count()) + rest_[day]);
  }
  return seconds;
}

void DailySeconds::add_from(Time time, double amount) {
  const std::int64_t day = (time - days_.start) / kDay;
  steps_.at(day) += amount;
  rest_.at(day) += amount * static_cast<double>((days_.start + (day + 1) * kDay - time).count());
}

}  // namespace berth::ledger
