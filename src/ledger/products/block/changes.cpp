// Moving, lengthening, shortening and resizing a block.

#include <algorithm>

#include "base/core/text.h"
#include "ledger/billing/pricing.h"
#include "ledger/billing/repricing.h"
#include "ledger/budgets/check.h"
#include "ledger/budgets/draws.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/holding.h"
#include "ledger/placement/leased_room.h"
#include "ledger/products/block/block_clock.h"
#include "ledger/products/block/block_sale.h"
#include "ledger/products/block/quotes.h"
#include "ledger/products/extension.h"

namespace berth::ledger {
namespace {

// Enough to lengthen the longest block an hour at a time. Each resize of one that has begun adds one more.
constexpr std::size_t kMaxPeriods = 5000;

// What the block would become.
struct Reshaping {
  Choice choice;
  Span span;
  bool resizes = false;
  bool grows = false;  // has instances that it did not
  bool gains = false;  // the same, or time
};

Decision<Span> changed_span(const State& state, const Reservation& block, const ChangeBlock& command) {
  const BlockClock clock(state);
  const bool moves = command.start && *command.start != block.span.start;
  if (!moves && !command.length) return block.span;
  if (moves && block.state != ReservationState::scheduled)
    return refuse(Code::incorrect_state, "{} has begun, so its start cannot move.", block.id);
  const Time start = moves ? BERTH_TRY(clock.sold_start(*command.start)) : block.span.start;
  const Duration step = state.policy().block_step;
  Duration length = std::max<Duration>(step, block.span.length() / step * step);
  if (command.length) {
    length = *command.length;
    BERTH_TRY(check_block_length(state.policy(), length));
  }
  const Span span = clock.lasting(start, length);
  if (span.length() > block.span.length()) BERTH_TRY(check_block_span(state.policy(), span));
  const Time terminate_at = moved_to(block, span.end).terminate_at;
  if (span.end < block.span.end && terminate_at <= std::max(state.now(), start)) {
    return refuse(Code::invalid_value,
                  "{} would have no time left, since its work would end at {}. Cancel it instead.", block.id,
                  clock.text(terminate_at));
  }
  return span;
}

// The cluster that has all of the block, and so follows its size. Empty if there is none.
ClusterName sole_cluster(const Reservation& block) {
  const auto whole = std::ranges::find(block.associations, block.count, &Association::count);
  return whole != block.associations.end() ? whole->cluster : ClusterName();
}

// Work that runs keeps its type, so a block that has any can only have more or fewer of the same. So does a
// block of several machines where they add up, since each may be for a different person.
Decision<Choice> changed_choice(const State& state, const Reservation& block, std::optional<int> gpus) {
  Choice present{&pool_of(state, block), block.count, sole_cluster(block)};
  if (!gpus) return present;
  BERTH_TRY(check_count("The number of GPUs", *gpus, kMaxBookedGpus));
  if (*gpus == present.gpus()) return present;
  std::vector<const Pool*> pools;
  for (const auto& [key, pool] : state.pools()) {
    const bool is_kin = &pool.nodes() == &present.pool->nodes() && pool.sells(Form::blocks);
    if ((is_kin && present.cluster.empty()) || &pool == present.pool) pools.push_back(&pool);
  }
  const std::vector<Choice> ways = ways_to_cover(state, pools, *gpus, present.cluster);
  if (ways.empty()) {
    return refuse(Code::invalid_value, "No block of {} has {}.", present.pool->nodes().type->name,
                  count_of(*gpus, "GPU"));
  }
  const Choice& best = ways.front();
  const int taken = !present.cluster.empty()
                        ? block.used()
                        : std::max(block.used() + block.owed_to_clusters(), block.associated());
  const auto same_type = std::ranges::find(ways, present.pool, &Choice::pool);
  const bool may_keep_type = same_type != ways.end() && same_type->gpus() <= best.gpus() &&
                             (best.count > 1 || same_type->count == 1 || block.count > 1);
  if (taken == 0) return may_keep_type && block.count > 1 ? *same_type : best;
  if (may_keep_type && same_type->count >= taken) return *same_type;
  return refuse(Code::incorrect_state,
                "{} cannot become {} x {} while it has {} in use or given to a cluster. End that work first.",
                block.id, best.count, best.pool->type->name, count_of(taken, "instance"));
}

Decision<> check_terms(const State& state, const Reservation& block, const Reshaping& next) {
  const bool only_longer =
      !next.resizes && next.span.start == block.span.start && next.span.end > block.span.end;
  if (!only_longer && !block.changeable()) {
    return refuse(Code::unsupported_operation,
                  "{} is a capacity block that was sold as final, so it can only be lengthened.", block.id);
  }
  if (block.warned) {
    return refuse(Code::incorrect_state, "{} cannot be changed after its expiration warning.", block.id);
  }
  const Time notice = notice_time(moved_to(block, next.span.end));
  if (next.span.end < block.span.end && block.used() > 0 && notice < state.now()) {
    const BlockClock clock(state);
    return refuse(Code::incorrect_state,
                  "{} cannot end at {}, since its work could not be given notice. The soonest is {}, unless "
                  "that work is ended first.",
                  block.id, clock.text(next.span.end),
                  clock.text(clock.boundary_from(state.now() + (next.span.end - notice))));
  }
  if (block.periods().size() >= kMaxPeriods)
    return refuse(Code::incorrect_state, "{} has been changed too many times.", block.id);
  if (next.grows && !next.choice.cluster.empty())
    BERTH_TRY(usable_cluster(state, block.account, next.choice.cluster));
  return next.gains ? check_may_buy(state, block.account, Form::blocks) : Decision<>();
}

// Nothing if the block is that way already.
Decision<std::optional<Reshaping>> reshaping_for(const State& state, const Reservation& block,
                                                 const ChangeBlock& command) {
  if (block.form() != Form::blocks)
    return refuse(Code::invalid_value, "{} is not a capacity block.", block.id);
  if (!command.start && !command.length && !command.gpus)
    return refuse(Code::invalid_combination, "Give a new start, length or number of GPUs.");
  const Span span = BERTH_TRY(changed_span(state, block, command));
  const Choice choice = BERTH_TRY(changed_choice(state, block, command.gpus));
  const bool retypes = choice.pool != &pool_of(state, block);
  const bool grows = retypes || choice.count > block.count;
  Reshaping next{choice, span, grows || choice.count < block.count, grows,
                 grows || span.intersect(block.span) != span};
  if (!next.resizes && span == block.span) return std::nullopt;
  BERTH_TRY(check_terms(state, block, next));
  return next;
}

void rewrite(Reservation& block, const Reshaping& next, const Repricing& prices, Time now) {
  auto& terms = std::get<BlockTerms>(block.terms);
  terms.sold_as = block.sold_as();
  // A deadline that has passed stays passed, or moving would be a way round it.
  if (std::optional<Time>& free_until = terms.changes.free_until; free_until && now <= *free_until)
    free_until = std::max(Time{}, *free_until + (next.span.start - block.span.start));
  terms.periods = prices.periods();
  terms.given_back += prices.given_back().refund + prices.given_back().forfeit;
  block.rate = terms.periods.front().rate;  // until update() finds the present one
  if (block.instance_type != next.choice.pool->type->name) block.placements.clear();
  place_in(block, *next.choice.pool);
  block.count = next.choice.count;
  block.timetable = moved_to(block, next.span.end);
  block.span = next.span;
}

// Whether that cluster can get all the nodes that it is owed on the block's island, while the block lasts.
bool fits_cluster(const State& state, const Reservation& block, const ClusterName& cluster) {
  return ClusterRoom(state, pool_of(state, block), cluster)
      .admits(state.island(block.placements.at(0).island),
              hold_span(block).intersect({state.now(), kForever}), 0);
}

// The decision must then be refused: this gives up the block's idle slots, which may be where they do not
// fit.
std::string why_no_room(Transaction& tx, const Reservation& block) {
  const State& state = tx.state();
  tx.edit(block, [](Reservation& edited) { drop_idle(edited, edited.count); });
  return leases_in_the_way(state, pool_of(state, block), Form::blocks, hold_span(block),
                           block.count - block.used())
      .value_or("there is no room");
}

// Every refusal is for want of room, of quota or of budget.
Decision<> reshape(Transaction& tx, const Reservation& block, const Reshaping& next,
                   const Repricing& prices) {
  const State& state = tx.state();
  const Reservation before = block;
  BERTH_TRY(check_fee(state, block.account, prices.fee()));
  const ClusterName& cluster = next.choice.cluster;
  // One that was handed over without regard to the cluster's nodes may still be changed.
  const bool must_fit_cluster = next.gains && fits_cluster(state, block, cluster);
  const Associate follow{{block.account}, block.id, cluster, next.choice.count};
  if (!cluster.empty() && next.resizes && !next.grows) BERTH_TRY(decide(tx, follow));
  prices.charge_losses(tx, block);
  tx.edit(block, [&](Reservation& edited) { rewrite(edited, next, prices, tx.now()); });
  count_forfeit(tx, before, &block, refund_permille(before, tx.now()));
  if (next.span.end != before.span.end) move_end(tx, block, block.span.end, block.timetable);

  bool found = find_room(tx, block);
  if (found && !cluster.empty() && next.grows) BERTH_TRY(decide(tx, follow));
  found = found && (!must_fit_cluster || fits_cluster(state, block, cluster));
  const auto takes_other_nodes = [&] {
    return next.grows || next.span.start != before.span.start ||
           !std::ranges::equal(block.placements, before.placements, {}, &Placement::site, &Placement::site);
  };
  if (!found || (next.gains && takes_other_nodes() && !is_cleared_in_time(state, block))) {
    const BlockClock clock(state);
    return refuse(Code::insufficient_capacity, "{} cannot become {} x {} from {} to {}: {}.", block.id,
                  block.count, block.instance_type, clock.text(block.span.start), clock.text(block.span.end),
                  found ? "its nodes cannot be cleared in time" : why_no_room(tx, block));
  }
  BERTH_TRY(check_quota(tx, block.account, Quota::block_instances));
  prices.charge_gains(tx, block);
  update(tx, block);
  return next.gains ? check_budgets(tx) : Decision<>();
}

}  // namespace

Decision<ChangeQuote> quote_for(Transaction& tx, const ChangeBlock& command) {
  const State& state = tx.state();
  const Reservation& block = *BERTH_TRY(own_live_reservation(state, command.caller, command.id));
  const std::optional<Reshaping> next = BERTH_TRY(reshaping_for(state, block, command));
  if (!next)
    return ChangeQuote{{&pool_of(state, block), block.count}, block.span, block.timetable.terminate_at};
  const Repricing prices(state, block, *next->choice.pool, next->choice.count, next->span);
  ChangeQuote outcome{next->choice, next->span, moved_to(block, next->span.end).terminate_at, prices.fee(),
                      prices.given_back()};
  if (const Decision<> done = reshape(tx, block, *next, prices); !done) outcome.refusal = done.error();
  return outcome;
}

Decision<> decide(Transaction& tx, const ChangeBlock& command) {
  const ChangeQuote outcome = BERTH_TRY(quote_for(tx, command));
  if (outcome.refusal) return tl::unexpected(*outcome.refusal);
  return check_agreed_total(outcome.fee - outcome.given_back.refund, command.max_total);
}

}  // namespace berth::ledger
