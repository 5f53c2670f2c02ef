#include "ledger/reports/fleet_hours.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ledger/reports/bill.h"

namespace berth::ledger {

void FleetSeconds::add(const FleetSeconds& other) {
  worked += other.worked;
  idle += other.idle;
  lent += other.lent;
  leased += other.leased;
  unsold += other.unsold;
  down += other.down;
  turned_away += other.turned_away;
  measured.add(other.measured);
}

FleetHours::FleetHours(Span days, Time until)
    : span_(days), until_(until), seconds_(kTallies, DailySeconds(days)), days_(days.length() / kDay) {}

void FleetHours::add(Tally tally, Span span, std::int64_t gpus) {
  seconds_[tally].add({span.start, std::min(span.end, until_)}, static_cast<double>(gpus));
}

void FleetHours::add_charge(const Charge& charge) {
  if (charge.span.empty()) return;
  const std::int64_t gpus = charge.unit_seconds / charge.span.length().count() * charge.gpus;
  switch (charge.kind) {
    using enum ChargeKind;
    case reserved_use:
    case on_demand:
    case spot:
    case pod_use:
      return add(kWorked, charge.span, gpus);
    case reserved_idle:
    case pod_idle:
      return add(kIdle, charge.span, gpus);
    case lending_credit:
      // The same GPUs are in the borrower's use and in the holder's idle time.
      add(kWorked, charge.span, -gpus);
      add(kIdle, charge.span, -gpus);
      return add(kLent, charge.span, gpus);
    case credit:
      // A slot that was not delivered had no GPUs: they were down, or being cleared for the next holder.
      return add(kIdle, charge.span, was_also_idle(charge) ? -gpus : 0);
    case block_fee:
    case extension_fee:
    case instalment:
    case refund:
    case forfeit:
    case adjustment:
    case sublet:
    case sublet_credit:
      return;
  }
}

void FleetHours::add_gpus(Span span, const GpuCounts& gpus, int sign) {
  add(kFleet, span, sign * gpus.fleet);
  add(kDown, span, sign * gpus.down);
  add(kLeased, span, sign * gpus.leased);
  add(kWorked, span, -sign * gpus.displaced);
}

void FleetHours::add_gpu_seconds(Time day, const GpuCounts& seconds, int sign) {
  seconds_[kFleet].add_seconds(day, static_cast<double>(sign * seconds.fleet));
  seconds_[kDown].add_seconds(day, static_cast<double>(sign * seconds.down));
  seconds_[kLeased].add_seconds(day, static_cast<double>(sign * seconds.leased));
  seconds_[kWorked].add_seconds(day, static_cast<double>(-sign * seconds.displaced));
}

void FleetHours::add_turned_away(Time day, std::int64_t seconds) {
  if (span_.contains(day)) days_.at((day - span_.start) / kDay).turned_away += seconds;
}

void FleetHours::add_measured(Time day, const MeasuredSeconds& seconds) {
  if (span_.contains(day)) days_.at((day - span_.start) / kDay).measured.add(seconds);
}

std::vector<FleetSeconds> FleetHours::days() const {
  std::array<std::vector<double>, kTallies> tallies;
  std::ranges::transform(seconds_, tallies.begin(), &DailySeconds::by_day);
  std::vector<FleetSeconds> days = days_;
  for (std::size_t index = 0; index < days.size(); ++index) {
    FleetSeconds& day = days[index];
    day.unsold = std::max<std::int64_t>(0, std::llround(tallies[kFleet][index]));
    // Older versions kept no history of the fleet, so their charges can come to more than it seems to have
    // had.
    const auto take = [&](Tally tally) {
      const auto seconds = std::clamp<std::int64_t>(std::llround(tallies[tally][index]), 0, day.unsold);
      day.unsold -= seconds;
      return seconds;
    };
    day.down = take(kDown);
    day.worked = take(kWorked);
    day.lent = take(kLent);
    day.idle = take(kIdle);
    day.leased = take(kLeased);
    day.measured.idle = std::min(day.measured.idle, day.worked);
    day.worked -= day.measured.idle;
    day.idle += day.measured.idle;
  }
  return days;
}

// One that expired before its latest start did so because the fleet changed.
std::int64_t gpu_seconds_turned_away(const WaitingRequest& request) {
  const bool found_no_room = request.state == RequestState::expired && !request.passed_over &&
                             request.finished_at > request.latest_start;
  return found_no_room ? request.gpus_wanted * request.length.count() : 0;
}

}  // namespace berth::ledger
