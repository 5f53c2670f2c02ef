#include "ledger/waiting/request_search.h"

#include <algorithm>
#include <utility>

#include "ledger/billing/pricing.h"
#include "ledger/budgets/check.h"
#include "ledger/engine/checks.h"
#include "ledger/products/block/block_sale.h"
#include "ledger/queries.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {
namespace {

// For one request in one search. A sale is tried only once its price and its quotas are known to allow it.
constexpr int kMostSalesTried = 32;

}  // namespace

FillOutcome sell_to_request(Transaction& tx, const WaitingRequest& request, const Choice& choice, Span span) {
  const auto sold =
      sell_block(tx, {.buyer = {request.account, request.region, request.user, request.personal},
                      .pool = choice.pool,
                      .count = choice.count,
                      .span = span,
                      .tags = request.tags,
                      .request = request.id,
                      .cluster = choice.cluster});
  if (!sold)
    return sold.error().code == Code::insufficient_capacity ? FillOutcome()
                                                            : FillOutcome{false, Obstacle::quota};
  return check_budgets(tx) ? FillOutcome{true} : FillOutcome{false, Obstacle::budget};
}

Span RequestSearch::window_of(const WaitingRequest& request) const {
  const bool is_overdue = state_.now() >= request.created_at + kLongWait;
  const Time last = is_overdue ? request.latest_start : std::min(request.latest_start, clock_.horizon());
  return {std::max(request.earliest_start, soonest_), last + kSecond};
}

FillOutcome RequestSearch::search(const WaitingRequest& request,
                                  const std::function<Span(const Pool&)>& starts_on, const Sell& sell) {
  options_.clear();
  for (const RequestChoice& it : request.choices) {
    const Choice choice{state_.find_pool(it.zone, it.instance_type), it.count, request.cluster};
    options_.push_back({choice, starts_on(choice.pool->nodes())});
  }
  const Time now = state_.now();
  FillOutcome first;
  for (sales_tried_ = 0; sales_tried_ < kMostSalesTried;) {
    Option* option = earliest_option(request);
    if (option == nullptr) break;
    const auto offer_from = [&](Time start) {
      return offer(request, option->choice, clock_.lasting(start, request.length), sell);
    };
    const Time start = option->starts.start;
    // GPUs that are free already need not stand idle until the hour.
    const bool at_once =
        clock_.sells_hours() && request.earliest_start <= now && now < start && start == soonest_;
    if (at_once && offer_from(now).sold) return {true};
    const FillOutcome outcome = offer_from(start);
    if (outcome.sold) return outcome;
    if (!first.obstacle) first = outcome;
    option->starts.start = next_try(request, *option, outcome.obstacle);
  }
  return first;
}

FillOutcome RequestSearch::offer(const WaitingRequest& request, const Choice& choice, Span span,
                                 const Sell& sell) {
  if (!check_may_buy(state_, request.account, Form::blocks)) return {false, Obstacle::account};
  if (!choice.cluster.empty() && !usable_cluster(state_, request.account, choice.cluster))
    return {false, Obstacle::account};
  if (!check_block_span(state_.policy(), span)) return {};
  if (!check_agreed_total(fee_of(request, choice, span), request.max_total)) return {false, Obstacle::price};
  if (within_quotas_from(request.account, choice, span) > span.start) return {false, Obstacle::quota};
  ++sales_tried_;
  finder_.note_sale(choice);
  return sell(choice, span);
}

// Moves each option on to its first start with room, and gives the earliest and then the cheapest.
RequestSearch::Option* RequestSearch::earliest_option(const WaitingRequest& request) {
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

Money RequestSearch::fee_of(const WaitingRequest& request, const Choice& choice, Span span) const {
  return fee_for(block_rate(state_, request.account, *choice.pool, span), choice.count, span);
}

// A window may hold thousands of starts, so it skips those that the same obstacle would stop.
Time RequestSearch::next_try(const WaitingRequest& request, const Option& option,
                             std::optional<Obstacle> obstacle) const {
  const Span span = clock_.lasting(option.starts.start, request.length);
  const Time next = span.start + kSecond;
  if (!obstacle) return next;
  switch (*obstacle) {
    case Obstacle::price:  // the same until the block would reach a change in how much is sold
      return std::max(
          next, option.choice.pool->nodes().block_calendar.next_change(span.start) - request.length - kHour);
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

Time RequestSearch::within_quotas_from(const AccountId& account, const Choice& choice, Span span) const {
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

}  // namespace berth::ledger
