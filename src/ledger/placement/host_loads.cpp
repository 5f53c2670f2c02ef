#include "ledger/placement/host_loads.h"

#include <algorithm>

#include "ledger/products/dates.h"

namespace berth::ledger {
namespace {

constexpr int kMostHours = 48;  // in a sample, so that its sums fit their type

// Rows are whole groups of this many, which lets the compiler add a group at a time.
constexpr std::size_t kGroup = 16;

std::size_t in_groups(std::size_t size) {
  return (size + kGroup - 1) / kGroup * kGroup;
}

void add_group(const std::uint16_t* __restrict loads, std::uint16_t* __restrict peak,
               std::uint16_t* __restrict held, std::uint16_t* __restrict sum) {
  for (std::size_t index = 0; index < kGroup; ++index) {
    const std::uint16_t load = loads[index];
    const std::uint16_t highest = peak[index];
    peak[index] = load > highest ? load : highest;
    held[index] += load != 0 ? 1 : 0;
    sum[index] += load;
  }
}

}  // namespace

int HostLoads::add_column(Column column) {
  if (free_columns_.empty()) {
    columns_.push_back(column);
    return static_cast<int>(columns_.size()) - 1;
  }
  const int index = free_columns_.back();
  free_columns_.pop_back();
  columns_[index] = column;
  return index;
}

void HostLoads::drop_column(int column) {
  columns_[column] = {};
  free_columns_.push_back(column);
}

std::map<Time, HostLoads::Step>::iterator HostLoads::step_at(Time hour) {
  const auto [step, fresh] = rows_.try_emplace(hour);
  if (fresh && step != rows_.begin()) step->second.loads = std::prev(step)->second.loads;
  return step;
}

void HostLoads::add(int column, Span span, int gpus) {
  span = {round_up(span.start, kHour), round_up(span.end, kHour)};
  if (span.empty() || gpus == 0) return;
  const auto first = step_at(span.start);
  const auto last = step_at(span.end);
  for (auto step = first; step != last; ++step) {
    Row& loads = step->second.loads;
    if (std::ssize(loads) <= column) loads.resize(in_groups(column + 1));
    loads[column] += gpus;
  }
  for (const auto step : {first, last}) {
    step->second.edges += gpus;
    if (step->second.edges == 0) rows_.erase(step);
  }
}

HostLoads::Sample HostLoads::sample(Span span) const {
  const Row zeros(in_groups(columns_.size()));
  Sample sample{{}, zeros, zeros, zeros};
  static const Row kNothing;
  // Of a span with no end, the next few months say the most.
  const Duration length = std::min<Duration>(span.length(), 120 * kDay);
  const Duration stride = (length / kHour / kMostHours + 1) * kHour;
  for (Time hour = round_up(span.start, kHour); hour < span.start + length; hour += stride) {
    const auto next = rows_.upper_bound(hour);
    const Row& loads = next == rows_.begin() ? kNothing : std::prev(next)->second.loads;
    sample.hours.emplace_back(hour, &loads);
    for (std::size_t at = 0; at < loads.size(); at += kGroup)
      add_group(&loads[at], &sample.peak[at], &sample.held[at], &sample.sum[at]);
  }
  return sample;
}

}  // namespace berth::ledger
