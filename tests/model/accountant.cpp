#include "model/accountant.h"

#include <algorithm>
#include <cmath>

#include "ledger/nodes/handover.h"
#include "ledger/queries.h"
#include "model/finding.h"
#include "model/small_fleet.h"

namespace berth::model {
namespace {

Money cost(Money hourly, int count, Duration time) {
  return hourly.scaled(count * time.count(), kHour.count());
}

// In millionths, unrounded.
long double exact_cost(Money hourly, int count, Duration time) {
  return static_cast<long double>(hourly.micros) * count * time.count() / kHour.count();
}

// A size costs its share of the node's eight GPUs.
Money price_of(const std::string& type) {
  return type == kType ? kPrice : kPrice.scaled(std::stoi(type.substr(type.rfind('-') + 1)), 8);
}

Money pod_rate(const PodShape& shape, int permille) {
  const auto share = [&](std::int64_t asked, std::int64_t present) {
    return kPrice.scaled(std::min(asked, present) * permille, present * 1000);
  };
  return std::max({share(shape.gpus, 8), share(shape.millicpus, 64'000), share(shape.memory_mib, 524'288)});
}

// What one slot of a block or subscription was paid for this time, which lies within one payment.
long double paid_for(const Reservation& reservation, Span time) {
  const auto share = [&](Money amount, Span span) {
    return span.contains(time.start) ? static_cast<long double>(amount.micros) * time.length().count() /
                                           span.length().count() / reservation.count
                                     : 0;
  };
  long double paid = 0;
  for (const Instalment& instalment : reservation.instalments())
    paid += share(instalment.amount, instalment.month);
  if (reservation.form() != Form::blocks) return paid;
  for (const Period& period : reservation.periods()) paid += share(period.fee, period.span);
  return paid;
}

int count_without_host(const StoredRecords& stored, const Reservation& reservation) {
  int count = 0;
  for (const auto& [id, slot] : stored.all<PodSlot>()) {
    if (slot.reservation_id != reservation.id || slot.claimed()) continue;
    const auto* host = stored.find<Instance>(slot.host);
    if (host == nullptr || host->gave_up()) ++count;
  }
  return count;
}

// The ledger rounds each of a record's running totals, which for pods and instalments are not whole.
void note_rounding(Accountant::Rounded& rounded, const Charge& charge) {
  // A lender's share is rounded anew whenever it has had a pause.
  if (charge.kind == ChargeKind::lending_credit) {
    rounded.emplace(charge.source, charge.kind, charge.rate,
                    charge.resource_id + format_time(charge.span.start));
  } else if (!charge.span.empty() && (charge.part.gpus > 0 || charge.kind == ChargeKind::credit)) {
    rounded.emplace(charge.source, charge.kind, charge.rate, charge.zone);
  }
}

Money instalments_due(const Reservation& reservation, Time now) {
  Money due;
  for (const Instalment& instalment : reservation.instalments()) {
    if (instalment.charged) due += instalment.amount;
    require(instalment.charged == (instalment.month.start <= now), "an instalment of {} is not on time",
            reservation.id);
  }
  return due;
}

}  // namespace

void Accountant::pass(const StoredRecords& stored, Duration time) {
  const Span span{now_, now_ + time};
  now_ = span.end;
  for (const auto& [id, reservation] : stored.all<Reservation>()) {
    if (reservation.state != ReservationState::active) continue;
    long double& owed = owed_[reservation.account];
    const int unused = reservation.count - reservation.used();
    const int taken = span.start >= reservation.timetable.terminate_at ? reservation.hourly().taken_back : 0;
    if (reservation.prepaid()) {
      owed -= reservation.short_by() * paid_for(reservation, span);
    } else if (reservation.form() == Form::pods) {
      const int usable = unused - std::max(taken, count_without_host(stored, reservation));
      owed += exact_cost(pod_rate(reservation.pods().shape, policy_.pod_idle_rate_permille),
                         std::max(usable, 0), time);
    } else {
      owed += exact_cost(price_of(reservation.instance_type),
                         std::max(unused - reservation.short_by() - taken, 0), time);
    }
  }
  for (const auto& [id, instance] : stored.all<Instance>()) {
    const Money price = price_of(instance.instance_type);
    const Money spot = price.scaled(policy_.spot_rate_permille, 1000);
    if (instance.tenure == Tenure::slot) {
      const Reservation& reservation = *stored.find<Reservation>(instance.reservation_id);
      const bool put_out = instance.leaving() && instance.terminate_at <= instance.changed_at &&
                           instance.terminate_at >= reservation.timetable.terminate_at;
      if (!reservation.prepaid() && !put_out) owed_[instance.account] += exact_cost(price, 1, time);
      if (instance.state != InstanceState::running) continue;
      owed_[instance.account] += exact_cost(instance.sublet_rate, 1, time);
      owed_[reservation.account] -= exact_cost(instance.sublet_rate, 1, time);
    } else if (instance.state == InstanceState::running && instance.role() == Role::machine) {
      // Work whose prepaid slot was taken away has its last two minutes free.
      const Money interruptible = instance.ends_with_slot ? Money{} : spot;
      pay(instance.account, exact_cost(instance.tenure == Tenure::hold ? price : interruptible, 1, time),
          instance.lenders);
    }
  }
  for (const auto& [id, slot] : stored.all<PodSlot>()) {
    if (!slot.claimed()) continue;
    const Money rate = pod_rate(slot.shape, policy_.pod_rate_permille);
    pay(slot.account,
        exact_cost(slot.interruptible ? rate.scaled(policy_.spot_rate_permille, 1000) : rate, 1, time),
        slot.lenders);
  }
}

void Accountant::pay(const std::string& account, long double amount, const std::vector<Payee>& lenders) {
  owed_[account] += amount;
  for (const Payee& lender : lenders) owed_[lender.account] -= amount * lender.permille / 1000;
}

void Accountant::note_charge(const Charge& charge) {
  charged_[charge.account] += charge.amount;
  note_rounding(rounded_[charge.account], charge);
}

void Accountant::note_success(const StoredRecords& stored, Time now, const Command& command,
                              const Answer& answer) {
  if (const auto* purchase = std::get_if<PurchaseBlock>(&command)) {
    const BlockOffering& offering = purchase->offering;
    const Money list = cost(price_of(offering.instance_type), offering.count, offering.span.length());
    require(offering.fee >= list.scaled(policy_.price_floor_permille, 1000) &&
                offering.fee <= list.scaled(policy_.price_ceiling_permille, 1000),
            "a block's fee is outside the floor and the ceiling");
    owed_[purchase->caller.account] += offering.fee.micros;
  } else if (const auto* extension = std::get_if<ExtendBlock>(&command)) {
    owed_[extension->caller.account] += extension->offering.fee.micros;
  } else if (const auto* adjustment = std::get_if<Adjust>(&command)) {
    owed_[adjustment->id] += adjustment->amount.micros;
  } else if (const auto* revoke = std::get_if<Revoke>(&command)) {
    const auto* reservation = stored.find<Reservation>(revoke->id);
    if (reservation == nullptr) return;
    owed_[reservation->account] -= answer.refund.micros;
    if (reservation->form() != Form::blocks) return;
    Money unused;
    for (const Period& period : reservation->periods()) {
      const Span rest = period.span.intersect({now, kForever});
      if (!rest.empty()) unused += period.fee.scaled(rest.length().count(), period.span.length().count());
    }
    // Credits and refunds are rounded apart, and together may not pass what was paid.
    const bool credited =
        std::ranges::count(reservation->meter.lines, ChargeKind::credit, &MeterLine::kind) > 0;
    require(answer.refund == unused || (credited && answer.refund == unused - Money{1}),
            "{} was refunded ${}, not ${}", revoke->id, format_money(answer.refund), format_money(unused));
  }
}

void Accountant::note_change(const Reservation* before, const Reservation& after, Time now) {
  now_ = now;
  if (after.finished()) return;
  owed_[after.account] += instalments_due(after, now).micros;
  if (before == nullptr) return;
  for (const Instalment& instalment : before->instalments()) {
    if (instalment.charged) owed_[after.account] -= instalment.amount.micros;
  }
}

void Accountant::require_balance(const State& state) const {
  for (const auto& [id, account] : state.all<Account>()) {
    Money billed = charged(id);
    Rounded rounded = rounded_.contains(id) ? rounded_.at(id) : Rounded{};
    for (const Charge& charge : accruing_charges(state, id)) {
      billed += charge.amount;
      note_rounding(rounded, charge);
    }
    const long double owed = owed_.contains(id) ? owed_.at(id) : 0;
    require(std::abs(billed.micros - owed) < rounded.size() + 0.5, "{} was billed ${}, and owes ${}",
            account.name, format_money(billed), format_money({std::llround(owed)}));
  }
}

Money Accountant::charged(const std::string& account) const {
  return charged_.contains(account) ? charged_.at(account) : Money{};
}

}  // namespace berth::model
