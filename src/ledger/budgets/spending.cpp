#include "ledger/budgets/spending.h"

namespace berth::ledger {
namespace {

constexpr Duration kFewMinutes = 5 * kMinute;

Time round_down(Time time, Duration step) {
  return time - time.time_since_epoch() % step;
}

std::int64_t second_of(Time time) {
  return time.time_since_epoch().count();
}

// Entries that cancel out go, or the map would outgrow the records.
template <typename Value>
void add_at(std::map<Time, Value>& map, Time time, const Value& value) {
  const auto entry = map.try_emplace(time).first;
  entry->second += value;
  if (entry->second == Value{}) map.erase(entry);
}

}  // namespace

Pace& Pace::operator+=(const Pace& other) {
  gpus += other.gpus;
  per_hour += other.per_hour;
  return *this;
}

Spent operator+(const Spent& one, const Spent& other) {
  return {one.gpu_seconds + other.gpu_seconds, one.money + other.money};
}

Timeline::Sum& Timeline::Sum::operator+=(const Sum& other) {
  pace += other.pace;
  moment += other.moment;
  return *this;
}

void Timeline::add(Span span, const Pace& pace) {
  if (span.empty()) return;
  step(span.start, pace);
  if (span.end != kForever) step(span.end, pace.times(-1));
}

void Timeline::step(Time time, const Pace& pace) {
  add_at(steps_, time, pace);
  const Sum sum{pace, pace.times(second_of(time))};
  add_at(minutes_, round_down(time, kFewMinutes), sum);
  add_at(days_, round_down(time, kDay), sum);
}

Timeline::Sum Timeline::sum_through(Time time) const {
  const Time day = round_down(time, kDay);
  const Time minutes = round_down(time, kFewMinutes);
  Sum sum;
  for (auto it = days_.begin(); it != days_.end() && it->first < day; ++it) sum += it->second;
  for (auto it = minutes_.lower_bound(day); it != minutes_.end() && it->first < minutes; ++it)
    sum += it->second;
  for (auto it = steps_.lower_bound(minutes); it != steps_.end() && it->first <= time; ++it)
    sum += {it->second, it->second.times(second_of(it->first))};
  return sum;
}

Timeline Timeline::from(Time time) const {
  Timeline later;
  later.step(time, sum_through(time).pace);
  for (auto it = steps_.upper_bound(time); it != steps_.end(); ++it) later.step(it->first, it->second);
  return later;
}

// By the time T, a step of size d at the time t has added d * (T - t).
Spent Timeline::total(Span span) const {
  if (span.empty() || steps_.empty()) return {};
  const auto until = [&](Time time) {
    const Sum sum = sum_through(time);
    return sum.pace.times(second_of(time)) += sum.moment.times(-1);
  };
  const Pace area = until(span.end) += until(span.start).times(-1);
  return {area.gpus, area.per_hour.times(1, kHour.count())};
}

}  // namespace berth::ledger
