#include "ledger/products/block/block_sale.h"

#include <algorithm>

#include "ledger/billing/metering.h"
#include "ledger/billing/pricing.h"
#include "ledger/compute/reclaim.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/holding.h"
#include "ledger/placement/leased_room.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {

Decision<const Reservation*> sell_block(Transaction& tx, const BlockSale& sale) {
  const State& state = tx.state();
  const Money rate = block_rate(state, sale.buyer.account, *sale.pool, sale.span);
  const Money fee = fee_for(rate, sale.count, sale.span);
  const BlockTerms terms{.platform = sale.platform,
                         .periods = {{sale.span, rate, fee, tx.now(), 0, sale.offering_id}},
                         .series_id = sale.series_id,
                         .changes = change_terms_for(state.policy(), sale.span.start)};
  Reservation draft = draft_reservation(tx, sale.buyer, terms, sale.span, sale.count);
  if (!sale.request.empty()) draft.id = sale.request.text();
  const std::optional<PackingPlan> plan = Packer(state).place_whole(
      *sale.pool, Form::blocks, hold_span(draft), sale.count, ClusterRoom(state, *sale.pool, sale.cluster));
  if (!plan) {
    const auto leases = leases_in_the_way(state, *sale.pool, Form::blocks, hold_span(draft), sale.count);
    return refuse(Code::insufficient_capacity, "{}", leases.value_or("it has sold out"));
  }
  BERTH_TRY(check_fee(state, sale.buyer.account, fee));

  carry_out(tx, plan->moves);
  place_in(draft, *sale.pool);
  add_slots(draft, *plan);
  draft.tags = sale.tags;
  draft.rate = rate;
  const Reservation& block = tx.put(std::move(draft));
  if (!is_cleared_in_time(state, block))
    return refuse(Code::insufficient_capacity, "its nodes cannot be cleared in time");
  BERTH_TRY(check_quota(tx, block.account, Quota::block_instances));
  charge_once(tx, block, ChargeKind::block_fee, sale.span, rate, fee);
  if (!sale.cluster.empty()) BERTH_TRY(decide(tx, Associate{sale.buyer, block.id, sale.cluster, sale.count}));
  update(tx, block);
  return &block;
}

ChangeTerms change_terms_for(const Policy& policy, Time start) {
  ChangeTerms terms{.refund_permille = policy.give_back_refund_permille};
  if (policy.free_cancellation) terms.free_until = std::max(Time{}, start - *policy.free_cancellation);
  return terms;
}

bool is_cleared_in_time(const State& state, const Reservation& block) {
  const IslandState& island = state.island(block.placements.at(0).island);
  return !too_late_for_notice(state, island, std::max(state.now(), block.span.start));
}

}  // namespace berth::ledger
