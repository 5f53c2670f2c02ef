#include "ledger/compute/tenure.h"

#include <algorithm>
#include <list>

#include "base/core/invariant.h"
#include "ledger/billing/lots.h"
#include "ledger/billing/meter_lines.h"
#include "ledger/engine/checks.h"
#include "ledger/idle/measured_use.h"
#include "ledger/nodes/cluster_nodes.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/holding.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

const Pool& pool_of(const State& state, const Instance& instance) {
  return instance.is_slice() ? *state.find_pool(instance.zone, instance.instance_type)
                             : *state.island(instance.island).pool;
}

void count_use(Reservation& draft, const Site& site, int change) {
  const auto placement =
      std::ranges::find_if(draft.placements, [&](const Placement& it) { return it.is_at(site); });
  invariant(placement != draft.placements.end(), "an instance is on an island where its reservation is not");
  placement->used += change;
  invariant(placement->used >= 0 && placement->idle() >= 0, "a reservation's slots are miscounted");
  placement->short_by = std::min(placement->short_by, placement->idle());
}

void follow_timetable(Instance& draft, const Timetable& timetable) {
  draft.timetable = timetable;
  if (draft.holds_for_ever()) {
    draft.hold.start = timetable.held_until;
  } else if (draft.leaving()) {
    draft.release_due = timetable.held_until;
  }
}

bool may_become_on_demand(const Transaction& tx, const Instance& instance) {
  const IslandState& island = tx.state().island(instance.island);
  const Pool& pool = pool_of(tx.state(), instance);
  const Span for_ever{tx.now(), kForever};
  return !instance.ends_with_slot && sells_on_demand(tx.state(), island) &&
         may_buy(tx.state(), instance.account, Form::on_demand) && !is_earmarked(tx.state(), instance.node) &&
         room_at(tx, pool, instance.site(), for_ever) > 0 &&
         allowance(tx, instance.account, Quota::instances, pool.gpus(), for_ever).count > 0;
}

// Gives a draft of the instance with no tenure.
Instance leave_slot(Transaction& tx, const Instance& instance, Slots slots) {
  Instance draft = instance;
  const Reservation& reservation = tx.get<Reservation>(instance.reservation_id);
  give_up_tenure(tx, draft);
  if (slots == Slots::go_too) {
    tx.edit(reservation, [&](Reservation& edited) { add_slots(edited, instance.site(), -1); });
  }
  if (!draft.ends_with_slot) draft.terminate_at = kForever;
  return draft;
}

const Placement* idle_slot_for(const Reservation& reservation, const Instance& instance) {
  const Placement* chosen = nullptr;
  for (const Placement& placement : reservation.placements) {
    if (placement.idle() == 0) continue;
    if (placement.is_at(instance.site())) return &placement;
    if (chosen == nullptr || placement.short_by > chosen->short_by) chosen = &placement;
  }
  return chosen;
}

// Brings an idle slot to the instance, since running work never moves.
bool try_to_absorb(Transaction& tx, const Reservation& reservation, const Instance& instance) {
  const IslandState& island = tx.state().island(instance.island);
  const Placement* from = idle_slot_for(reservation, instance);
  if (from == nullptr) return false;
  if (!instance.holds_for_ever() && is_earmarked(tx.state(), instance.node)) return false;
  if (!from->is_at(instance.site())) {
    const Span span{tx.now(), reservation.timetable.held_until};
    const auto has_room = [&] {
      return instance.is_slice() ? room_at(tx, pool_of(tx.state(), instance), instance.site(), span) > 0
                                 : island.unsold(span) > 0;
    };
    if (!island.sells(Form::reservations) || (!instance.holds_for_ever() && !has_room())) return false;
    carry_out(
        tx, {{&reservation, &tx.state().island(from->island), &island, 1, from->host, instance.host_number}});
  }
  tx.edit(instance, [&](Instance& draft) { occupy_slot(tx, reservation, draft); });
  return true;
}

std::list<const Instance*> absorbable_by(const Reservation& reservation, const Pool& pool) {
  std::list<const Instance*> instances;
  const auto found = pool.absorbable.find(reservation.account);
  if (found == pool.absorbable.end()) return instances;
  for (const auto& [serial, instance] : found->second) {
    if (matches(reservation, *instance)) instances.push_back(instance);
  }
  return instances;
}

}  // namespace

Timetable timetable_for(const Policy& policy, Time end) {
  if (end == kForever) return {};
  const Time terminate_at = end - policy.terminate_before;
  return {end - policy.warn_before, terminate_at, std::max(end, terminate_at + policy.turnaround)};
}

void move_end(Transaction& tx, const Reservation& reservation, Time end, Timetable timetable) {
  tx.edit(reservation, [&](Reservation& edited) {
    edited.span.end = end;
    edited.timetable = timetable;
    edited.warned = false;
    if (!edited.prepaid()) edited.edit_hourly().taken_back = 0;
  });
  for (const Instance* instance : snapshot(tx.state().instances_in(reservation.id))) {
    tx.edit(*instance, [&](Instance& draft) {
      follow_timetable(draft, timetable);
      if (!makes_way_for_maintenance(tx.state(), *instance)) draft.terminate_at = kForever;
    });
  }
}

void occupy_slot(Transaction& tx, const Reservation& reservation, Instance& draft) {
  tx.edit(reservation, [&](Reservation& edited) {
    take_from_lot(edited, draft);
    count_use(edited, draft.site(), 1);
    if (!is_slurm(tx.state(), draft.cluster())) edited.no_show_after.reset();
    stir(edited.activity, tx.now());
    if (edited.hourly().taken_back > 0) --edited.edit_hourly().taken_back;
  });
  draft.tenure = Tenure::slot;
  draft.reservation_id = reservation.id;
  draft.guest = draft.account != reservation.account;
  draft.sublet_rate = reservation.terms_for(draft.account).rate;
  draft.lenders.clear();
  stir(draft.activity, tx.now());
  draft.ends_with_slot = reservation.prepaid() || draft.role() != Role::machine;
  follow_timetable(draft, reservation.timetable);
}

void hold_for_ever(const State& state, Instance& draft) {
  draft.tenure = Tenure::hold;
  draft.hold = {state.now(), kForever};
  draft.rate = price_for(state, draft.account, pool_of(state, draft));
}

void make_interruptible(const State& state, Instance& draft) {
  draft.tenure = Tenure::interruptible;
  draft.hold = {};
  draft.timetable = {};
  const bool billed = draft.role() == Role::machine && !draft.ends_with_slot;
  draft.rate = billed ? spot_rate(state, draft.account, pool_of(state, draft)) : Money{};
}

void give_up_tenure(Transaction& tx, Instance& draft) {
  if (draft.tenure == Tenure::slot) {
    tx.edit(tx.get<Reservation>(draft.reservation_id), [&](Reservation& edited) {
      return_to_lot(edited, draft);
      count_use(edited, draft.site(), -1);
      stir(edited.activity, tx.now());
      if (is_cut_short(draft, edited)) ++edited.edit_hourly().taken_back;
    });
  }
  draft.tenure = Tenure::none;
  draft.reservation_id.clear();
  draft.hold = {};
  draft.timetable = {};
  draft.rate = {};
  draft.lot = 0;
  draft.sublet_rate = {};
  draft.lenders.clear();
  for (const PodSlot* slot : snapshot(tx.state().slots_on(draft.id))) {
    if (!slot->lenders.empty()) tx.edit(*slot, [](PodSlot& edited) { edited.lenders.clear(); });
  }
  stir(draft.activity, tx.now());
}

void displace(Transaction& tx, std::vector<const Instance*> instances, Slots slots) {
  std::sort(instances.begin(), instances.end(), [](auto* a, auto* b) { return a->serial < b->serial; });
  std::vector<Instance> unplaced;
  for (const Instance* instance : instances) {
    if (instance->role() != Role::machine && instance->live()) {
      terminate(tx, *instance, {"Server.ReservationEnded", "Its reservation has ended or shrunk"});
    }
    if (instance->leaving() && slots == Slots::stay) continue;
    const Time held_until = instance->holds_for_ever() ? kForever : instance->timetable.held_until;
    Instance draft = leave_slot(tx, *instance, slots);
    if (!instance->holds_for_ever() && !instance->leaving()) {
      unplaced.push_back(std::move(draft));
      continue;
    }
    // It takes over its slot's place on the calendar, so it needs no room.
    hold_for_ever(tx.state(), draft);
    draft.hold.end = held_until;
    if (draft.hold.empty()) {
      draft.hold = {};
      draft.tenure = Tenure::overdue;
    }
    tx.put(std::move(draft));
  }

  for (Instance& draft : unplaced) {
    if (may_become_on_demand(tx, draft)) {
      hold_for_ever(tx.state(), draft);
    } else {
      make_interruptible(tx.state(), draft);
    }
    const Instance& instance = tx.put(std::move(draft));
    if (instance.tenure != Tenure::interruptible) continue;
    if (instance.node.empty()) {
      terminate(tx, instance, kNoCapacity);
    } else if (instance.ends_with_slot && instance.terminate_at > tx.now() + kInterruptionNotice) {
      give_notice(tx, instance, tx.now() + kInterruptionNotice);
    }
  }
}

bool matches(const Reservation& reservation, const Instance& instance) {
  if (reservation.personal && instance.account == reservation.account && instance.user != reservation.user)
    return false;
  const CapacityOptions options = reservation.options();
  return options.platform == instance.machine().platform && options.tenancy == instance.machine().tenancy;
}

int grow_by_absorbing(Transaction& tx, const Reservation& reservation, int most) {
  const Pool& pool = *tx.state().find_pool(reservation.zone, reservation.instance_type);
  const auto found = pool.absorbable.find(reservation.account);
  if (!reservation.open() || reservation.state != ReservationState::active || found == pool.absorbable.end())
    return 0;
  int grown = 0;
  for (const Instance* instance : snapshot(found->second)) {
    if (grown == most) break;
    if (!instance->holds_for_ever() || !matches(reservation, *instance)) continue;
    if (!tx.state().island(instance->island).sells(Form::reservations)) continue;
    tx.edit(reservation, [&](Reservation& edited) { add_slots(edited, instance->site(), 1); });
    tx.edit(*instance, [&](Instance& draft) { occupy_slot(tx, reservation, draft); });
    ++grown;
  }
  return grown;
}

void absorb(Transaction& tx, const AccountId& account, const Pool& pool) {
  const auto open = pool.open_reservations.find(account);
  if (open == pool.open_reservations.end() || !pool.absorbable.contains(account)) return;
  // By all that decides a match, so that many reservations do not each look at every instance.
  std::map<std::tuple<std::string, std::string, std::string>, std::list<const Instance*>> outside;
  for (const Reservation* reservation : snapshot(open->second)) {
    const auto has_room = [&] {
      return reservation->used() + reservation->owed_to_clusters() < reservation->count;
    };
    if (reservation->account != account || !has_room()) continue;
    const auto [entry, fresh] =
        outside.try_emplace({reservation->options().platform, reservation->options().tenancy,
                             reservation->personal ? reservation->user : ""});
    std::list<const Instance*>& instances = entry->second;
    if (fresh) instances = absorbable_by(*reservation, pool);
    for (auto next = instances.begin(); next != instances.end() && has_room();) {
      next = try_to_absorb(tx, *reservation, **next) ? instances.erase(next) : std::next(next);
    }
  }
}

}  // namespace berth::ledger
