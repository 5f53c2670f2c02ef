#include "ledger/reports/usage.h"

#include "ledger/reports/bill.h"

namespace berth::ledger {
namespace {

using enum UsageFigures::Measure;

UsageFigures::Measure measure_of(const Charge& charge) {
  if (charge.kind == ChargeKind::credit) return kUndelivered;
  if (charge.kind == ChargeKind::spot) return kSpot;
  return is_idle_time(charge.kind) ? kIdle : kUsed;
}

double nodes_in_unit(const Charge& charge) {
  if (is_of_unplaced_pod(charge)) return 0;
  return charge.part.node_gpus > 0 ? static_cast<double>(charge.part.gpus) / charge.part.node_gpus : 1;
}

}  // namespace

void UsageFigures::add(const UsageFigures& other) {
  for (std::size_t measure = 0; measure < kMeasures; ++measure) seconds[measure] += other.seconds[measure];
  unsold += other.unsold;
  billed += other.billed;
  earned += other.earned;
}

UsageReport::UsageReport(const State& state, Span days, std::string zone, std::string instance_type)
    : zone_(std::move(zone)),
      instance_type_(std::move(instance_type)),
      span_(days),
      days_(days.length() / kDay),
      seconds_(kMeasures, DailySeconds(days)) {
  for (const auto& [key, pool] : state.pools()) {
    if (pool.whole != nullptr) continue;
    covered_models_.try_emplace({pool.region, pool.type->accelerator.model},
                                covers(pool.zone, pool.type->name));
  }
}

bool UsageReport::covers(const std::string& zone, const std::string& instance_type) const {
  return (zone_.empty() || zone_ == zone) && (instance_type_.empty() || instance_type_ == instance_type);
}

bool UsageReport::covers(const Charge& charge) const {
  if (is_of_unplaced_pod(charge)) {
    const auto model = covered_models_.find({charge.region, charge.instance_type});
    if (model != covered_models_.end()) return model->second;
  }
  return covers(charge.zone, charge.part.node_gpus > 0 ? charge.part.instance_type : charge.instance_type);
}

void UsageReport::add_charge(const Charge& charge) {
  // What a guest pays a holder is no revenue, and its time is in the slot's own charge.
  if (!covers(charge) || charge.kind == ChargeKind::sublet || charge.kind == ChargeKind::sublet_credit)
    return;
  if (charge.span.empty()) {
    if (!span_.contains(charge.span.start)) return;
    UsageFigures& day = day_at(charge.span.start);
    day.billed += charge.amount;
    if (!is_fee_or_refund(charge.kind)) day.earned += charge.amount + charge.prepaid;
    return;
  }
  const std::int64_t units = charge.unit_seconds / charge.span.length().count();
  const double nodes = static_cast<double>(units) * nodes_in_unit(charge);
  if (charge.kind == ChargeKind::lending_credit) {
    seconds_[kSpot].add(charge.span, -nodes);  // that part of it was not on unsold nodes
  } else {
    seconds_[measure_of(charge)].add(charge.span, nodes);
  }
  if (was_also_idle(charge)) seconds_[kIdle].add(charge.span, -nodes);
  if (is_of_running_pod(charge)) seconds_[kPods].add(charge.span, static_cast<double>(units));
  spread_money(charge);
}

// As differences of running totals, so that the days add up to the charge.
void UsageReport::spread_money(const Charge& charge) {
  const auto until = [&](Money amount, Time time) {
    return amount.scaled((time - charge.span.start).count(), charge.span.length().count());
  };
  const Money value = charge.amount + charge.prepaid;
  for (Span rest = charge.span.intersect(span_); !rest.empty();) {
    const Time end = std::min<Time>(rest.end, std::chrono::floor<std::chrono::days>(rest.start) + kDay);
    day_at(rest.start).billed += until(charge.amount, end) - until(charge.amount, rest.start);
    day_at(rest.start).earned += until(value, end) - until(value, rest.start);
    rest.start = end;
  }
}

void UsageReport::add_node_seconds(Time day, std::int64_t node_seconds) {
  seconds_[kCapacity].add_seconds(day, static_cast<double>(node_seconds));
}

void UsageReport::add_bookings(const State& state, const IslandState& island, Span future) {
  if (!covers(island.spec->zone, island.spec->instance_type)) return;
  const auto book = [&](Span span, double nodes) { seconds_[kAhead].add(span.intersect(future), nodes); };
  const auto share_of = [&](const std::string& size) {
    return static_cast<double>(state.gpus_of(size)) / island.node_gpus();
  };
  for (const auto& [key, reservation] : island.reservations) {
    for (const Placement& placement : reservation->placements) {
      if (placement.island == island.name() && !reservation->finished())
        book(reservation->span,
             placement.count * (placement.host != 0 ? share_of(reservation->instance_type) : 1));
    }
  }
  for (const auto& [number, host] : island.hosts) {
    for (const auto& [serial, machine] : host.machines) book(machine->hold, share_of(machine->instance_type));
    for (const auto& [serial, slot] : host.slots) {
      if (slot->is_future())
        book(state.get<Reservation>(slot->reservation_id).span,
             static_cast<double>(slot->shape.gpus) / island.node_gpus());
    }
  }
  for (const auto& [serial, instance] : island.instances) {
    if (instance->is_lease()) continue;
    if (instance->role() != Role::host) {
      book(instance->hold, 1);
      continue;
    }
    for (const auto& [number, slot] : state.slots_on(instance->id)) {
      if (slot->interruptible) continue;
      const auto* reservation = state.find<Reservation>(slot->reservation_id);
      book(reservation != nullptr ? reservation->span : future,
           static_cast<double>(slot->shape.gpus) / island.pool->type->accelerator.count);
    }
  }
}

std::vector<UsageFigures> UsageReport::days() const {
  std::vector<UsageFigures> figures = days_;
  for (std::size_t measure = 0; measure < kMeasures; ++measure) {
    const std::vector<double> seconds = seconds_[measure].by_day();
    for (std::size_t day = 0; day < figures.size(); ++day) figures[day].seconds[measure] += seconds[day];
  }
  for (UsageFigures& day : figures) day.unsold = std::max(0.0, day.seconds[kCapacity] - day.sold());
  return figures;
}

}  // namespace berth::ledger
