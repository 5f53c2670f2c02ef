#include "ledger/budgets/draws.h"

#include <algorithm>

#include "ledger/billing/billing.h"
#include "ledger/billing/meter_lines.h"
#include "ledger/billing/pricing.h"
#include "ledger/budgets/budgets.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

struct Draw {
  Span span;
  Pace pace;

  bool operator==(const Draw&) const = default;
};

struct Draws {
  Spender spender;
  std::vector<Draw> draws;
  bool dated = false;
  bool prepaid = false;
  MoneySum instalments;

  bool operator==(const Draws&) const = default;
};

Draws draws_of(const State& state, const Reservation& reservation) {
  if (reservation.finished()) return {};
  Draws all{
      {reservation.account, reservation.user}, {}, reservation.span.end != kForever, reservation.prepaid()};
  const bool pods = reservation.form() == Form::pods;
  const Pace slot{pods ? reservation.pods().shape.gpus : state.gpus_of(reservation.instance_type)};
  for (const Period& period : reservation.periods())
    all.draws.push_back({period.span, Pace{slot.gpus, period.rate}.times(reservation.count)});
  for (const Instalment& due : reservation.instalments()) {
    if (!due.charged) all.instalments += due.amount;
  }
  if (all.prepaid) return all;
  Pace pace;
  for (const Lot& lot : lots_of(reservation)) pace += Pace{slot.gpus, lot.rate}.times(lot.count);
  // Its machines run on after its end, so a reservation of seconds would be a cheap way to start them.
  const Span span = reservation.span;
  all.draws.push_back({{span.start, std::max(span.end, span.start + kBudgetWarning)}, pace});
  return all;
}

Draws draws_of(const State& state, const Instance& instance) {
  if (!is_open_ended(instance)) return {};
  // A guest's hours count for the reservation's owner.
  const int gpus = instance.tenure == Tenure::slot ? 0 : state.gpus_of(instance.instance_type);
  const Time end =
      std::min(instance.terminate_at, instance.ends_with_slot ? instance.timetable.terminate_at : kForever);
  return {{instance.account, instance.user},
          {{{instance.launched_at, end}, {gpus, instance.rate + instance.sublet_rate}}}};
}

Draws draws_of(const State& /*state*/, const PodSlot& slot) {
  if (!slot.reservation_id.empty()) return {};
  return {{slot.account, slot.user}, {{{slot.held_from, slot.evict_at}, {slot.shape.gpus, slot.rate}}}};
}

template <typename R>
Draws draws_or_none(const State& state, const R* record) {
  return record != nullptr ? draws_of(state, *record) : Draws();
}

// Work that has lost its slot goes on as use with no end, which its owner did not ask for and no budget
// refuses.
bool was_running(const Reservation* /*before*/) {
  return false;
}
bool was_running(const Instance* before) {
  return before != nullptr && before->live();
}
bool was_running(const PodSlot* before) {
  return before != nullptr && before->claimed();
}

std::vector<Spender> user_and_account(const Spender& spender) {
  if (spender.user.empty()) return {spender};
  return {spender, {spender.account}};
}

void add_draws(Spending& spending, const Draws& all, Span within, int sign) {
  for (const Draw& draw : all.draws) {
    const Span span = draw.span.intersect(within);
    (all.dated ? spending.dated : spending.open_ended).add(span, draw.pace.times(sign));
    if (all.dated && !all.prepaid) spending.promised.add(span, draw.pace.times(sign));
  }
  spending.instalments += all.instalments.times(sign);
}

Span stretch_at(const TimeZone& zone, Time time) {
  return zone.week_of(time).intersect(zone.month_of(time));
}

// Keeps the timeline's total over the span, which must have an end, in the spender's record.
void settle_draws(Transaction& tx, const Spender& spender, const Timeline& timeline, Span span) {
  if (timeline.steps().empty()) return;
  const TimeZone zone = zone_of(tx.policy());
  const Time oldest = std::min(zone.week_of(tx.now()).start, zone.month_of(tx.now()).start);
  edit_budget(tx, spender, [&](Budget& budget) {
    for (Time from = std::max(oldest, timeline.steps().begin()->first); from < span.end;) {
      const Span stretch = stretch_at(zone, from);
      Spent& spent = budget.settled[stretch.start];
      spent = spent + timeline.total(stretch.intersect(span));
      from = stretch.end;
    }
    std::erase_if(budget.settled, [&](const auto& it) { return it.first < oldest || it.second == Spent{}; });
  });
}

}  // namespace

template <typename R>
void enter_spending(const State& state, const R& record, int sign, std::map<Spender, Spending>& spending) {
  Spending& whole = spending.at({record.account});
  for (const MeterLine& line : record.meter.lines) {
    const bool is_credit = line.kind == ChargeKind::credit;
    if (line.prepaid && !is_credit) continue;
    const MoneySum per_hour = MoneySum::scaled(line.rate, line.quantity * kHour.count(), line.per.count());
    whole.metered.add({record.meter.since, kForever}, {0, per_hour.times(is_credit ? -sign : sign)});
  }
  const Draws all = draws_of(state, record);
  if (all.draws.empty()) return;
  for (const Spender& spender : user_and_account(all.spender))
    add_draws(spending[spender], all, {Time{}, kForever}, sign);
}

void enter_income(const Meter& meter, const Payee& payee, int sign, Spending& spending) {
  for (const MeterLine& line : meter.lines) {
    if (!is_passed_on(line.kind)) continue;
    const MoneySum per_hour = MoneySum::scaled(line.rate, line.quantity * payee.permille, kPermille);
    spending.metered.add({meter.since, kForever}, {0, per_hour.times(-sign)});
  }
}

template <typename R>
void count_spending(Transaction& tx, const R* before, const R* after) {
  const Draws old = draws_or_none(tx.state(), before);
  const Draws next = draws_or_none(tx.state(), after);
  if (old == next) return;
  const Span past{Time{}, tx.now()};
  std::map<Spender, Timeline> passed;
  const auto count = [&](const Draws& all, int sign, bool asked_for) {
    if (all.draws.empty()) return;
    for (const Spender& spender : user_and_account(all.spender)) {
      for (const Draw& draw : all.draws) {
        if (draw.span.overlaps(past)) passed[spender].add(draw.span.intersect(past), draw.pace.times(-sign));
      }
      if (!has_limits(tx.state(), spender)) continue;
      tx.mark_dirty(spender);
      if (asked_for) add_draws(tx.spending_change(spender), all, {tx.now(), kForever}, sign);
    }
  };
  count(old, -1, true);
  count(next, 1, !was_running(before));
  for (const auto& [spender, timeline] : passed) settle_draws(tx, spender, timeline, past);
}

void count_forfeit(Transaction& tx, const Reservation& before, const Reservation* after,
                   int refund_permille) {
  const Span future{tx.now(), kForever};
  Spending given_up;
  add_draws(given_up, draws_of(tx.state(), before), future, 1);
  add_draws(given_up, draws_or_none(tx.state(), after), future, -1);
  std::vector<Draw> forfeits;
  Draw piece;
  for (const auto& [time, step] : given_up.dated.steps()) {
    const MoneySum per_hour = piece.pace.per_hour.times(kPermille - refund_permille, kPermille);
    if (per_hour > MoneySum()) forfeits.push_back({{piece.span.start, time}, {0, per_hour}});
    piece.span.start = time;
    piece.pace += step;
  }
  for (const Spender& spender : user_and_account({before.account, before.user})) {
    Timeline timeline;
    for (const Draw& forfeit : forfeits) {
      timeline.add(forfeit.span, forfeit.pace);
      if (has_limits(tx.state(), spender)) tx.spending_change(spender).dated.add(forfeit.span, forfeit.pace);
    }
    settle_draws(tx, spender, timeline, {tx.now(), before.span.end});
  }
}

void change_zone(Transaction& tx, const TimeZone& before) {
  const TimeZone zone = zone_of(tx.policy());
  if (zone.name() == before.name()) return;
  for (const auto& [id, budget] : tx.state().all<Budget>()) {
    tx.edit(budget, [&](Budget& edited) {
      for (const auto& [start, spent] : std::exchange(edited.settled, {})) {
        const Time noon = start + before.offset_at(start) - zone.offset_at(start) + 12 * kHour;
        edited.settled[stretch_at(zone, noon).start] = spent;
      }
    });
  }
}

void count_charges(Transaction& tx) {
  std::map<std::string, MoneySum> sums;
  for (const Charge& charge : tx.charges()) {
    if (charge.amount != Money{}) sums[charge.account] += charge.amount;
  }
  for (const auto& entry : sums)
    edit_budget(tx, {entry.first}, [&](Budget& it) { it.balance += entry.second; });
}

// NOLINTBEGIN(bugprone-macro-parentheses): R is a type.
#define BERTH_DRAWS(R)                                                                     \
  template void enter_spending(const State&, const R&, int, std::map<Spender, Spending>&); \
  template void count_spending(Transaction&, const R*, const R*);
// NOLINTEND(bugprone-macro-parentheses)

BERTH_DRAWS(Reservation)
BERTH_DRAWS(Instance)
BERTH_DRAWS(PodSlot)

}  // namespace berth::ledger
