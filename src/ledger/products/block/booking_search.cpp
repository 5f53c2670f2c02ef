#include "ledger/products/block/booking_search.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "ledger/billing/pricing.h"
#include "ledger/budgets/check.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/placement/holding.h"
#include "ledger/placement/pool_scan.h"
#include "ledger/products/block/block_sale.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

constexpr std::size_t kMostSmaller = 2;

// Of starts that the calendars allow and a trial then refuses, as it may those that leave too little notice.
constexpr int kMostFailedTrials = 32;

enum class Direction : std::uint8_t { earlier, later };
enum class Budgets : std::uint8_t { heeded, ignored };

// Where only a limit is in the way, the refusal must not say that it has sold out.
auto merit_of(const BookingPlan& plan) {
  const auto lacks_room = [](const QuotedDate& it) {
    return it.refusal && it.refusal->code == Code::insufficient_capacity;
  };
  return std::tuple{std::ranges::count_if(plan.dates, lacks_room), plan.misfits(), plan.choice.count,
                    plan.total()};
}

class BookingSearch {
 public:
  BookingSearch(Transaction& tx, const Wish& wish, Budgets budgets = Budgets::heeded)
      : tx_(tx), state_(tx.state()), wish_(wish), clock_(state_), budgets_(budgets) {}

  const BlockClock& clock() const { return clock_; }

  // Buys the dates one after another, and undoes it. Those after a refusal are left untried.
  BookingPlan try_together(const Choice& choice, const std::vector<Span>& spans) {
    BookingPlan plan{choice};
    Transaction trial = tx_.trial();
    bool refused = false;
    for (const Span span : spans) {
      QuotedDate& date = plan.dates.emplace_back();
      date = {span, fee_for(block_rate(state_, wish_.buyer.account, *choice.pool, span), choice.count, span)};
      if (refused) continue;
      const auto sold = sell_block(trial, {.buyer = wish_.buyer,
                                           .pool = choice.pool,
                                           .count = choice.count,
                                           .span = span,
                                           .cluster = choice.cluster});
      if (!sold) {
        date.refusal = sold.error();
      } else if (budgets_ == Budgets::heeded) {
        if (const Decision<> afforded = check_budgets(trial); !afforded) date.refusal = afforded.error();
      }
      refused = date.refusal.has_value();
    }
    return plan;
  }

  // The same, with a verdict on every date.
  BookingPlan try_all(const Choice& choice, const std::vector<Span>& spans) {
    BookingPlan plan = try_together(choice, spans);
    bool untried = false;
    for (QuotedDate& date : plan.dates) {
      if (untried) date = try_together(choice, {date.span}).dates.front();
      untried = untried || date.refusal;
    }
    return plan;
  }

  // From that boundary on, or back. A series is not shifted as far as its next date.
  std::optional<BookingPlan> nearest(Time from, Direction direction) {
    const Duration reach =
        wish_.dates > 1 ? wish_.every_days * kDay - state_.policy().block_step : kForever - Time{};
    std::optional<BookingPlan> best;
    for (const Choice& choice : wish_.choices) {
      const Duration within = best ? distance(*best, from) : reach - kSecond;
      std::optional<BookingPlan> plan = nearest(choice, from, direction, within);
      const auto rank = [&](const BookingPlan& it) { return std::pair{distance(it, from), merit_of(it)}; };
      if (plan && (!best || rank(*plan) < rank(*best))) best = std::move(plan);
    }
    return best;
  }

  std::optional<BookingPlan> if_it_fits(const Choice& choice, const std::vector<Span>& spans) {
    if (!std::ranges::all_of(spans, [&](Span span) { return within_quotas(choice, span); })) return {};
    BookingPlan plan = try_together(choice, spans);
    return plan.misfits() == 0 ? std::optional(std::move(plan)) : std::nullopt;
  }

  // The largest that fit as things stand, of those that have fewer GPUs or instances.
  std::vector<BookingPlan> smaller_than(const Choice& failed, const std::vector<Span>& spans) {
    std::map<const Pool*, int> rooms;
    const auto has_room = [&](const Choice& choice) {
      const auto [room, fresh] = rooms.try_emplace(choice.pool);
      if (fresh) room->second = room_on(*choice.pool, spans);
      return choice.count <= room->second;
    };
    std::vector<BookingPlan> plans;
    for (const Choice& choice : lesser_choices(failed)) {
      if (plans.size() == kMostSmaller) break;
      const bool same_size =
          !plans.empty() && choice.gpus() > 0 && plans.back().choice.gpus() == choice.gpus();
      if (same_size || !has_room(choice)) continue;
      if (std::optional<BookingPlan> plan = if_it_fits(choice, spans)) plans.push_back(*std::move(plan));
    }
    return plans;
  }

 private:
  static Duration distance(const BookingPlan& plan, Time from) {
    return std::chrono::abs(plan.dates.front().span.start - from);
  }

  bool within_quotas(const Choice& choice, Span span) const {
    return allowance(tx_, wish_.buyer.account, Quota::block_instances, choice.pool->gpus(), span).count >=
           choice.count;
  }

  int room_on(const Pool& pool, const std::vector<Span>& spans) const {
    int room = std::numeric_limits<int>::max();
    for (const Span span : spans) {
      const Span hold{span.start, timetable_for(state_.policy(), span.end).held_until};
      room = std::min(room, room_in(state_, pool, Form::blocks, hold));
    }
    return room;
  }

  // Largest first. Each is what asking for its GPUs would give, unless the wish named its type.
  std::vector<Choice> lesser_choices(const Choice& failed) const {
    std::vector<Choice> choices;
    int gpus = wish_.gpus;
    if (gpus == 0) {
      for (int count = failed.count - 1; count > 0; --count)
        choices.push_back({failed.pool, count, failed.cluster});
      gpus = failed.pool->gpus();
    }
    while (--gpus > 0) {
      for (const Choice& way : best_ways(state_, ways_to_cover(state_, wish_.pools, gpus, failed.cluster))) {
        if (way.gpus() == gpus) choices.push_back(way);
      }
    }
    return choices;
  }

  std::optional<BookingPlan> nearest(const Choice& choice, Time from, Direction direction, Duration within) {
    Time not_before{};
    const auto step = [&](Time start) {
      return direction == Direction::later ? clock_.next_start(start, not_before)
                                           : clock_.boundary_before(start);
    };
    const Span sold{clock_.soonest(), clock_.horizon() + kSecond};
    std::optional<PoolScan> scan(std::in_place, state_, *choice.pool, choice.count, choice.cluster);
    const auto may_fit = [&](Span span) { return within_quotas(choice, span) && scan->fits(span); };
    int failures = 0;
    for (Time start = from; sold.contains(start) && std::chrono::abs(start - from) <= within;
         start = step(start)) {
      if (const Span first = clock_.lasting(start, wish_.length); !may_fit(first)) {
        not_before = scan->next_chance(first);
        continue;
      }
      const Decision<std::vector<Span>> spans = dates_of(clock_, wish_, start);
      if (!spans || !std::all_of(spans->begin() + 1, spans->end(), may_fit)) continue;
      BookingPlan plan = try_together(choice, *spans);
      if (plan.misfits() == 0) return plan;
      if (const auto& refusal = plan.dates.front().refusal; refusal && refusal->code == Code::over_budget) {
        const TimeZone zone = zone_of(state_.policy());
        not_before = std::min(zone.week_of(start).end, zone.month_of(start).end);
      }
      if (++failures == kMostFailedTrials) break;
      // What it remembered was undone with the trial.
      scan.emplace(state_, *choice.pool, choice.count, choice.cluster);
    }
    return std::nullopt;
  }

  Transaction& tx_;
  const State& state_;
  const Wish& wish_;
  BlockClock clock_;
  Budgets budgets_;
};

}  // namespace

MoneySum BookingPlan::total() const {
  MoneySum sum;
  for (const QuotedDate& date : dates) sum += date.fee;
  return sum;
}

int BookingPlan::misfits() const {
  return static_cast<int>(
      std::ranges::count_if(dates, [](const QuotedDate& it) { return it.refusal.has_value(); }));
}

Decision<std::vector<Span>> dates_of(const BlockClock& clock, const Wish& wish, Time start) {
  std::vector<Span> spans;
  for (int date = 0; date < wish.dates; ++date) {
    const Time from = date == 0 ? start : BERTH_TRY(clock.days_later(start, date * wish.every_days));
    if (from > clock.horizon()) {
      return refuse(Code::invalid_value, "The date {} is too far ahead: blocks are sold for starts until {}.",
                    clock.text(from), clock.text(clock.horizon()));
    }
    spans.push_back(clock.lasting(from, wish.length));
  }
  return spans;
}

Decision<BookingPlan> plan_booking(Transaction& tx, const Wish& wish) {
  BookingSearch search(tx, wish);
  const BlockClock& clock = search.clock();
  const Time start = wish.start.value_or(clock.boundary_from(clock.soonest()));
  if (!wish.start) {
    // Someone who asks for the soonest would rather hear that their budget is spent than be given next week.
    if (const auto soonest = BookingSearch(tx, wish, Budgets::ignored).nearest(start, Direction::later))
      return search.try_all(soonest->choice, {soonest->dates.front().span});
  }
  const std::vector<Span> spans = BERTH_TRY(dates_of(clock, wish, start));
  std::vector<BookingPlan> plans;
  for (const Choice& choice : wish.choices) plans.push_back(search.try_all(choice, spans));
  return std::move(*std::ranges::min_element(plans, {}, merit_of));
}

std::vector<Alternative> alternatives_to(Transaction& tx, const Wish& wish, const BookingPlan& failed) {
  using enum Alternative::Kind;
  BookingSearch search(tx, wish);
  std::vector<Alternative> found;
  const auto add = [&](Alternative::Kind kind, std::optional<BookingPlan> plan) {
    if (plan) found.push_back({kind, *std::move(plan)});
  };
  const QuotedDate& first = failed.dates.front();
  if (wish.start || (first.refusal && first.refusal->code == Code::over_budget)) {
    add(earlier, search.nearest(search.clock().boundary_before(first.span.start), Direction::earlier));
    add(later, search.nearest(search.clock().boundary_after(first.span.start), Direction::later));
  }
  std::vector<Span> spans;
  for (const QuotedDate& date : failed.dates) spans.push_back(date.span);
  for (const Choice& other : wish.others) {
    const bool is_scattered = other.count > failed.choice.count && other.gpus() <= failed.choice.gpus();
    const Alternative::Kind kind = is_scattered ? scattered : larger;
    if (std::ranges::count(found, kind, &Alternative::kind) == 0) add(kind, search.if_it_fits(other, spans));
  }
  for (BookingPlan& plan : search.smaller_than(failed.choice, spans)) add(smaller, std::move(plan));
  return found;
}

}  // namespace berth::ledger
