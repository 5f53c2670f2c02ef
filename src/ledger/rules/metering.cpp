#include "ledger/rules/metering.h"

#include <algorithm>

#include "ledger/queries.h"
#include "ledger/rules/dates.h"

namespace berth::ledger {
namespace {

using Lines = std::vector<MeterLine>;

Lines lines_of(const Reservation& reservation) {
  if (reservation.state != ReservationState::active || reservation.lapsed()) return {};
  const int used = reservation.used();
  const int idle = reservation.count - used;
  if (reservation.form == Form::pods) {
    return {{ChargeKind::pod_idle, reservation.pods.idle_rate, false, idle},
            {ChargeKind::credit, reservation.pods.idle_rate, false, reservation.short_by()}};
  }
  // An occupied slot bills once: as the instance, unless it was paid for ahead.
  const bool prepaid = reservation.prepaid();
  return {{ChargeKind::reserved_use, prepaid ? reservation.rate : Money{}, prepaid, used},
          {ChargeKind::reserved_idle, reservation.rate, prepaid, idle},
          {ChargeKind::credit, reservation.rate, false, reservation.short_by()}};
}

Lines lines_of(const Instance& instance) {
  if (instance.rate == Money{}) return {};
  if (instance.tenure == Tenure::slot) return {{ChargeKind::reserved_use, instance.rate, false, 1}};
  if (instance.state != InstanceState::running) return {};
  const bool spot = instance.tenure == Tenure::interruptible;
  return {{spot ? ChargeKind::spot : ChargeKind::on_demand, instance.rate, false, 1}};
}

Lines lines_of(const Slot& slot) {
  if (!slot.claimed()) return {};
  return {{ChargeKind::pod_use, slot.rate, false, 1}};
}

// Whose a charge is, and what for.
Charge heading_of(const Reservation& reservation) {
  return {.account = reservation.account,
          .resource_id = reservation.id,
          .reservation_id = reservation.id,
          .region = reservation.region,
          .zone = reservation.zone,
          .instance_type =
              reservation.form == Form::pods ? reservation.pods.shape.accelerator : reservation.instance_type,
          .tags = reservation.tags};
}

Charge heading_of(const Instance& instance) {
  return {.account = instance.account,
          .resource_id = instance.id,
          .reservation_id = instance.reservation_id,
          .region = instance.region,
          .zone = instance.zone,
          .instance_type = instance.instance_type,
          .tags = instance.tags};
}

Charge heading_of(const Slot& slot) {
  return {.account = slot.account,
          .resource_id = slot.pod.name_space + "/" + slot.pod.name,
          .reservation_id = slot.reservation_id,
          .region = slot.region,
          .instance_type = slot.shape.accelerator};
}

// Each amount is a difference of two rounded totals, so however usage is cut up, its sum is the same.
void price_interval(const Charge& heading, const Meter& meter, Time now, std::vector<Charge>& charges) {
  for (const MeterLine& line : meter.lines) {
    if (line.quantity == 0 || line.rate == Money{}) continue;
    const auto total_at = [&](Time time) {
      return line.rate.scaled(line.unit_seconds + line.quantity * (time - meter.since).count(),
                              kHour.count());
    };
    for (Time from = meter.since; from < now; from = start_of_next_month(from)) {
      Charge& charge = charges.emplace_back(heading);
      charge.kind = line.kind;
      charge.span = {from, std::min(now, start_of_next_month(from))};
      charge.unit_seconds = line.quantity * charge.span.length().count();
      charge.rate = line.rate;
      const Money value = total_at(charge.span.end) - total_at(from);
      (line.prepaid ? charge.prepaid : charge.amount) = line.kind == ChargeKind::credit ? -value : value;
    }
  }
}

// The same meter with new quantities, and every total kept.
Meter with_quantities(Meter meter, const Lines& wanted) {
  for (MeterLine& line : meter.lines) line.quantity = 0;
  for (const MeterLine& want : wanted) {
    const auto same = std::find_if(meter.lines.begin(), meter.lines.end(), [&](const MeterLine& line) {
      return line.kind == want.kind && line.rate == want.rate;
    });
    if (same != meter.lines.end()) {
      same->quantity = want.quantity;
    } else if (want.quantity > 0) {
      meter.lines.push_back(want);
    }
  }
  return meter;
}

}  // namespace

template <typename R>
std::optional<Meter> run_meter(Transaction& tx, const R* before, const R* after) {
  const Meter old = before != nullptr ? before->meter : Meter{};
  Meter next = with_quantities(old, after != nullptr ? lines_of(*after) : Lines{});
  if (next.lines.empty()) return std::nullopt;
  if (before != nullptr) {
    const Charge heading = heading_of(*before);
    if (next == old && after != nullptr && heading == heading_of(*after)) return std::nullopt;
    std::vector<Charge> charges;
    price_interval(heading, old, tx.now(), charges);
    for (Charge& charge : charges) tx.charge(std::move(charge));
  }
  for (std::size_t index = 0; index < old.lines.size(); ++index) {
    next.lines[index].unit_seconds += old.lines[index].quantity * (tx.now() - old.since).count();
  }
  next.since = tx.now();
  return next;
}

template std::optional<Meter> run_meter(Transaction&, const Reservation*, const Reservation*);
template std::optional<Meter> run_meter(Transaction&, const Instance*, const Instance*);
template std::optional<Meter> run_meter(Transaction&, const Slot*, const Slot*);

std::int64_t unit_seconds(const Meter& meter, ChargeKind kind, Time now) {
  std::int64_t total = 0;
  for (const MeterLine& line : meter.lines) {
    if (line.kind == kind) total += line.unit_seconds + line.quantity * (now - meter.since).count();
  }
  return total;
}

void charge_once(Transaction& tx, const Reservation& reservation, ChargeKind kind, Span span, Money rate,
                 Money amount) {
  Charge charge = heading_of(reservation);
  charge.kind = kind;
  charge.span = {tx.now(), tx.now()};
  charge.unit_seconds = reservation.count * span.length().count();
  charge.rate = rate;
  charge.amount = amount;
  tx.charge(std::move(charge));
}

std::vector<Charge> accruing_charges(const State& state, const std::string& account) {
  std::vector<Charge> charges;
  const auto accrue = [&](const auto& records) {
    for (const auto& [serial, record] : records) {
      if (record->account != account || record->meter.lines.empty()) continue;
      price_interval(heading_of(*record), record->meter, state.now(), charges);
    }
  };
  const Holdings& holdings = state.holdings(account);
  accrue(holdings.reservations);
  accrue(holdings.instances);
  accrue(holdings.slots);
  return charges;
}

}  // namespace berth::ledger
