#include "ledger/placement/host_loads.h"

#include <algorithm>
#include <array>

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

std::uint16_t extend_group(const std::uint16_t* __restrict loads, const std::uint16_t* __restrict least,
                           std::uint16_t most, std::uint16_t* __restrict runs) {
  std::uint16_t longest = 0;
  for (std::size_t index = 0; index < kGroup; ++index) {
    const int goes_on =
        static_cast<int>(loads[index] >= least[index]) & static_cast<int>(loads[index] <= most);
    const auto run = static_cast<std::uint16_t>((runs[index] + 1) * goes_on);
    runs[index] = run;
    longest = run > longest ? run : longest;
  }
  return longest;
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

HostLoads::Row HostLoads::blank_row() const {
  return Row(in_groups(columns_.size()));
}

const HostLoads::Row& HostLoads::row_at(Time hour) const {
  static const Row kNothing;
  const auto next = rows_.upper_bound(hour);
  return next == rows_.begin() ? kNothing : std::prev(next)->second.loads;
}

int HostLoads::extend_runs(Time hour, const Row& least, int most, Row& runs) const {
  static constexpr std::array<std::uint16_t, kGroup> kZeros{};
  const Row& loads = row_at(hour);
  std::uint16_t longest = 0;
  for (std::size_t at = 0; at < runs.size(); at += kGroup)
    longest = std::max(
        longest, extend_group(at < loads.size() ? &loads[at] : kZeros.data(), &least[at], most, &runs[at]));
  return longest;
}

HostLoads::Sample HostLoads::sample(Span span) const {
  const Row zeros = blank_row();
  Sample sample{{}, zeros, zeros, zeros};
  // Of a span with no end, the next few months say the most.
  const Duration length = std::min<Duration>(span.length(), 120 * kDay);
  const Duration stride = (length / kHour / kMostHours + 1) * kHour;
  for (Time hour = round_up(span.start, kHour); hour < span.start + length; hour += stride) {
    const Row& loads = row_at(hour);
    sample.hours.emplace_back(hour, &loads);
    for (std::size_t at = 0; at < loads.size(); at += kGroup)
      add_group(&loads[at], &sample.peak[at], &sample.held[at], &sample.sum[at]);
  }
  return sample;
}

}  // namespace berth::ledger
