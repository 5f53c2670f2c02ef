#pragma once

// What each record takes from the calendars, and when it next needs attention. Whatever takes a node is a
// hold, and every hold comes from here.

#include <optional>
#include <string>

#include "ledger/engine/state.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

// Finished things stay in memory this long, as they stay listed on EC2.
inline constexpr Duration kRetention = kHour;

inline Span hold_span(const Reservation& reservation) {
  return {reservation.span.start, reservation.timetable.held_until};
}

// Calls visit(island, span, count), for whole nodes.
template <typename Visit>
void for_each_hold(const Reservation& reservation, Visit visit) {
  for (const Placement& placement : reservation.placements) {
    if (placement.host == 0) visit(placement.island, hold_span(reservation), placement.count);
  }
}

// A host's instance holds nothing: the host's slices hold its node.
template <typename Visit>
void for_each_hold(const Instance& instance, Visit visit) {
  if (!instance.hold.empty() && instance.host_number == 0) visit(instance.island, instance.hold, 1);
}

template <typename Visit>
void for_each_hold(const Maintenance& maintenance, Visit visit) {
  if (maintenance.state != MaintenanceState::scheduled && maintenance.state != MaintenanceState::active)
    return;
  visit(maintenance.island, Span{maintenance.held_from, maintenance.window.end}, maintenance.count);
}

// Calls visit(site, span, each, count), for parts of nodes.
template <typename R, typename Visit>
void for_each_slice(const State& state, const R& record, Visit visit) {
  if constexpr (std::same_as<R, Reservation>) {
    for (const Placement& placement : record.placements) {
      if (placement.host == 0) continue;
      visit(placement.site(), hold_span(record), Resources{state.gpus_of(record.instance_type)},
            placement.count);
    }
  } else if constexpr (std::same_as<R, Instance>) {
    if (record.is_slice() && !record.hold.empty())
      visit(record.site(), record.hold, Resources{state.gpus_of(record.instance_type)}, 1);
  } else if constexpr (std::same_as<R, PodSlot>) {
    if (record.site.host != 0) visit(record.site, record.held(), Resources::of(record.shape), 1);
  }
}

struct Slices {
  Site site;
  Span span;
  Resources each;
  int count = 0;  // negative for those that go

  bool operator==(const Slices&) const = default;
};

// What a write changes, with those that go first. Null is a record that does not exist. A reservation may be
// on a hundred hosts, and most writes change one of them or none.
template <typename R>
std::vector<Slices> changed_slices(const State& state, const R* old, const R* next) {
  const auto slices_of = [&](const R* record) {
    std::vector<Slices> all;
    if (record == nullptr) return all;
    for_each_slice(state, *record, [&](const Site& site, Span span, const Resources& each, int count) {
      all.push_back({site, span, each, count});
    });
    return all;
  };
  std::vector<Slices> changed = slices_of(old);
  std::vector<Slices> coming = slices_of(next);
  for (; !changed.empty() && !coming.empty() && changed.back() == coming.back(); coming.pop_back())
    changed.pop_back();
  const auto [goes, comes] = std::ranges::mismatch(changed, coming);
  changed.erase(changed.begin(), goes);
  for (Slices& gone : changed) gone.count = -gone.count;
  changed.insert(changed.end(), comes, coming.end());
  return changed;
}

template <typename R>
concept TakesNodes =
    std::same_as<R, Reservation> || std::same_as<R, Instance> || std::same_as<R, Maintenance>;

template <typename R>
concept HasTimer = TakesNodes<R> || std::same_as<R, Budget> || std::same_as<R, WaitingRequest>;

template <typename R>
concept Billable = std::same_as<R, Reservation> || std::same_as<R, Instance> || std::same_as<R, PodSlot>;

struct QuotaUse {
  Quota quota{};
  Span span;
  int count = 0;
};
std::optional<QuotaUse> quota_use(const Reservation& reservation);
std::optional<QuotaUse> quota_use(const Instance& instance);
std::optional<QuotaUse> quota_use(const PodSlot& slot);

// Calls visit(use) for the quota of the record's form, and for that of GPUs.
template <Billable R, typename Visit>
void for_each_quota_use(const State& state, const R& record, Visit visit) {
  const std::optional<QuotaUse> use = quota_use(record);
  if (!use) return;
  visit(*use);
  int gpus = use->count;
  if constexpr (!std::same_as<R, PodSlot>) {
    if (use->quota != Quota::pod_gpus) gpus *= state.gpus_of(record.instance_type);
  }
  visit(QuotaUse{Quota::gpus, use->span, gpus});
}

// How long before a dated start interruptible work must be given notice.
inline Duration reclaim_lead(const Policy& policy) {
  return kInterruptionNotice + policy.turnaround;
}

// Clearing a node takes notice and a turnaround. So interruptible work may run at `time` only where nothing
// is sold throughout this span.
inline Span reclaim_lookahead(const Policy& policy, Time time) {
  return {time, time + reclaim_lead(policy) + kSecond};
}

// When an instance is told that it will not outlive its timetable.
inline Time notice_time(const Timetable& timetable) {
  if (timetable.terminate_at == kForever) return kForever;
  return std::min(timetable.warn_at, timetable.terminate_at - kInterruptionNotice);
}

// Whether an open reservation could take the instance in.
bool is_absorbable(const Instance& instance);

// Whether it is a machine that is paid for as it runs: outside any reservation, or in another account's.
bool is_open_ended(const Instance& instance);

// Whether it is still on a node that the calendar no longer counts as its own.
bool is_overdue(const Instance& instance);

Time retirement_time(const Reservation& finished);

// The first instant after `now` at which the record may change by itself, or kForever.
Time next_milestone(const Reservation& reservation, const Policy& policy, Time now);
Time next_milestone(const Instance& instance, const Policy& policy, Time now);
Time next_milestone(const Maintenance& maintenance, const Policy& policy, Time now);
Time next_milestone(const Budget& budget, const Policy& policy, Time now);
Time next_milestone(const WaitingRequest& request, const Policy& policy, Time now);

// When what was set aside is next tried: after a minute at first, and in the end once an hour.
Time next_try(const SetAside& mark, Time now);

}  // namespace berth::ledger
