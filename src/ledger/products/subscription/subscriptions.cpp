// Node subscriptions: quotes, purchases and renewals.

#include "base/core/text.h"
#include "ledger/billing/pricing.h"
#include "ledger/compute/reclaim.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/holding.h"
#include "ledger/placement/leased_room.h"
#include "ledger/products/dates.h"
#include "ledger/products/extension.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

constexpr std::int64_t kCent = 10'000;
constexpr int kMaxMonths = 120;  // of a subscription with all its renewals

struct Deal {
  SubscriptionQuote quote;
  PackingPlan plan;
};

// Months count from `anchor`, of which `elapsed` have been sold already.
Decision<SubscriptionQuote> price_term(const State& state, const AccountId& account, const Pool& pool,
                                       int count, Time anchor, int elapsed, int months,
                                       std::optional<Money> max_total) {
  if (months != 1 && months != 12 && months != 36) {
    return refuse(Code::invalid_value, "A subscription's term is 1, 12 or 36 months, not {}.", months);
  }
  SubscriptionQuote quote{pool.zone, pool.type->name};
  const auto& discounts = state.policy().term_discounts_permille;
  if (months > 1 && discounts.contains(months)) quote.discount_permille = discounts.at(months);
  const Money rate = price_for(state, account, pool).scaled(kPermille - quote.discount_permille, kPermille);
  const Span span{add_months(anchor, elapsed), add_months(anchor, elapsed + months)};
  const std::int64_t cents = fee_for(rate, count, span).scaled(1, kCent).micros;
  quote.period = {span, rate, {cents * kCent}, state.now(), months};
  for (int month = 0; month < months; ++month) {
    const std::int64_t due = cents * (month + 1) / months - cents * month / months;
    quote.instalments.push_back(
        {{add_months(anchor, elapsed + month), add_months(anchor, elapsed + month + 1)}, {due * kCent}});
  }
  BERTH_TRY(check_booking_length(state.policy(), {anchor, span.end}));
  BERTH_TRY(check_agreed_total(quote.period.fee, max_total));
  return quote;
}

// The island's own pool, or that of one of its sizes.
Decision<const Pool*> pool_on(const State& state, const IslandState& island, const Subscribe& command) {
  const Island& spec = *island.spec;
  const Pool* pool =
      command.instance_type.empty() ? island.pool : state.find_pool(spec.zone, command.instance_type);
  if ((!command.zone.empty() && command.zone != spec.zone) || pool == nullptr ||
      std::ranges::count(pool->islands, &island) == 0) {
    return refuse(Code::invalid_combination, "The island {} is of {} in {}.", spec.name, spec.instance_type,
                  spec.zone);
  }
  BERTH_TRY(check_known_zone(state, command.caller, spec.zone));
  return pool;
}

Decision<Deal> find_deal(const State& state, const Subscribe& command) {
  BERTH_TRY(check_count("The node count", command.count, kMaxInstanceCount));
  BERTH_TRY(check_tags(command.tags));
  BERTH_TRY(check_may_buy(state, command.caller.account, Form::subscriptions));
  const Time start = BERTH_TRY(reservation_span(state, command.start, kForever)).start;
  const IslandState* named = state.find_island(command.island);
  if (named == nullptr && !command.island.empty())
    return refuse(Code::not_found, "The island {} does not exist.", quote(command.island));
  const Pool& pool = named != nullptr
                         ? *BERTH_TRY(pool_on(state, *named, command))
                         : *BERTH_TRY(pool_for(state, command.caller, command.zone, command.instance_type));
  const auto quote = BERTH_TRY(price_term(state, command.caller.account, pool, command.count, start, 0,
                                          command.months, command.max_total));
  BERTH_TRY(check_fee(state, command.caller.account, quote.period.fee));

  const Span hold{start, timetable_for(state.policy(), quote.period.span.end).held_until};
  std::optional<PackingPlan> plan;
  if (named == nullptr) {
    plan = Packer(state).place_whole(pool, Form::subscriptions, hold, command.count);
  } else if (named->sells(Form::subscriptions)) {
    plan = Packer(state).place_on(pool, *named, hold, command.count);
  }
  if (plan) return Deal{quote, *plan};
  int most = room_in(state, pool, Form::subscriptions, hold);
  if (named != nullptr) most = named->sells(Form::subscriptions) ? room_on(state, pool, *named, hold) : 0;
  return no_capacity(pool, Form::subscriptions, command.count, most,
                     leases_in_the_way(state, pool, Form::subscriptions, hold, command.count));
}

Decision<Deal> find_deal(const State& state, const RenewSubscription& command) {
  const Reservation& subscription = *BERTH_TRY(own_live_reservation(state, command.caller, command.id));
  if (subscription.form() != Form::subscriptions) {
    return refuse(Code::invalid_value, "{} is not a node subscription.", command.id);
  }
  BERTH_TRY(check_extendable(state, subscription));
  const Pool& pool = pool_of(state, subscription);
  const auto quote = BERTH_TRY(
      price_term(state, command.caller.account, pool, subscription.count, subscription.span.start,
                 static_cast<int>(subscription.instalments().size()), command.months, command.max_total));
  if (quote.period.span.end > add_months(state.now(), kMaxMonths)) {
    return refuse(Code::invalid_value, "A subscription cannot be renewed to more than {} months ahead.",
                  kMaxMonths);
  }
  BERTH_TRY(check_fee(state, subscription.account, quote.period.fee));
  if (const auto plan = plan_extension(state, subscription, quote.period.span.end)) return Deal{quote, *plan};
  return refuse(Code::insufficient_capacity, "The island of {} is sold for some of the time from {} to {}.",
                command.id, format_time(quote.period.span.start), format_time(quote.period.span.end));
}

}  // namespace

Decision<SubscriptionQuote> quote_subscription(const State& state, const Subscribe& command) {
  return BERTH_TRY(find_deal(state, command)).quote;
}

Decision<SubscriptionQuote> quote_renewal(const State& state, const RenewSubscription& command) {
  return BERTH_TRY(find_deal(state, command)).quote;
}

Decision<std::string> decide(Transaction& tx, const Subscribe& command) {
  const auto [quote, plan] = BERTH_TRY(find_deal(tx.state(), command));
  carry_out(tx, plan.moves);
  const SubscriptionTerms terms{!command.island.empty(), {quote.period}, quote.instalments};
  Reservation draft = draft_reservation(tx, command.caller, terms, quote.period.span, command.count);
  place_in(draft, *tx.state().find_pool(quote.zone, quote.instance_type));
  draft.tags = command.tags;
  add_slots(draft, plan);
  draft.rate = quote.period.rate;
  const Reservation& subscription = tx.put(std::move(draft));
  BERTH_TRY(check_quota(tx, subscription.account, Quota::subscription_nodes));
  BERTH_TRY(check_notice_fits(tx.state(), subscription));
  update(tx, subscription);
  return subscription.id;
}

Decision<> decide(Transaction& tx, const RenewSubscription& command) {
  const Deal deal = BERTH_TRY(find_deal(tx.state(), command));
  const auto& subscription = tx.get<Reservation>(command.id);
  BERTH_TRY(extend(tx, subscription, deal.plan, deal.quote.period));
  tx.edit(subscription, [&](Reservation& edited) {
    std::vector<Instalment>& all = std::get<SubscriptionTerms>(edited.terms).instalments;
    all.insert(all.end(), deal.quote.instalments.begin(), deal.quote.instalments.end());
  });
  return {};
}

}  // namespace berth::ledger
