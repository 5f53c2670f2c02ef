#include "ledger/idle/lending.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

// A node that is earmarked for maintenance after the reservation stands for one of its slots, and is not
// free.
int earmarked_for(const IslandState& island, const Reservation& reservation) {
  return static_cast<int>(std::ranges::count_if(
      island.maintenance, [&](const auto& entry) { return entry.second->holder == reservation.id; }));
}

int slots_lent(const IslandState& island, HostNumber host, const Reservation& reservation) {
  int left = std::min(reservation.lending.count, reservation.available());
  for (const Placement& placement : reservation.placements) {
    const int count = std::min(left, placement.idle() - placement.short_by);
    if (placement.host == host && placement.island == island.name())
      return host != 0 ? count : std::max(0, count - earmarked_for(island, reservation));
    left -= count;
  }
  return 0;
}

// The least that is free at any time in the span, if the calendar is full at `limit`.
int least_free(const Calendar& calendar, int limit, const NetChange& lent, Span span) {
  int least = std::numeric_limits<int>::max();
  lent.for_each_piece(
      span, [&](Span piece, int more) { least = std::min(least, limit - calendar.peak(piece) + more); });
  return least;
}

// What interruptible work may use at one site, in the order in which it is handed out: nodes, or a host's
// GPUs.
class Supply {
 public:
  explicit Supply(int unsold) : parts_{{nullptr, std::max(0, unsold)}} {}

  void add(const Reservation& lender, int count) { parts_.emplace_back(&lender, count); }

  // The lenders of the next so many, each of which has `gpus`. Work that is on its way out may find none
  // left.
  std::vector<Payee> take(int count, int gpus) {
    std::vector<Payee> lenders;
    for (int left = count; left > 0 && !parts_.empty();) {
      auto& [lender, rest] = parts_.front();
      const int taken = std::min(left, rest);
      if (lender != nullptr && taken > 0)
        lenders.push_back({lender->account, lender->id,
                           lender->lending.credit_permille.value() * taken / count, taken * gpus});
      left -= taken;
      rest -= taken;
      if (rest == 0) parts_.pop_front();
    }
    return lenders;
  }

 private:
  std::deque<std::pair<const Reservation*, int>> parts_;
};

using Borrowers = std::map<Serial, std::pair<const Instance*, std::vector<Payee>>>;

// Whatever shares a borrowed node pays its lender for its own GPUs.
std::vector<Payee> for_part(std::vector<Payee> lenders, int gpus) {
  for (Payee& lender : lenders) lender.gpus = gpus;
  return lenders;
}

// Work that has been given notice comes last, since it is the one that no longer has room.
std::vector<const Instance*> in_turn(const BySerial<Instance>& interruptible) {
  std::vector<const Instance*> instances = snapshot(interruptible);
  std::erase_if(instances, [](const Instance* it) { return !it->live(); });
  std::ranges::stable_sort(instances, {}, &Instance::noticed);
  return instances;
}

void find_node_borrowers(const State& state, const IslandState& island, Borrowers& borrowers) {
  Supply supply(island.unsold({state.now(), state.now() + kSecond}));
  for (const auto& [serial, lender] : island.lenders) supply.add(*lender, slots_lent(island, 0, *lender));
  for (const Instance* instance : in_turn(island.interruptible)) {
    if (is_on_lent_node(state, *instance)) continue;
    const std::vector<Payee> lenders = supply.take(1, island.node_gpus());
    if (lenders.empty()) continue;
    borrowers[instance->serial] = {instance, lenders};
    for (const auto& [number, machine] : island.host(instance->host_number).machines) {
      if (machine->live())
        borrowers[number] = {machine, for_part(lenders, state.gpus_of(machine->instance_type))};
    }
  }
}

void find_slice_borrowers(const State& state, const IslandState& island, Borrowers& borrowers) {
  std::map<HostNumber, Supply> supplies;
  for (const Instance* machine : in_turn(island.interruptible_slices)) {
    const HostState& host = island.host(machine->host_number);
    const auto [entry, fresh] =
        supplies.try_emplace(machine->host_number, island.node_gpus() - host.gpus.load_at(state.now()));
    for (auto next = host.reservations.begin(); fresh && next != host.reservations.end(); ++next) {
      const Reservation& lender = *next->second;
      entry->second.add(
          lender, slots_lent(island, machine->host_number, lender) * state.gpus_of(lender.instance_type));
    }
    std::vector<Payee> lenders = entry->second.take(state.gpus_of(machine->instance_type), 1);
    if (!lenders.empty()) borrowers[machine->serial] = {machine, std::move(lenders)};
  }
}

}  // namespace

int unsold_or_lent(const IslandState& island, Span span) {
  NetChange lent;
  for (const auto& [serial, lender] : island.lenders)
    lent.add(hold_span(*lender), slots_lent(island, 0, *lender));
  return least_free(island.calendar, island.sellable(), lent, span);
}

int gpus_unsold_or_lent(const State& state, const IslandState& island, const HostState& host, Span span) {
  NetChange lent;
  for (const auto& [serial, lender] : host.reservations) {
    if (lender->lending.count == 0) continue;
    for (const Placement& placement : lender->placements) {
      if (placement.island != island.name() || &island.host(placement.host) != &host) continue;
      lent.add(hold_span(*lender),
               slots_lent(island, placement.host, *lender) * state.gpus_of(lender->instance_type));
    }
  }
  return least_free(host.gpus, island.node_gpus(), lent, span);
}

void assign_lenders(Transaction& tx, const IslandState& island) {
  if (island.borrowers.empty() &&
      (island.lenders.empty() || (island.interruptible.empty() && island.interruptible_slices.empty())))
    return;
  Borrowers borrowers;
  for (const auto& [serial, instance] : island.borrowers) borrowers[serial] = {instance, {}};
  find_node_borrowers(tx.state(), island, borrowers);
  find_slice_borrowers(tx.state(), island, borrowers);
  for (const auto& [serial, borrower] : borrowers) {
    const Instance& instance = *borrower.first;
    const std::vector<Payee>& lenders = borrower.second;
    if (instance.lenders != lenders) tx.edit(instance, [&](Instance& draft) { draft.lenders = lenders; });
    for (const PodSlot* slot : snapshot(tx.state().slots_on(instance.id)))
      tx.edit(*slot, [&](PodSlot& draft) { draft.lenders = for_part(lenders, draft.shape.gpus); });
  }
}

int borrowed_gpus(const State& state, const Reservation& reservation) {
  int gpus = 0;
  const auto count = [&](const auto& payers) {
    for (const auto& [serial, payer] : payers) {
      for (const Payee& lender : payer->lenders)
        gpus += lender.reservation_id == reservation.id ? lender.gpus : 0;
    }
  };
  count(state.holdings(reservation.account).paying_instances);
  count(state.holdings(reservation.account).paying_slots);
  return gpus;
}

Decision<> decide(Transaction& tx, const Lend& command) {
  const Reservation& reservation = *BERTH_TRY(own_live_reservation(tx.state(), command.caller, command.id));
  if (reservation.form() == Form::pods) {
    return refuse(
        Code::unsupported_operation,
        "{} is a pod reservation. Only capacity reservations, blocks and subscriptions can be lent.",
        reservation.id);
  }
  if (command.count && (*command.count < 0 || *command.count > reservation.count)) {
    return refuse(Code::invalid_value, "The count to lend must be from 0 to the {} that {} has, not {}.",
                  reservation.count, reservation.id, *command.count);
  }
  tx.edit(reservation, [&](Reservation& edited) {
    edited.lending = {command.count.value_or(kMaxInstanceCount),
                      edited.lending.credit_permille.value_or(tx.policy().lending_credit_permille)};
  });
  return {};
}

}  // namespace berth::ledger
