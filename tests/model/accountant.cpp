#include "model/accountant.h"

#include "ledger/queries.h"
#include "model/finding.h"
#include "model/small_fleet.h"

namespace berth::model {
namespace {

constexpr int kGpusPerNode = 8;

Money cost(Money hourly, int count, Duration time) {
  return hourly.scaled(count * time.count(), kHour.count());
}

Money gpu_rate(int gpus, int permille) {
  return kPrice.scaled(std::int64_t{gpus} * permille, kGpusPerNode * 1000);
}

Money instalments_due(const Reservation& reservation, Time now) {
  Money due;
  for (const Instalment& instalment : reservation.instalments) {
    if (instalment.charged) due += instalment.amount;
    require(instalment.charged == (instalment.month.start <= now), "an instalment of {} is not on time",
            reservation.id);
  }
  return due;
}

}  // namespace

void Accountant::pass(const Books& books, Duration time) {
  const Money spot = kPrice.scaled(policy_.spot_rate_permille, 1000);
  for (const auto& [id, reservation] : books.all<Reservation>()) {
    if (reservation.state != ReservationState::active) continue;
    Money& owed = owed_[reservation.account];
    const int idle_and_usable = reservation.count - reservation.used() - reservation.short_by();
    if (reservation.prepaid()) {
      owed += -cost(reservation.rate, reservation.short_by(), time);
    } else if (reservation.form == Form::pods) {
      owed +=
          cost(gpu_rate(reservation.pods.shape.gpus, policy_.pod_idle_rate_permille), idle_and_usable, time);
    } else {
      owed += cost(kPrice, idle_and_usable, time);
    }
  }
  for (const auto& [id, instance] : books.all<Instance>()) {
    if (instance.tenure == Tenure::slot) {
      if (!books.find<Reservation>(instance.reservation_id)->prepaid()) {
        owed_[instance.account] += cost(kPrice, 1, time);
      }
    } else if (instance.state == InstanceState::running && instance.role == Role::machine) {
      // Work whose prepaid slot was taken away has its last two minutes free.
      const Money interruptible = instance.ends_with_slot ? Money{} : spot;
      owed_[instance.account] += cost(instance.tenure == Tenure::hold ? kPrice : interruptible, 1, time);
    }
  }
  for (const auto& [id, slot] : books.all<Slot>()) {
    if (!slot.claimed()) continue;
    const Money rate = gpu_rate(slot.shape.gpus, policy_.pod_rate_permille);
    owed_[slot.account] +=
        cost(slot.interruptible ? rate.scaled(policy_.spot_rate_permille, 1000) : rate, 1, time);
  }
}

void Accountant::note_success(const Books& books, Time now, const Command& command, const Answer& answer) {
  if (const auto* purchase = std::get_if<PurchaseBlock>(&command)) {
    const BlockOffering& offering = purchase->offering;
    const Money list = cost(kPrice, offering.count, offering.span.length());
    require(offering.fee >= list.scaled(policy_.price_floor_permille, 1000) &&
                offering.fee <= list.scaled(policy_.price_ceiling_permille, 1000),
            "a block's fee is outside the floor and the ceiling");
    owed_[purchase->caller.account] += offering.fee;
  } else if (const auto* extension = std::get_if<ExtendBlock>(&command)) {
    owed_[extension->caller.account] += extension->offering.fee;
  } else if (const auto* revoke = std::get_if<Revoke>(&command)) {
    const auto* reservation = books.find<Reservation>(revoke->id);
    if (reservation == nullptr) return;
    owed_[reservation->account] += -answer.refund;
    if (reservation->form != Form::blocks) return;
    Money unused;
    for (const Period& period : reservation->periods) {
      const Span rest = period.span.intersect({now, kForever});
      if (!rest.empty()) unused += period.fee.scaled(rest.length().count(), period.span.length().count());
    }
    require(answer.refund == unused, "{} was refunded ${}, not ${}", revoke->id, format_money(answer.refund),
            format_money(unused));
  }
}

void Accountant::note_change(const Reservation* before, const Reservation& after, Time now) {
  if (after.finished()) return;
  owed_[after.account] += instalments_due(after, now);
  if (before == nullptr) return;
  for (const Instalment& instalment : before->instalments) {
    if (instalment.charged) owed_[after.account] += -instalment.amount;
  }
}

void Accountant::require_balance(const State& state) const {
  for (const auto& [id, account] : state.all<Account>()) {
    Money billed = charged(id);
    for (const Charge& charge : accruing_charges(state, id)) billed += charge.amount;
    const Money owed = owed_.contains(id) ? owed_.at(id) : Money{};
    require(billed == owed, "{} was billed ${}, and owes ${}", account.name, format_money(billed),
            format_money(owed));
  }
}

Money Accountant::charged(const std::string& account) const {
  return charged_.contains(account) ? charged_.at(account) : Money{};
}

}  // namespace berth::model
