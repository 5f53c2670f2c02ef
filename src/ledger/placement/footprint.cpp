#include "ledger/placement/footprint.h"

#include <algorithm>
#include <initializer_list>

#include "ledger/waiting/wait_list.h"

namespace berth::ledger {
namespace {

Time first_after(Time now, std::initializer_list<Time> times) {
  Time first = kForever;
  for (const Time time : times) {
    if (time > now) first = std::min(first, time);
  }
  return first;
}

}  // namespace

std::optional<QuotaUse> quota_use(const Reservation& reservation) {
  if (reservation.finished()) return std::nullopt;
  const auto use = [&](Quota quota, int each = 1) {
    return QuotaUse{quota, reservation.span, reservation.count * each};
  };
  return std::visit(Each{[&](const CapacityTerms&) { return use(Quota::instances); },
                         [&](const BlockTerms&) { return use(Quota::block_instances); },
                         [&](const SubscriptionTerms&) { return use(Quota::subscription_nodes); },
                         [&](const PodTerms& pods) { return use(Quota::pod_gpus, pods.shape.gpus); }},
                    reservation.terms);
}

std::optional<QuotaUse> quota_use(const Instance& instance) {
  if (instance.role() != Role::machine || instance.tenure == Tenure::none) return std::nullopt;
  if (instance.is_spot()) return QuotaUse{Quota::spot_instances, {Time{}, kForever}, 1};
  if (instance.holds_for_ever()) return QuotaUse{Quota::instances, instance.hold, 1};
  return std::nullopt;
}

std::optional<QuotaUse> quota_use(const PodSlot& slot) {
  if (!slot.reservation_id.empty()) return std::nullopt;
  return QuotaUse{Quota::pod_gpus, {Time{}, kForever}, slot.shape.gpus};
}

bool is_absorbable(const Instance& instance) {
  const auto* machine = std::get_if<Machine>(&instance.use);
  return machine != nullptr && instance.live() && instance.tenure != Tenure::slot &&
         machine->market == Market::on_demand && machine->preference != Preference::none &&
         machine->target.empty() && !instance.noticed();
}

bool is_open_ended(const Instance& instance) {
  if (instance.role() != Role::machine || !instance.live()) return false;
  if (instance.ends_with_slot) return instance.sublet_rate > Money{};
  return instance.tenure == Tenure::slot
             ? instance.guest
             : instance.tenure == Tenure::hold || instance.tenure == Tenure::interruptible;
}

bool is_overdue(const Instance& instance) {
  if (instance.tenure == Tenure::overdue) return true;
  if (!instance.set_aside.marked() || instance.node.empty()) return false;
  const Time tried_at = instance.set_aside.tried_at;
  if (instance.tenure == Tenure::interruptible) return instance.terminate_at <= tried_at;
  return instance.tenure == Tenure::hold && instance.hold.end <= tried_at;
}

Time retirement_time(const Reservation& finished) {
  Time time = finished.finished_at + kRetention;
  if (!finished.placements.empty()) time = std::max(time, finished.timetable.held_until);
  // Until it has begun, a block is what stops its offering from selling twice.
  if (finished.form() == Form::blocks) time = std::max(time, finished.sold_as().span.start + kSecond);
  return time;
}

Time next_milestone(const Reservation& reservation, const Policy& policy, Time now) {
  const Timetable& timetable = reservation.timetable;
  if (reservation.finished()) return first_after(now, {timetable.held_until, retirement_time(reservation)});
  Time next = first_after(now, {reservation.span.start - reclaim_lead(policy), reservation.span.start,
                                timetable.warn_at, timetable.terminate_at, reservation.span.end,
                                reservation.no_show_warning_at(), reservation.no_show_at()});
  if (const auto* capacity = std::get_if<CapacityTerms>(&reservation.terms))
    next = first_after(now, {next, capacity->review.period.end});
  for (const Period& period : reservation.periods()) next = first_after(now, {next, period.span.start});
  for (const Instalment& due : reservation.instalments()) next = first_after(now, {next, due.month.start});
  return next;
}

Time next_milestone(const Instance& instance, const Policy& policy, Time now) {
  // Interruptible machines must leave before their host's slices do, unless its node is unsold after them.
  if (instance.live() && instance.hosts_machines() && !instance.holds_for_ever())
    return first_after(now, {instance.hold.end - reclaim_lead(policy), instance.terminate_at});
  if (instance.live() && instance.is_lease())
    return first_after(now, {instance.hold.end, instance.terminate_at});
  if (instance.live()) return first_after(now, {notice_time(instance.timetable), instance.terminate_at});
  if (instance.leaving()) return first_after(now, {instance.release_due});
  if (instance.state == InstanceState::terminated)
    return first_after(now, {instance.changed_at + kRetention});
  return kForever;
}

Time next_milestone(const Maintenance& maintenance, const Policy& policy, Time now) {
  const Duration lead = reclaim_lead(policy);
  return first_after(now,
                     {maintenance.held_from - lead, maintenance.held_from, maintenance.window.start - lead,
                      maintenance.window.start, maintenance.window.end});
}

Time next_milestone(const Budget& budget, const Policy& /*policy*/, Time now) {
  return first_after(now, {budget.review_at});
}

Time next_milestone(const WaitingRequest& request, const Policy& /*policy*/, Time now) {
  return first_after(now, {request.created_at + kLongWait, request.latest_start + kSecond});
}

Time next_try(const SetAside& mark, Time now) {
  if (!mark.marked()) return kForever;
  return first_after(now, {mark.tried_at + std::clamp<Duration>(mark.tried_at - mark.since, kMinute, kHour)});
}

}  // namespace berth::ledger
