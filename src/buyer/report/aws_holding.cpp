#include "buyer/report/aws_holding.h"

#include <algorithm>
#include <cmath>

namespace berth::buyer {
namespace {

using InstanceHours = Figure<double>;
using Cost = Figure<MoneySum>;

// The part of a month that has passed.
struct PastUse {
  InstanceHours used, idle;
  Cost used_cost, idle_cost;

  void mark_incomplete() { used.complete = idle.complete = used_cost.complete = idle_cost.complete = false; }
};

PastUse recorded_use(const AwsHolding& holding, Time month) {
  PastUse past;
  const auto points = holding.use.find(month);
  if (points == holding.use.end()) return past;
  for (const client::RecordedUse& point : points->second) {
    const double idle = std::min(point.idle_instance_hours, point.instance_hours);
    past.used.known += point.instance_hours - idle;
    past.idle.known += idle;
    if (point.estimated_cost && point.estimated_idle_cost) {
      past.used_cost.known += *point.estimated_cost - *point.estimated_idle_cost;
      past.idle_cost.known += *point.estimated_idle_cost;
    } else {
      past.used_cost.complete = past.idle_cost.complete = false;
    }
  }
  return past;
}

// The part of `cost` that so many of its hours bear.
Cost cost_of_hours(const Cost& cost, double hours, double all_hours) {
  const auto seconds = [](double it) { return std::llround(it * static_cast<double>(kHour.count())); };
  if (seconds(hours) == 0) return {};
  return {cost.known.times(seconds(hours), seconds(all_hours)), cost.complete};
}

// Puts the block's fee in place of the estimates. Says whether the records account for all of `recorded`.
bool apply_fee(const AwsHolding& block, Span recorded, PastUse& past) {
  const double seen = past.used.known + past.idle.known;
  const double held = block.count ? *block.count * hours_in(recorded) : seen;
  // Records are by the hour, and a block starts and ends within one.
  const bool adds_up = seen > 0 && std::abs(held - seen) <= block.count.value_or(0);
  if (adds_up) {
    past.idle.known *= held / seen;
    past.used.known = held - past.idle.known;
  }
  const Cost fee = share_of(block.payments, recorded);
  const double all_hours = adds_up ? held : std::max(held, seen);
  past.idle_cost = cost_of_hours(fee, past.idle.known, all_hours);
  past.used_cost = cost_of_hours(fee, past.used.known, all_hours);
  if (adds_up) past.used_cost.known = fee.known - past.idle_cost.known;
  return adds_up || recorded.empty();
}

// A capacity reservation's size may have changed, but it had an instance in every hour that it lasted.
bool records_can_be_whole(const AwsHolding& holding, Span recorded, const PastUse& past) {
  if (recorded.empty()) return true;
  const double seen = past.used.known + past.idle.known;
  const bool lasted = !holding.may_end_sooner || holding.use.lower_bound(recorded.end) != holding.use.end();
  if (lasted) return seen > 0 && seen >= hours_in(recorded) - 1;
  return seen > 0 || holding.span.start < recorded.start;
}

PastUse past_use(const AwsHolding& holding, Span month, const HistoryReach& history,
                 std::set<std::string>& why_unknown) {
  const Span passed = holding.span.intersect(month).intersect({Time{}, history.as_of});
  const Span recorded = passed.intersect(history.recorded);
  PastUse past = recorded_use(holding, month.start);
  const bool is_there = holding.reservation.is_block ? apply_fee(holding, recorded, past)
                                                     : records_can_be_whole(holding, recorded, past);
  if (!holding.reservation.is_block && !past.used_cost.complete)
    why_unknown.insert("Capacity Manager gives no cost for it");
  if (!is_there) why_unknown.insert("Capacity Manager's records do not match its hours");
  // Only a block of known size shows by its hours that none is missing.
  const bool is_checked = holding.reservation.is_block && holding.count;
  const bool is_missed = is_checked ? history.misses_part_of(passed) : history.may_miss_part_of(passed);
  if (is_missed) why_unknown.insert(history.why_not);
  if (!is_there || is_missed) past.mark_incomplete();
  return past;
}

InstanceHours hours_held(const AwsHolding& holding, Span span) {
  if (span.empty()) return {};
  return holding.count ? InstanceHours{*holding.count * hours_in(span)} : InstanceHours::unknown();
}

Cost cost_ahead(const AwsHolding& holding, Span span) {
  if (span.empty()) return {};
  if (holding.reservation.is_block) return share_of(holding.payments, span);
  if (!holding.count || !holding.hourly_rate) return Cost::unknown();
  return {MoneySum::scaled(*holding.hourly_rate, *holding.count * span.length().count(), kHour.count())};
}

}  // namespace

bool HistoryReach::misses_part_of(Span span) const {
  const Span passed = span.intersect({Time{}, as_of});
  return !passed.empty() && passed.intersect(recorded) != passed;
}

Figures figures_of(const AwsHolding& holding, Span month, const HistoryReach& history) {
  const auto worth = [&](InstanceHours hours, Cost cost) {
    const bool counts = holding.gpus || hours.known == 0;
    return Worth{{hours.known * holding.gpus.value_or(0), hours.complete && counts}, cost};
  };
  const Span held = holding.span.intersect(month);
  const Span ahead = held.intersect({history.as_of, kForever});
  Figures figures;
  const PastUse past = past_use(holding, month, history, figures.why_unknown);
  figures.used = worth(past.used, past.used_cost);
  figures.idle = worth(past.idle, past.idle_cost);
  figures.upcoming = worth(hours_held(holding, ahead), cost_ahead(holding, ahead));
  figures.committed = figures.used + figures.idle + figures.upcoming;
  // A block never changes its size, so what it commits to needs no history.
  if (holding.reservation.is_block) {
    if (holding.count) figures.committed.gpu_hours = worth(hours_held(holding, held), {}).gpu_hours;
    figures.committed.cost = share_of(holding.payments, held);
  }

  if (!holding.gpus && !figures.committed.gpu_hours.complete) figures.why_unknown.insert(holding.why_no_gpus);
  if (!holding.count && !ahead.empty()) figures.why_unknown.insert("EC2 does not say what it will hold");
  const bool lacks_cost = holding.reservation.is_block ? !figures.committed.cost.complete
                                                       : !holding.hourly_rate && !ahead.empty();
  if (lacks_cost) figures.why_unknown.insert(holding.why_no_cost);
  return figures;
}

}  // namespace berth::buyer
