#include "ledger/billing/metering.h"

#include <algorithm>
#include <limits>

#include "ledger/billing/billing.h"
#include "ledger/billing/meter_lines.h"
#include "ledger/billing/pricing.h"
#include "ledger/products/dates.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

constexpr Span kAllTime{Time{}, kForever};

// Whose a charge is, and what for.
Charge heading_of(const State& state, const Reservation& reservation) {
  return {.account = reservation.account,
          .resource_id = reservation.id,
          .reservation_id = reservation.id,
          .region = reservation.region,
          .zone = reservation.zone,
          .instance_type = reservation.form() == Form::pods ? reservation.pods().shape.accelerator
                                                            : reservation.instance_type,
          .tags = reservation.tags,
          .source = reservation.serial,
          .user = reservation.user,
          .gpus = reservation.form() == Form::pods ? reservation.pods().shape.gpus
                                                   : state.gpus_of(reservation.instance_type)};
}

Charge heading_of(const State& state, const Instance& instance) {
  return {.account = instance.account,
          .resource_id = instance.id,
          .reservation_id = instance.reservation_id,
          .region = instance.region,
          .zone = instance.zone,
          .instance_type = instance.instance_type,
          .tags = instance.tags,
          .source = instance.serial,
          .user = instance.user,
          .gpus = state.gpus_of(instance.instance_type)};
}

Charge heading_of(const State& /*state*/, const PodSlot& slot) {
  return {.account = slot.account,
          .resource_id = slot.pod.name_space + "/" + slot.pod.name,
          .reservation_id = slot.reservation_id,
          .region = slot.region,
          .instance_type = slot.shape.accelerator,
          .tags = slot.meter.tags,
          .source = slot.serial,
          .user = slot.user,
          .gpus = slot.shape.gpus};
}

std::int64_t unit_seconds_at(const Meter& meter, const MeterLine& line, Time time) {
  return line.unit_seconds + line.quantity * (time - meter.since).count();
}

MoneySum value_at(const Meter& meter, const MeterLine& line, Time time) {
  return MoneySum::scaled(line.rate, unit_seconds_at(meter, line, time), line.per.count());
}

MoneySum value_of(const Meter& meter, ChargeKind kind, Time now) {
  MoneySum total;
  for (const MeterLine& line : meter.lines) {
    if (line.kind == kind) total += value_at(meter, line, now);
  }
  return total;
}

// The holder's side of a payment, whose line had come to `earlier` before it. Shares are of running totals
// and are rounded down, so they never pass what was paid.
void credit_payees(const State& state, const Meter& meter, const Charge paid, MoneySum earlier,
                   std::vector<Charge>& charges) {
  Money left = paid.amount;
  for (const Payee& payee : meter.payees) {
    const auto share_of = [&](MoneySum total) {
      const MoneySum share = total.times(payee.permille, kPermille);
      return share.times(kPermille) > total.times(payee.permille) ? share - Money{1} : share;
    };
    const Money credit = std::min(left, (share_of(earlier + paid.amount) - share_of(earlier)).amount());
    left = left - credit;
    const auto* reservation = state.find<Reservation>(payee.reservation_id);
    Charge& charge = charges.emplace_back(paid);
    charge.account = payee.account;
    charge.kind = paid.kind == ChargeKind::sublet ? ChargeKind::sublet_credit : ChargeKind::lending_credit;
    charge.rate = paid.rate.scaled(payee.permille, kPermille);
    charge.amount = -credit;
    // Who paid, and for what, is not the holder's to know.
    charge.resource_id = charge.reservation_id = payee.reservation_id;
    if (reservation != nullptr) charge.instance_type = reservation->instance_type;
    charge.tags = reservation != nullptr ? reservation->tags : Tags();
    charge.user = reservation != nullptr ? reservation->user : "";
    charge.gpus = payee.gpus;
    if (charge.part.node_gpus > 0) charge.part.gpus = payee.gpus;
  }
}

// Each amount is a difference of two rounded totals, so however usage is cut up, its sum is the same.
template <typename R>
void price_interval(const State& state, const R& record, Span starting_in, std::vector<Charge>& charges) {
  const Time now = state.now();
  const Meter& meter = record.meter;
  for (const MeterLine& line : meter.lines) {
    const bool charged_to_instances =
        std::same_as<R, Reservation> && line.kind == ChargeKind::reserved_use && !line.prepaid;
    if (line.quantity == 0 || charged_to_instances) continue;
    const Time first =
        meter.since >= starting_in.start ? meter.since : start_of_next_month(starting_in.start - Duration(1));
    for (Time from = first; from < std::min(now, starting_in.end); from = start_of_next_month(from)) {
      Charge& charge = charges.emplace_back(heading_of(state, record));
      charge.kind = line.kind;
      charge.span = {from, std::min(now, start_of_next_month(from))};
      charge.unit_seconds = line.quantity * charge.span.length().count();
      charge.rate = line.rate.scaled(kHour.count(), line.per.count());
      charge.part = line.part;
      if (charge.zone.empty()) charge.zone = line.part.zone;
      const Money value = (value_at(meter, line, charge.span.end) - value_at(meter, line, from)).amount();
      (line.prepaid ? charge.prepaid : charge.amount) = value;
      if (line.kind == ChargeKind::credit) charge.amount = -value;
      if (is_passed_on(line.kind)) credit_payees(state, meter, charge, value_at(meter, line, from), charges);
    }
  }
}

std::vector<Payee> payees_of(const State& /*state*/, const Reservation& /*reservation*/) {
  return {};
}

std::vector<Payee> payees_of(const State& state, const Instance& instance) {
  if (instance.tenure != Tenure::slot) return instance.lenders;
  return {{state.get<Reservation>(instance.reservation_id).account, instance.reservation_id, kPermille,
           state.gpus_of(instance.instance_type)}};
}

std::vector<Payee> payees_of(const State& /*state*/, const PodSlot& slot) {
  return slot.lenders;
}

// The same meter with the quantities that the record has now, and every total kept.
template <typename R>
Meter meter_for(const State& state, Meter meter, const R* record) {
  for (MeterLine& line : meter.lines) line.quantity = 0;
  meter.tags.clear();
  meter.payees.clear();
  if (record == nullptr) return meter;
  for (const MeterLine& want : lines_of(state, *record)) {
    if (is_passed_on(want.kind)) meter.payees = payees_of(state, *record);
    const auto same =
        std::ranges::find_if(meter.lines, [&](const MeterLine& line) { return is_same_line(line, want); });
    if (same != meter.lines.end()) {
      same->quantity = want.quantity;
    } else if (want.quantity > 0) {
      meter.lines.push_back(want);
    }
  }
  if constexpr (std::same_as<R, PodSlot>) {
    const auto* reservation = state.find<Reservation>(record->reservation_id);
    if (reservation != nullptr && record->claimed()) meter.tags = reservation->tags;
  }
  return meter;
}

Charge one_off(const State& state, const Reservation& reservation, ChargeKind kind, std::int64_t unit_seconds,
               Money amount) {
  Charge charge = heading_of(state, reservation);
  charge.kind = kind;
  charge.span = {state.now(), state.now()};
  charge.part = part_of_size(state, reservation.zone, reservation.instance_type);
  charge.unit_seconds = unit_seconds;
  charge.amount = amount;
  return charge;
}

template <typename R>
void remeter_all(Transaction& tx) {
  BySerial<R> records;
  for (const auto& [id, record] : tx.state().all<R>()) records.emplace(record.serial, &record);
  for (const auto& [serial, record] : records) remeter(tx, *record);
}

template <typename R>
Serial first_after(const BySerial<R>& records, Serial after) {
  const auto found = records.upper_bound(after);
  return found == records.end() ? std::numeric_limits<Serial>::max() : found->first;
}

}  // namespace

template <typename R>
std::optional<Meter> run_meter(Transaction& tx, const R* before, const R* after) {
  const Meter old = before != nullptr ? before->meter : Meter{};
  Meter next = meter_for(tx.state(), old, after);
  if (next.lines.empty()) return std::nullopt;
  if (before != nullptr) {
    if (next == old && after != nullptr && heading_of(tx.state(), *before) == heading_of(tx.state(), *after))
      return std::nullopt;
    std::vector<Charge> charges;
    price_interval(tx.state(), *before, kAllTime, charges);
    for (Charge& charge : charges) tx.charge(std::move(charge));
  }
  for (std::size_t index = 0; index < old.lines.size(); ++index) {
    next.lines[index].unit_seconds = unit_seconds_at(old, old.lines[index], tx.now());
  }
  next.since = tx.now();
  return next;
}

template std::optional<Meter> run_meter(Transaction&, const Reservation*, const Reservation*);
template std::optional<Meter> run_meter(Transaction&, const Instance*, const Instance*);
template std::optional<Meter> run_meter(Transaction&, const PodSlot*, const PodSlot*);

template <typename R>
void remeter(Transaction& tx, const R& record) {
  if (meter_for(tx.state(), record.meter, &record) != record.meter) tx.put(record);
}

template void remeter(Transaction&, const Reservation&);
template void remeter(Transaction&, const PodSlot&);

Decision<> decide(Transaction& tx, const RenewMeters& /*command*/) {
  remeter_all<Reservation>(tx);
  remeter_all<Instance>(tx);
  remeter_all<PodSlot>(tx);
  return {};
}

MoneySum idle_cost(const Reservation& reservation, Time now) {
  return value_of(reservation.meter, ChargeKind::reserved_idle, now) +
         value_of(reservation.meter, ChargeKind::pod_idle, now);
}

std::int64_t unit_seconds(const Meter& meter, ChargeKind kind, Time now) {
  std::int64_t total = 0;
  for (const MeterLine& line : meter.lines) {
    if (line.kind == kind) total += unit_seconds_at(meter, line, now);
  }
  return total;
}

void charge_once(Transaction& tx, const Reservation& reservation, ChargeKind kind, Span span, Money rate,
                 Money amount) {
  charge_once(tx, reservation, kind, reservation.count * span.length().count(), rate, amount);
}

void charge_once(Transaction& tx, const Reservation& reservation, ChargeKind kind, std::int64_t unit_seconds,
                 Money rate, Money amount) {
  Charge charge = one_off(tx.state(), reservation, kind, unit_seconds, amount);
  charge.rate = rate;
  tx.charge(std::move(charge));
}

GivenBack GivenBack::of(Money value, int refund_permille) {
  const Money refund = value.scaled(refund_permille, kPermille);
  return {refund, value - refund};
}

GivenBack& GivenBack::operator+=(const GivenBack& other) {
  refund += other.refund;
  forfeit += other.forfeit;
  return *this;
}

GivenBack give_back(Transaction& tx, const Reservation& reservation, const Payment& payment, Money value,
                    std::int64_t unit_seconds, int refund_permille) {
  const GivenBack given = GivenBack::of(value, refund_permille);
  const Money rate = payment.amount.scaled(kHour.count(), reservation.count * payment.span.length().count());
  const std::int64_t refunded_seconds = unit_seconds * refund_permille / kPermille;
  if (refund_permille > 0) {
    Charge refund = one_off(tx.state(), reservation, ChargeKind::refund, refunded_seconds, -given.refund);
    refund.rate = rate;
    refund.paid_at = payment.paid_at;
    tx.charge(std::move(refund));
  }
  if (given.forfeit != Money{}) {
    Charge forfeit =
        one_off(tx.state(), reservation, ChargeKind::forfeit, unit_seconds - refunded_seconds, {});
    forfeit.rate = rate;
    forfeit.prepaid = given.forfeit;
    tx.charge(std::move(forfeit));
  }
  return given;
}

GivenBack refund_unused_time(Transaction& tx, const Reservation& reservation, int refund_permille) {
  const std::vector<Payment> payments = payments_of(reservation);
  // Credits and refunds are rounded apart, so together they could pass what was paid.
  MoneySum kept = MoneySum() - value_of(reservation.meter, ChargeKind::credit, tx.now());
  for (const Payment& payment : payments) kept += payment.amount;
  GivenBack total;
  for (const Payment& payment : payments) {
    const Span left = payment.span.intersect({tx.now(), kForever});
    if (left.empty()) continue;
    const Money share = payment.amount.scaled(left.length().count(), payment.span.length().count());
    const Money value = std::clamp<MoneySum>(kept - total.refund - total.forfeit, {}, share).amount();
    total += give_back(tx, reservation, payment, value, reservation.count * left.length().count(),
                       refund_permille);
  }
  return total;
}

Serial accrue_next(const State& state, const AccountId& account, Serial after, Span starting_in,
                   std::vector<Charge>& charges) {
  const Holdings& holdings = state.holdings(account);
  const Serial next =
      std::min({first_after(holdings.reservations, after), first_after(holdings.instances, after),
                first_after(holdings.slots, after), first_after(holdings.paying_instances, after),
                first_after(holdings.paying_slots, after)});
  const auto accrue = [&](const auto& records) {
    const auto found = records.find(next);
    if (found == records.end()) return false;
    std::vector<Charge> all;
    price_interval(state, *found->second, starting_in, all);
    for (Charge& charge : all) {
      if (charge.account == account.text()) charges.push_back(std::move(charge));
    }
    return true;
  };
  const bool found = accrue(holdings.reservations) || accrue(holdings.instances) || accrue(holdings.slots) ||
                     accrue(holdings.paying_instances) || accrue(holdings.paying_slots);
  return found ? next : 0;
}

std::vector<Charge> accruing_charges(const State& state, const AccountId& account) {
  std::vector<Charge> charges;
  Serial after = 0;
  do {
    after = accrue_next(state, account, after, kAllTime, charges);
  } while (after != 0);
  return charges;
}

}  // namespace berth::ledger
