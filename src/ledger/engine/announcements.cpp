#include "ledger/engine/announcements.h"

#include <array>

#include "base/core/zone.h"
#include "ledger/model/names.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

using Detail = std::vector<std::pair<std::string, Event::Value>>;

constexpr const char* kEc2 = "aws.ec2";
constexpr const char* kBerth = "berth";

template <typename Enum>
std::string word(Enum value) {
  return std::string(name_of(value));
}

// Those with whom it is shared have work on it too.
void tell(Transaction& tx, const Reservation& reservation, const char* source, std::string type,
          Detail detail) {
  detail.emplace(detail.begin(), reservation.known_to_ec2() ? "capacity-reservation-id" : "reservation-id",
                 reservation.id);
  Event event{.account = reservation.account,
              .region = reservation.region,
              .source = source,
              .type = std::move(type),
              .resource = arn_of(reservation),
              .detail = std::move(detail),
              .user = reservation.user};
  tx.emit(event);
  for (const AccountId& account : reservation.shared_with()) {
    event.account = account;
    event.user.clear();
    tx.emit(event);
  }
}

void tell(Transaction& tx, const Instance& instance, const char* source, std::string type, Detail detail) {
  detail.emplace(detail.begin(), "instance-id", instance.id);
  tx.emit({.account = instance.account,
           .region = instance.region,
           .source = source,
           .type = std::move(type),
           .resource = instance.role() == Role::machine ? arn_of(instance) : instance.id.text(),
           .detail = std::move(detail),
           .user = instance.user});
}

void tell(Transaction& tx, const Maintenance& maintenance, const char* source, std::string type,
          Detail detail) {
  detail.insert(detail.begin(), {{"maintenance-id", maintenance.id}, {"island", maintenance.island}});
  tx.emit({.region = tx.state().island(maintenance.island).spec->region,
           .source = source,
           .type = std::move(type),
           .resource = maintenance.id,
           .detail = std::move(detail)});
}

void tell(Transaction& tx, const Budget& budget, const char* source, std::string type, Detail detail) {
  tx.emit({.account = budget.account,
           .source = source,
           .type = std::move(type),
           .resource = budget.id,
           .detail = std::move(detail),
           .user = budget.user});
}

void tell(Transaction& tx, const WaitingRequest& request, const char* source, std::string type,
          Detail detail) {
  detail.emplace(detail.begin(), "capacity-reservation-id", request.id);
  tx.emit({.account = request.account,
           .region = request.region,
           .source = source,
           .type = std::move(type),
           .resource = request.id,
           .detail = std::move(detail),
           .user = request.user});
}

template <typename R>
void announce_idleness(Transaction& tx, const Activity& before, const R& record) {
  const Activity& after = record.activity;
  if (after.reclaimed && !before.reclaimed)
    return tell(tx, record, kBerth, "Berth Idle Reclaimed", {{"idle-since", format_time(after.idle_since)}});
  if (after.warned_at == before.warned_at || after.warned_at == kForever) return;
  tell(tx, record, kBerth, "Berth Idle Warning",
       {{"idle-since", format_time(after.idle_since)}, {"reclaim-time", format_time(after.reclaim_at())}});
}

// Only the guest is told, since its terms are no business of the other guests.
void announce_guest_terms(Transaction& tx, const Reservation& before, const Reservation& after) {
  for (const AccountId& guest : after.shared_with()) {
    const GuestTerms terms = after.terms_for(guest);
    if (terms == before.terms_for(guest)) continue;
    Detail detail{{"capacity-reservation-id", after.id}, {"rate", format_money(terms.rate)}};
    if (terms.max_count) detail.emplace_back("max-count", *terms.max_count);
    tx.emit({.account = guest,
             .region = after.region,
             .source = kBerth,
             .type = "Berth Share Terms Changed",
             .resource = arn_of(after),
             .detail = std::move(detail)});
  }
}

void announce_state(Transaction& tx, const Reservation& reservation) {
  const Detail state{{"state", word(reservation.state)}};
  if (!reservation.known_to_ec2())
    return tell(tx, reservation, kBerth, "Berth Reservation State Change", state);

  tell(tx, reservation, kEc2, "EC2 Capacity Reservation State Change", state);
  if (reservation.form() == Form::reservations && reservation.span.start > reservation.created_at) {
    static constexpr std::array kTitles{"Scheduled", "Active", "Expired", "Cancelled"};
    const char* title = kTitles.at(static_cast<std::size_t>(reservation.state));
    tell(tx, reservation, kEc2, fmt::format("EC2 Capacity Reservation {}", title), state);
  }
}

void announce_notice(Transaction& tx, const Instance& instance) {
  Detail detail{{"instance-action", "terminate"},
                {"instance-termination-time", format_time(instance.terminate_at)}};
  if (instance.role() != Role::machine) {
    detail.emplace_back("node", instance.node);
    return tell(tx, instance, kBerth, "Berth Cluster Node Interruption Warning", std::move(detail));
  }
  if (instance.is_spot()) {
    return tell(tx, instance, kEc2, "EC2 Spot Instance Interruption Warning", std::move(detail));
  }
  detail.emplace_back("availability-zone-id", zone_id(instance.region, instance.zone));
  detail.emplace_back("instance-lifecycle", word(instance.machine().market));
  tell(tx, instance, kEc2, "EC2 Capacity Reservation Instance Interruption Warning", std::move(detail));
}

void announce_health(Transaction& tx, const Reservation& before, const Reservation& after) {
  const Detail counts{
      {"total-count", after.count}, {"short-count", after.short_by()}, {"at-risk-count", after.at_risk()}};
  if (after.short_by() != before.short_by() && after.short_by() > 0) {
    tell(tx, after, kBerth, "Berth Reservation Degraded", counts);
  } else if (after.at_risk() != before.at_risk() && after.at_risk() > 0) {
    tell(tx, after, kBerth, "Berth Reservation At Risk", counts);
  } else if (before.short_by() + before.at_risk() > 0 && after.short_by() + after.at_risk() == 0) {
    // A block that has begun to terminate has nothing left to risk, but it was not made whole either.
    if (!after.prepaid() || tx.now() < after.timetable.terminate_at) {
      tell(tx, after, kBerth, "Berth Reservation Restored", counts);
    }
  }
}

}  // namespace

void announce_step(Transaction& tx, const Reservation* before, const Reservation& after) {
  if (before == nullptr || before->state != after.state) announce_state(tx, after);
  if (before == nullptr) return;

  if (after.form() == Form::blocks && before->state != after.state &&
      after.state == ReservationState::active) {
    tell(tx, after, kEc2, "Capacity Block Delivered",
         {{"start-date", format_time(after.span.start)},
          {"end-date", format_time(after.span.end)},
          {"allocated-instance-count", after.count - std::max(after.short_by(), after.at_risk())}});
  }
  if (after.finished() && !before->finished() && after.no_show_after) {
    tell(tx, after, kBerth, "Berth Reservation No Show", {{"start-date", format_time(after.span.start)}});
  }
  if (after.no_show_warned && !before->no_show_warned) {
    tell(tx, after, kBerth, "Berth Reservation No Show Warning",
         {{"start-date", format_time(after.span.start)}, {"release-time", format_time(after.no_show_at())}});
  }
  announce_idleness(tx, before->activity, after);
  if (after.guest_terms != before->guest_terms) announce_guest_terms(tx, *before, after);
  if (after.warned && !before->warned) {
    const Detail end{{"end-date", format_time(after.span.end)}};
    if (after.form() == Form::blocks) {
      tell(tx, after, kEc2, "Capacity Block Expiration Warning", end);
    } else {
      tell(tx, after, kBerth, "Berth Reservation Expiration Warning", end);
    }
  }
}

void announce_step(Transaction& tx, const Instance* before, const Instance& after) {
  if (after.hosts_machines()) return;  // its machines speak for it
  if (after.is_lease()) return;        // nobody was promised it
  if (before == nullptr || before->state != after.state) {
    Detail detail{{"state", word(after.state)}};
    if (after.role() == Role::machine) {
      tell(tx, after, kEc2, "EC2 Instance State-change Notification", std::move(detail));
    } else {
      detail.insert(detail.end(),
                    {{"cluster", after.cluster()}, {"node", before ? before->node : after.node}});
      tell(tx, after, kBerth, "Berth Cluster Node State Change", std::move(detail));
    }
  }
  if (before == nullptr || !after.live()) return;

  announce_idleness(tx, before->activity, after);
  if (after.noticed() && before->terminate_at != after.terminate_at) announce_notice(tx, after);
  const bool became_interruptible = after.tenure == Tenure::interruptible && before->tenure != after.tenure;
  if (became_interruptible && after.role() == Role::machine && after.machine().market == Market::on_demand) {
    tell(tx, after, kEc2, "EC2 Instance Rebalance Recommendation", {});
  }
}

void announce_step(Transaction& tx, const Node* before, const Node& after) {
  if (after.health == (before == nullptr ? Health::healthy : before->health)) return;
  const IslandState& island = *tx.state().island_of_node(after.id);
  tx.emit({.region = island.spec->region,
           .source = kBerth,
           .type = "Berth Node State Change",
           .resource = after.id,
           .detail = {{"node", after.id},
                      {"island", island.name()},
                      {"state", word(after.health)},
                      {"reason", after.reason}}});
}

void announce_step(Transaction& tx, const Maintenance* before, const Maintenance& after) {
  if (before != nullptr && before->state == after.state) return;
  tell(tx, after, kBerth, "Berth Maintenance State Change", {{"state", word(after.state)}});
}

void announce_step(Transaction& tx, const WaitingRequest* before, const WaitingRequest& after) {
  if (before == nullptr || before->state != after.state) {
    Detail detail{{"state", word(after.state)}};
    if (!after.reason.empty()) detail.emplace_back("reason", after.reason);
    tell(tx, after, kBerth, "Berth Wait List State Change", std::move(detail));
  } else if (after.passed_over && !before->ever_passed_over) {
    tell(tx, after, kBerth, "Berth Wait List Passed Over", {{"reason", word(*after.passed_over)}});
  }
}

void announce_outcome(Transaction& tx, const Reservation& before, const Reservation& after) {
  if (after.finished()) return;
  announce_health(tx, before, after);
  const bool same_slots = before.count == after.count && before.instance_type == after.instance_type;
  if (same_slots && before.span == after.span) return;
  const bool extended = after.prepaid() && same_slots && before.span.start == after.span.start &&
                        before.span.end < after.span.end;
  Detail detail{{"total-count", after.count}};
  if (after.span.end != kForever) detail.emplace_back("end-date", format_time(after.span.end));
  if (after.prepaid() && !extended)
    detail.insert(detail.end(),
                  {{"start-date", format_time(after.span.start)}, {"instance-type", after.instance_type}});
  tell(tx, after, kBerth, extended ? "Berth Reservation Extended" : "Berth Reservation Modified",
       std::move(detail));
}

template <typename R>
void announce_set_aside(Transaction& tx, const R& record) {
  if (!record.set_aside.marked()) return tell(tx, record, kBerth, "Berth Resource Resumed", {});
  tell(tx, record, kBerth, "Berth Resource Set Aside", {{"reason", record.set_aside.reason}});
}

template void announce_set_aside(Transaction&, const Reservation&);
template void announce_set_aside(Transaction&, const Instance&);
template void announce_set_aside(Transaction&, const Maintenance&);
template void announce_set_aside(Transaction&, const Budget&);
template void announce_set_aside(Transaction&, const WaitingRequest&);

void announce_budget(Transaction& tx, const Spender& spender, std::string type, std::string message) {
  tell(tx, Budget{spender.budget_id(), spender.account, spender.user}, kBerth, std::move(type),
       {{"message", std::move(message)}});
}

void announce_underuse(Transaction& tx, const Reservation& reservation, Span period, int percent_used) {
  const std::string code = period.start == reservation.span.start
                               ? "AWS_EC2_ODCR_UNDERUTILIZATION_NOTIFICATION"
                               : "AWS_EC2_ODCR_UNDERUTILIZATION_NOTIFICATION_SUMMARY";
  const std::string arn = fmt::format("arn:aws:health:{}::event/EC2/{}/{}_{}", reservation.region, code,
                                      reservation.id, period.end.time_since_epoch().count());
  tx.emit({.account = reservation.account,
           .region = reservation.region,
           .source = "aws.health",
           .type = "AWS Health Event",
           .resource = reservation.id,
           .detail = {{"eventArn", arn},
                      {"service", "EC2"},
                      {"eventTypeCode", code},
                      {"eventTypeCategory", "accountNotification"},
                      {"startTime", format_time(period.start)},
                      {"endTime", format_time(period.end)},
                      {"capacity-reservation-id", reservation.id},
                      {"utilization-percent", percent_used}},
           .user = reservation.user});
}

}  // namespace berth::ledger
