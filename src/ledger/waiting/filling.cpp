#include "ledger/waiting/filling.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <string_view>
#include <utility>

#include "ledger/billing/pricing.h"
#include "ledger/budgets/check.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/settle.h"
#include "ledger/products/block/block_sale.h"
#include "ledger/queries.h"
#include "ledger/waiting/start_finder.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {
namespace {

// For one request in one pass. A sale is begun only once its price and its quotas are known to allow it.
constexpr int kMostFailedSales = 32;

class Pass {
 public:
  Pass(State& state, Changes& changes, Openings openings)
      : state_(state),
        changes_(changes),
        clock_(state),
        soonest_(clock_.soonest()),
        finder_(state),
        openings_(std::move(openings)) {}

  // Oldest first.
  std::vector<const WaitingRequest*> concerned() const {
    std::vector<const WaitingRequest*> requests;
    const auto add_all = [&](const BySerial<WaitingRequest>& index, auto is_wanted) {
      const auto before = std::ssize(requests);
      for (const auto& [serial, request] : index) {
        if (is_wanted(*request)) requests.push_back(request);
      }
      std::ranges::inplace_merge(requests, requests.begin() + before, {}, &WaitingRequest::serial);
    };
    if (openings_.everything) {
      add_all(state_.waiting(), [](const WaitingRequest&) { return true; });
      return requests;
    }
    for (const auto& [pool, span] : openings_.pools)
      add_all(pool->waiting,
              [&, freed = span](const WaitingRequest& it) { return !starts_near(it, freed).empty(); });
    for (const AccountId& account : openings_.accounts)
      add_all(state_.holdings(account).requests,
              [](const WaitingRequest& it) { return it.passed_over.has_value(); });
    BySerial<WaitingRequest> named;
    for (const RequestId& id : openings_.requests) {
      if (const auto* request = state_.find(id)) named.emplace(request->serial, request);
    }
    add_all(named, [](const WaitingRequest&) { return true; });
    requests.erase(std::unique(requests.begin(), requests.end()), requests.end());
    return requests;
  }

  void consider(const WaitingRequest& request) {
    options_.clear();
    for (const RequestChoice& it : request.choices) {
      const Choice choice{state_.find_pool(it.zone, it.instance_type), it.count};
      options_.push_back({choice, starts_to_try(request, choice.pool->nodes())});
    }
    std::optional<Obstacle> obstacle;
    failed_sales_ = 0;
    while (Option* option = earliest_option(request)) {
      const Outcome outcome = try_start(request, option->choice, option->starts.start);
      if (outcome.sold) return;
      if (!obstacle) obstacle = outcome.obstacle;
      if (failed_sales_ >= kMostFailedSales) break;
      option->starts.start = next_try(request, *option, outcome.obstacle);
    }
    // Only a look at all its starts shows that room is what it lacks.
    if (obstacle == request.passed_over || (!obstacle && !tries_every_start(request))) return;
    Transaction tx(state_);
    tx.edit(request, [&](WaitingRequest& edited) {
      edited.passed_over = obstacle;
      edited.ever_passed_over = true;
    });
    tx.commit(changes_);
  }

 private:
  struct Option {
    Choice choice;
    Span starts;  // that are still to be tried
  };
  struct Outcome {
    bool sold = false;
    std::optional<Obstacle> obstacle;  // absent if there was no room after all
  };

  Span window_of(const WaitingRequest& request) const {
    const bool is_overdue = state_.now() >= request.created_at + kLongWait;
    const Time last = is_overdue ? request.latest_start : std::min(request.latest_start, clock_.horizon());
    return {std::max(request.earliest_start, soonest_), last + kSecond};
  }

  // Those from which its hold would touch the span. A clock change can add an hour to it.
  Span starts_near(const WaitingRequest& request, Span span) const {
    return window_of(request).intersect(
        {span.start - request.length - state_.policy().turnaround - kHour, span.end});
  }

  bool tries_every_start(const WaitingRequest& request) const {
    return openings_.everything || openings_.requests.contains(request.id) ||
           (request.passed_over && openings_.accounts.contains(request.account));
  }

  Span starts_to_try(const WaitingRequest& request, const Pool& nodes) const {
    if (tries_every_start(request)) return window_of(request);
    const auto found = openings_.pools.find(&nodes);
    return found != openings_.pools.end() ? starts_near(request, found->second) : Span();
  }

  // Moves each option on to its first start with room, and gives the earliest and then the cheapest.
  Option* earliest_option(const WaitingRequest& request) {
    Option* best = nullptr;
    const auto rank = [&](const Option& it) {
      return std::pair{it.starts.start,
                       fee_of(request, it.choice, clock_.lasting(it.starts.start, request.length))};
    };
    for (Option& option : options_) {
      option.starts.start = finder_.first(option.choice, request.length, option.starts).value_or(kForever);
      if (!option.starts.empty() && (best == nullptr || rank(option) < rank(*best))) best = &option;
    }
    return best;
  }

  Money fee_of(const WaitingRequest& request, const Choice& choice, Span span) const {
    return fee_for(block_rate(state_, request.account, *choice.pool, span), choice.count, span);
  }

  // A window may hold thousands of starts, so it skips those that the same obstacle would stop.
  Time next_try(const WaitingRequest& request, const Option& option, std::optional<Obstacle> obstacle) const {
    const Span span = clock_.lasting(option.starts.start, request.length);
    const Time next = span.start + kSecond;
    if (!obstacle) return next;
    switch (*obstacle) {
      case Obstacle::price:  // the same until the block would reach a change in how much is sold
        return std::max(next, option.choice.pool->nodes().block_calendar.next_change(span.start) -
                                  request.length - kHour);
      case Obstacle::quota:
        return std::max(next, within_quotas_from(request.account, option.choice, span));
      case Obstacle::budget: {
        const TimeZone zone = zone_of(state_.policy());
        return std::min(zone.week_of(span.start).end, zone.month_of(span.start).end);
      }
      case Obstacle::account:
        break;
    }
    return kForever;
  }

  Time within_quotas_from(const AccountId& account, const Choice& choice, Span span) const {
    Time from = span.start;
    for (const auto& [quota, wanted] :
         {std::pair{Quota::block_instances, choice.count}, {Quota::gpus, choice.gpus()}}) {
      const std::optional<int> limit = quota_limit(state_, state_.get(account), quota);
      if (!limit) continue;
      if (wanted > *limit) return kForever;
      from = std::max(
          from, state_.holdings(account).usage_of(quota).clear_after(*limit - wanted, span).value_or(from));
    }
    return from;
  }

  // GPUs that are free already need not stand idle until the hour.
  Outcome try_start(const WaitingRequest& request, const Choice& choice, Time start) {
    const Time now = state_.now();
    const bool at_once =
        clock_.sells_hours() && request.earliest_start <= now && now < start && start == soonest_;
    if (at_once && sell(request, choice, clock_.lasting(now, request.length)).sold) return {true};
    return sell(request, choice, clock_.lasting(start, request.length));
  }

  Outcome sell(const WaitingRequest& request, const Choice& choice, Span span) {
    if (!check_may_buy(state_, request.account, Form::blocks)) return {false, Obstacle::account};
    if (!check_block_span(state_.policy(), span)) return {};
    if (!check_agreed_total(fee_of(request, choice, span), request.max_total))
      return {false, Obstacle::price};
    Transaction tx(state_);
    if (allowance(tx, request.account, Quota::block_instances, choice.pool->gpus(), span).count <
        choice.count)
      return {false, Obstacle::quota};

    ++failed_sales_;
    finder_.note_sale(choice);
    const auto sold =
        sell_block(tx, {.buyer = {request.account, request.region, request.user, request.personal},
                        .pool = choice.pool,
                        .count = choice.count,
                        .span = span,
                        .tags = request.tags,
                        .request = request.id});
    if (!sold)
      return sold.error().code == Code::insufficient_capacity ? Outcome() : Outcome{false, Obstacle::quota};
    if (!check_budgets(tx)) return {false, Obstacle::budget};
    finish_request(tx, request, RequestState::filled, "");
    settle(tx);
    tx.commit(changes_);
    return {true};
  }

  State& state_;
  Changes& changes_;
  BlockClock clock_;
  Time soonest_;
  StartFinder finder_;
  Openings openings_;
  std::vector<Option> options_;  // of the request in hand
  int failed_sales_ = 0;         // the same
};

}  // namespace

void fill_wait_list(State& state, Changes& changes, std::vector<std::string>& faults) {
  // The whole list is looked at when the clock has caught up.
  if (state.now() < state.counters().down_until || state.waiting().empty()) state.openings() = {};
  const auto contain = [&](std::string_view what, const auto& step) {
    try {
      step();
    } catch (const std::exception& bug) {
      faults.push_back(fmt::format("at {}, filling {}: {}", format_time(state.now()), what, bug.what()));
    }
  };
  // A sale that moves holds may open something else.
  while (!state.openings().empty()) {
    Openings openings = std::exchange(state.openings(), {});
    contain("the wait list", [&] {
      Pass pass(state, changes, std::move(openings));
      for (const WaitingRequest* request : pass.concerned()) {
        if (!request->set_aside.marked()) contain(RequestId(request->id), [&] { pass.consider(*request); });
      }
    });
  }
}

}  // namespace berth::ledger
