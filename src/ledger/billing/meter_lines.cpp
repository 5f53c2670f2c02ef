#include "ledger/billing/meter_lines.h"

#include <algorithm>

#include "ledger/billing/billing.h"
#include "ledger/billing/pricing.h"

namespace berth::ledger {
namespace {

using Lines = std::vector<MeterLine>;

void add_line(Lines& lines, const MeterLine& line) {
  const auto same = std::ranges::find_if(lines, [&](const MeterLine& it) { return is_same_line(it, line); });
  if (same == lines.end()) {
    lines.push_back(line);
  } else {
    same->quantity += line.quantity;
  }
}

// Time is worth its share of the payment that covers it, so what is used, idle and credited comes to that
// payment, though instalments are equal and months are not.
Lines prepaid_lines(const Reservation& reservation, Time now) {
  for (const Payment& payment : payments_of(reservation)) {
    if (!payment.span.contains(now)) continue;
    const auto line = [&](ChargeKind kind, int quantity) {
      return MeterLine{kind, payment.amount, true, quantity, 0, reservation.count * payment.span.length()};
    };
    return {line(ChargeKind::reserved_use, reservation.used()),
            line(ChargeKind::reserved_idle, reservation.count - reservation.used() - reservation.short_by()),
            line(ChargeKind::credit, reservation.short_by())};
  }
  return {};
}

int taken_back(const Reservation& reservation, Time now) {
  return now >= reservation.timetable.terminate_at ? reservation.hourly().taken_back : 0;
}

// Slots that the holder cannot have were never paid for, so their credit is in hours alone.
Lines capacity_lines(const Reservation& reservation, Time now) {
  int undelivered =
      std::min(reservation.count - reservation.used(), reservation.short_by() + taken_back(reservation, now));
  // Use is charged to the instances. It is counted here for the reviews.
  Lines lines{{ChargeKind::reserved_use, {}, false, reservation.used()},
              {ChargeKind::credit, {}, false, undelivered}};
  std::vector<Lot> newest_first = lots_of(reservation);
  std::ranges::reverse(newest_first);
  for (const Lot& lot : newest_first) {
    const int lost = std::min(undelivered, lot.count - lot.used);
    undelivered -= lost;
    add_line(lines, {ChargeKind::reserved_idle, lot.idle_rate, false, lot.count - lot.used - lost});
  }
  return lines;
}

NodePart part_of(const Pool* pool, const PodShape& shape) {
  if (pool == nullptr) return {};
  return {pool->zone, pool->type->name, shape.gpus, pool->type->accelerator.count};
}

// A slot that has no host is put down to the first pool that could give it one.
const Pool* pool_of(const State& state, const Reservation& reservation, const SlotKind& kind) {
  if (!kind.zone.empty()) return state.find_pool(kind.zone, kind.instance_type);
  for (const auto& [key, pool] : state.pools()) {
    if (pool.region == reservation.region && sells_pods_of(pool, reservation.pods().shape)) return &pool;
  }
  return nullptr;
}

Lines pod_lines(const State& state, const Reservation& reservation) {
  const std::map<SlotKind, int>& counts = state.slot_counts(reservation.id);
  // A slot whose pod was evicted may have lost its host too.
  int evicted = taken_back(reservation, state.now());
  for (const auto& [kind, count] : counts) {
    if (!kind.claimed && !kind.usable) evicted -= std::min(evicted, count);
  }
  const std::vector<Lot> lots = lots_of(reservation);
  Lines lines;
  for (const auto& [kind, count] : counts) {
    if (kind.claimed) continue;
    const NodePart part = part_of(pool_of(state, reservation, kind), reservation.pods().shape);
    const int lost = kind.usable ? std::min(evicted, count) : count;
    if (kind.usable) evicted -= lost;
    add_line(lines, {ChargeKind::pod_idle, lots.at(kind.lot).idle_rate, false, count - lost, 0, kHour, part});
    add_line(lines, {ChargeKind::credit, {}, false, lost, 0, kHour, part});
  }
  return lines;
}

Lines instance_lines(const State& state, const Instance& instance) {
  if (instance.tenure == Tenure::slot) {
    // An occupied slot bills once: as the instance, unless it was paid for ahead.
    const auto& reservation = state.get<Reservation>(instance.reservation_id);
    if (reservation.prepaid()) return {};
    const bool put_out = instance.leaving() && instance.changed_at >= instance.terminate_at;
    if (put_out && is_cut_short(instance, reservation)) return {{ChargeKind::credit, {}, false, 1}};
    return {{ChargeKind::reserved_use, instance.rate, false, 1}};
  }
  if (instance.role() != Role::machine || instance.state != InstanceState::running) return {};
  const bool spot = instance.tenure == Tenure::interruptible;
  return {{spot ? ChargeKind::spot : ChargeKind::on_demand, instance.rate, false, 1}};
}

template <typename R>
Lines with_part(const State& state, const R& record, Lines lines) {
  const NodePart part = lines.empty() ? NodePart() : part_of_size(state, record.zone, record.instance_type);
  if (part.gpus == 0) return lines;
  for (MeterLine& line : lines) line.part = part;
  return lines;
}

}  // namespace

NodePart part_of_size(const State& state, const std::string& zone, const std::string& instance_type) {
  const Pool* pool = state.find_pool(zone, instance_type);
  if (pool == nullptr || pool->whole == nullptr) return {};
  return {pool->zone, pool->whole->type->name, pool->gpus(), pool->whole->gpus()};
}

Lines lines_of(const State& state, const Reservation& reservation) {
  if (reservation.state != ReservationState::active || reservation.lapsed()) return {};
  Lines lines =
      std::visit(Each{[&](const CapacityTerms&) { return capacity_lines(reservation, state.now()); },
                      [&](const BlockTerms&) { return prepaid_lines(reservation, state.now()); },
                      [&](const SubscriptionTerms&) { return prepaid_lines(reservation, state.now()); },
                      [&](const PodTerms&) { return pod_lines(state, reservation); }},
                 reservation.terms);
  return with_part(state, reservation, std::move(lines));
}

Lines lines_of(const State& state, const Instance& instance) {
  Lines lines = instance_lines(state, instance);
  // Like on-demand, so that a guest does not pay to wait for a node.
  if (instance.sublet_rate > Money{} && instance.state == InstanceState::running)
    lines.push_back({ChargeKind::sublet, instance.sublet_rate, false, 1});
  return with_part(state, instance, std::move(lines));
}

Lines lines_of(const State& state, const PodSlot& slot) {
  if (!slot.claimed()) return {};
  const auto& host = state.get<Instance>(slot.host);
  return {{.kind = slot.interruptible ? ChargeKind::spot : ChargeKind::pod_use,
           .rate = slot.rate,
           .quantity = 1,
           .part = part_of(state.find_pool(host.zone, host.instance_type), slot.shape)}};
}

bool is_same_line(const MeterLine& one, const MeterLine& other) {
  return one.kind == other.kind && one.rate == other.rate && one.per == other.per &&
         one.prepaid == other.prepaid && one.part == other.part;
}

std::vector<Payment> payments_of(const Reservation& reservation) {
  std::vector<Payment> payments;
  const auto at_purchase = [&](const BlockTerms& block) {
    for (const Period& period : block.periods)
      payments.push_back({period.span, period.fee, period.bought_at});
  };
  const auto monthly = [&](const SubscriptionTerms& subscription) {
    for (const Instalment& due : subscription.instalments) {
      if (due.charged) payments.push_back({due.month, due.amount, due.month.start});
    }
  };
  std::visit(Each{[](const CapacityTerms&) {}, at_purchase, monthly, [](const PodTerms&) {}},
             reservation.terms);
  return payments;
}

bool is_cut_short(const Instance& instance, const Reservation& reservation) {
  const Span last_minutes{reservation.timetable.terminate_at, reservation.span.end};
  return !reservation.prepaid() && last_minutes.contains(instance.terminate_at);
}

}  // namespace berth::ledger
