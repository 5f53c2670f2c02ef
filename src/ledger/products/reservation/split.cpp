#include "ledger/products/reservation/split.h"

#include <algorithm>

#include "base/core/text.h"
#include "ledger/billing/billing.h"
#include "ledger/billing/lots.h"
#include "ledger/budgets/check.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/idle/measured_use.h"
#include "ledger/placement/packer.h"
#include "ledger/products/reservation/loose_slots.h"

namespace berth::ledger {
namespace {

Decision<const Reservation*> divisible_reservation(const State& state, const Caller& caller,
                                                   const ReservationId& id) {
  const Reservation* it = BERTH_TRY(own_live_reservation(state, caller, id));
  if (it->form() != Form::reservations) {
    const char* advice = "a pod reservation. Resize it, and reserve the rest apart";
    if (it->form() == Form::blocks)
      advice = "a capacity block. To let a team use part of it, share it with a cap";
    if (it->form() == Form::subscriptions)
      advice = "a node subscription. To let others use part of it, lend it or associate a cluster";
    return refuse(Code::unsupported_operation,
                  "Only capacity reservations can give or take slots, and {} is {}.", id, advice);
  }
  if (it->set_aside.marked()) return refuse(Code::incorrect_state, "{} is set aside.", id);
  if (state.now() < it->timetable.terminate_at) return it;
  return refuse(Code::incorrect_state, "{} is ending, so it can neither give nor take slots.", id);
}

// Which island will serve a cluster is settled only when its nodes are delivered.
Decision<> check_clusters_served(const Reservation& from) {
  if (from.owed_to_clusters() == 0 || from.placements.size() == 1) return {};
  return refuse(
      Code::incorrect_state,
      "{} is on several islands, and a cluster still waits for {} of it. Dissociate it first, or wait.",
      from.id, count_of(from.owed_to_clusters(), "node"));
}

Decision<> check_may_split(const State& state, const Reservation& from, const SplitReservation& command) {
  BERTH_TRY(check_tags(command.tags));
  if (command.count >= from.count) {
    return refuse(Code::invalid_value, "{} has {}, and a split must leave it at least one.", from.id,
                  count_of(from.count, "slot"));
  }
  const auto is_counted = [&](const auto& entry) {
    const Reservation& it = *entry.second;
    return it.account == from.account && it.form() == Form::reservations && !it.finished();
  };
  if (std::ranges::count_if(state.holdings(from.account).reservations, is_counted) < most_dormant(state))
    return {};
  return refuse(
      Code::quota_exceeded,
      "An account that has {} capacity reservations can split off no more. Move some together first.",
      most_dormant(state));
}

Decision<> check_alike(const State& state, const Reservation& from, const Reservation& to) {
  const auto same = [&](std::string_view what, bool holds) -> Decision<> {
    if (holds) return {};
    return refuse(Code::invalid_combination, "Slots cannot move from {} to {}, which has another {}.",
                  from.id, to.id, what);
  };
  const auto credit_of = [&](const Reservation& it) {
    return it.lending.credit_permille.value_or(state.policy().lending_credit_permille);
  };
  BERTH_TRY(same("instance type", from.instance_type == to.instance_type));
  BERTH_TRY(same("availability zone", from.zone == to.zone));
  BERTH_TRY(same("platform", from.options().platform == to.options().platform));
  BERTH_TRY(same("tenancy", from.options().tenancy == to.options().tenancy));
  BERTH_TRY(same("start", std::max(state.now(), from.span.start) == std::max(state.now(), to.span.start)));
  BERTH_TRY(same("end", from.span.end == to.span.end));
  // The policy has changed between their sales.
  BERTH_TRY(same("timetable for its end", from.timetable == to.timetable));
  BERTH_TRY(same("limit on idleness", from.activity.reclaim_after == to.activity.reclaim_after));
  return same("share of what borrowers pay", credit_of(from) == credit_of(to));
}

// Otherwise a new reservation of one slot would wind back the clocks of any number.
Decision<> check_gains_no_time(const State& state, const Reservation& from, const Reservation& to) {
  if (state.policy().max_booking_length && to.span.start > from.span.start) {
    return refuse(
        Code::incorrect_state,
        "Nothing can be held here for longer than {}, so slots cannot move to a reservation that began "
        "later. Move those of {} to {} instead.",
        format_duration(*state.policy().max_booking_length), to.id, from.id);
  }
  const bool shows_later = from.no_show_at() < from.span.end && to.no_show_at() > from.no_show_at();
  const bool idles_later = idle_clock_runs(state, from) && to.activity.idle_since > from.activity.idle_since;
  if (to.used() > 0 || !(shows_later || idles_later)) return {};
  return refuse(
      Code::incorrect_state,
      "{} will be taken back unless it is used, and a move to {} would put that off. Run something in "
      "either first.",
      from.id, to.id);
}

Decision<> check_may_move(const State& state, const Reservation& from, const Reservation& to,
                          const SplitReservation& command) {
  if (!command.tags.empty()) return refuse(Code::invalid_combination, "Tags are only for a new reservation.");
  if (from.id == to.id)
    return refuse(Code::invalid_combination, "Slots cannot move from {} to itself.", to.id);
  BERTH_TRY(check_alike(state, from, to));
  if (command.count > from.count)
    return refuse(Code::invalid_value, "{} has only {}.", from.id, count_of(from.count, "slot"));
  BERTH_TRY(check_count("The count after the move", to.count + command.count, kMaxInstanceCount));
  return check_gains_no_time(state, from, to);
}

// It has no slots yet. The dates, clocks and user are the source's, so that no limit begins afresh and no
// hour passes to another budget.
Reservation draft_offshoot(Transaction& tx, const Reservation& from, const Tags& tags) {
  Reservation draft =
      draft_reservation(tx, {.account = from.account, .user = from.user, .member = from.personal},
                        CapacityTerms{from.options()}, from.span, 0);
  draft.timetable = from.timetable;
  draft.region = from.region;
  draft.zone = from.zone;
  draft.instance_type = from.instance_type;
  draft.tags = tags;
  // Past its time, it waits for Slurm to say whether it was used, which nobody would say of the new one.
  draft.no_show_after = from.no_show_at() > tx.now() ? from.no_show_after : std::nullopt;
  draft.activity = {.reclaim_after = from.activity.reclaim_after};
  stir(draft.activity, tx.now());
  draft.lending = {from.lending.count == kMaxInstanceCount ? kMaxInstanceCount : 0,
                   from.lending.credit_permille};
  const Span review = std::get<CapacityTerms>(from.terms).review.period;
  std::get<CapacityTerms>(draft.terms).review.period = {std::max(review.start, tx.now()), review.end};
  return draft;
}

Placement& placement_at(Reservation& draft, const Site& site) {
  return *std::ranges::find(draft.placements, site, &Placement::site);
}

// The idle slots that go are those that were added last, as in shrinking.
std::vector<Lot> lots_that_go(const Reservation& from, const LooseSlots& slots, int count) {
  const std::vector<Lot> lots = lots_of(from);
  std::vector<Lot> going(lots.size());
  int idle = count - static_cast<int>(slots.machines.size());
  for (std::size_t index = lots.size(); index-- > 0;) {
    going[index] = {std::min(idle, lots[index].count - lots[index].used), 0, lots[index].rate,
                    lots[index].idle_rate};
    idle -= going[index].count;
  }
  for (const Instance* machine : slots.machines) {
    ++going[machine->lot].count;
    ++going[machine->lot].used;
  }
  return going;
}

// Gives the index of the lot that now has them.
int append_lot(Reservation& draft, const Lot& lot) {
  if (draft.count == 0) draft.rate = lot.rate;
  add_lot(draft, {lot.count, 0, lot.rate, lot.idle_rate});
  std::vector<Lot>& added = draft.edit_hourly().added;
  if (!added.empty()) added.back().used += lot.used;
  return static_cast<int>(added.size());
}

// Puts both reservations, and gives the one that has grown.
const Reservation& pass_slots(Transaction& tx, const Reservation& from, Reservation&& to,
                              const LooseSlots& slots, int count) {
  const std::vector<Lot> had = lots_of(from);
  const std::vector<Lot> going = lots_that_go(from, slots, count);
  Reservation rest = from;
  rest.count = 0;
  rest.edit_hourly().added.clear();
  std::vector<int> lot_in_rest(had.size());
  std::vector<int> lot_in_to(had.size());
  for (std::size_t index = 0; index < had.size(); ++index) {
    Lot staying = had[index];
    staying.count -= going[index].count;
    staying.used -= going[index].used;
    if (staying.count > 0) lot_in_rest[index] = append_lot(rest, staying);
    if (going[index].count > 0) lot_in_to[index] = append_lot(to, going[index]);
  }
  for (const IdleSlots& idle : slots.idle) {
    add_slots(rest, idle.site, -idle.count);
    add_slots(to, idle.site, idle.count);
  }
  for (const Instance* machine : slots.machines) {
    --placement_at(rest, machine->site()).used;
    add_slots(rest, machine->site(), -1);
    add_slots(to, machine->site(), 1);
    ++placement_at(to, machine->site()).used;
  }
  if (!slots.machines.empty()) {
    to.no_show_after.reset();
    stir(to.activity, tx.now());
    stir(rest.activity, tx.now());
  }
  // Like any that is cancelled, it keeps the count that it last had.
  if (rest.count == 0) {
    for (const Lot& lot : had) append_lot(rest, {lot.count, 0, lot.rate, lot.idle_rate});
  }

  const std::vector<const Instance*> instances = snapshot(tx.state().instances_in(from.id));
  const std::set<const Instance*> leaving(slots.machines.begin(), slots.machines.end());
  tx.put(std::move(rest));
  const Reservation& grown = tx.put(std::move(to));
  for (const Instance* instance : instances) {
    tx.edit(*instance, [&](Instance& draft) {
      const bool goes = leaving.contains(instance);
      draft.lot = (goes ? lot_in_to : lot_in_rest)[draft.lot];
      if (goes) draft.reservation_id = grown.id;
    });
  }
  return grown;
}

}  // namespace

Decision<std::string> decide(Transaction& tx, const SplitReservation& command) {
  const State& state = tx.state();
  BERTH_TRY(check_count("The instance count", command.count, kMaxInstanceCount));
  const Reservation& from = *BERTH_TRY(divisible_reservation(state, command.caller, command.id));
  const bool is_new = command.into.empty();
  Reservation draft;
  if (is_new) {
    BERTH_TRY(check_may_split(state, from, command));
    draft = draft_offshoot(tx, from, command.tags);
  } else {
    draft = *BERTH_TRY(divisible_reservation(state, command.caller, command.into));
    BERTH_TRY(check_may_move(state, from, draft, command));
  }
  BERTH_TRY(check_clusters_served(from));
  const LooseSlots slots = BERTH_TRY(choose_loose_slots(state, from, draft, command.count));

  const Reservation& to = pass_slots(tx, from, std::move(draft), slots, command.count);
  // In a step of its own, so that a warning which the source has had is announced for this one too.
  if (is_new && from.activity.idle_since != kForever)
    tx.edit(to, [&](Reservation& edited) { edited.activity = from.activity; });
  if (from.placements.empty()) finish_reservation(tx, from, ReservationState::cancelled);
  update(tx, to);
  // It is no sale, but a move may put the hours to come on another user's budget.
  if (!is_new) BERTH_TRY(check_budgets(tx));
  return to.id;
}

}  // namespace berth::ledger
