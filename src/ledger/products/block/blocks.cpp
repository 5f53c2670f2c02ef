// Buying capacity blocks, and extending them.

#include "ledger/billing/metering.h"
#include "ledger/billing/pricing.h"
#include "ledger/compute/reclaim.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/holding.h"
#include "ledger/products/extension.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

tl::unexpected<Refusal> expired(std::string_view why) {
  return refuse(Code::offering_expired, "The offering can no longer be bought: {}. Search again.", why);
}

Decision<const Reservation*> extendable_block(const State& state, const Caller& caller,
                                              const ReservationId& id) {
  const Reservation* block = BERTH_TRY(own_live_reservation(state, caller, id));
  if (block->form() != Form::blocks) return refuse(Code::invalid_value, "{} is not a capacity block.", id);
  BERTH_TRY(check_extendable(state, *block));
  // Otherwise extensions would be a way to book beyond the horizon.
  const Time opens_at = block->span.end - state.policy().booking_horizon - kDay;
  if (state.now() < opens_at) {
    return refuse(Code::incorrect_state, "{} can be extended from {}.", id, format_time(opens_at));
  }
  return block;
}

Money extension_rate(const State& state, const Reservation& block, Span span) {
  return block_rate(state, pool_of(state, block), span);
}

}  // namespace

Decision<std::string> decide(Transaction& tx, const PurchaseBlock& command) {
  const State& state = tx.state();
  const BlockOffering& offering = command.offering;
  BERTH_TRY(check_platform(command.platform, "default"));
  BERTH_TRY(check_tags(command.tags));
  BERTH_TRY(check_may_buy(state, command.caller.account, Form::blocks));
  // The policy may offer blocks that are larger than any reservation.
  BERTH_TRY(check_count("A block's instance count", offering.count,
                        std::max(kMaxInstanceCount, state.policy().max_block_size)));
  const Pool* pool = state.find_pool(offering.zone, offering.instance_type);
  if (pool == nullptr) return expired("its type has left the zone");
  BERTH_TRY(check_known_zone(state, command.caller, offering.zone));
  if (offering.span.start < tx.now() || offering.span.empty()) return expired("its start has passed");
  if (state.blocks_bought(command.caller.account, *pool, offering.count, offering.span) != offering.ordinal) {
    return expired("you have already bought it");
  }

  Reservation draft = draft_reservation(tx, command.caller.account, BlockTerms{command.platform},
                                        offering.span, offering.count);
  const std::optional<PackingPlan> plan =
      Packer(state).place_whole(*pool, Form::blocks, hold_span(draft), offering.count);
  if (!plan) return expired("it has sold out");
  const Money rate = block_rate(state, *pool, offering.span);
  if (fee_for(rate, offering.count, offering.span) != offering.fee) return expired("its price has changed");
  BERTH_TRY(check_fee(state, command.caller.account, offering.fee));

  const IslandState& island = *plan->islands.front().island;
  carry_out(tx, plan->moves);
  place_in(draft, *pool);

  draft.tags = command.tags;
  add_slots(draft, *plan);
  draft.rate = rate;
  std::get<BlockTerms>(draft.terms).periods = {
      {offering.span, rate, offering.fee, tx.now(), 0, command.offering_id}};
  const Reservation& block = tx.put(std::move(draft));
  if (too_late_for_notice(state, island, offering.span.start))
    return expired("its nodes cannot be cleared in time");
  BERTH_TRY(check_quota(tx, block.account, Quota::block_instances));
  charge_once(tx, block, ChargeKind::block_fee, offering.span, rate, offering.fee);
  update(tx, block);
  return block.id;
}

Decision<std::optional<ExtensionOffering>> find_extension_offering(const State& state, const Caller& caller,
                                                                   const ReservationId& reservation_id,
                                                                   Duration length) {
  const Reservation& block = *BERTH_TRY(extendable_block(state, caller, reservation_id));
  BERTH_TRY(check_block_length(state.policy(), length));
  if (block.span.length() + length > kLongestBlock) {
    return refuse(Code::invalid_value, "With this extension {} would last longer than {} days.", block.id,
                  kLongestBlock / kDay);
  }
  const Span span{block.span.end, block.span.end + length};
  if (!plan_extension(state, block, span.end)) return std::nullopt;
  return ExtensionOffering{block.id, span, fee_for(extension_rate(state, block, span), block.count, span)};
}

Decision<> decide(Transaction& tx, const ExtendBlock& command) {
  const State& state = tx.state();
  const ExtensionOffering& offering = command.offering;
  const Reservation& owned = *BERTH_TRY(own_live_reservation(state, command.caller, offering.reservation_id));
  if (offering.span.start != owned.span.end || offering.span.empty())
    return expired("the block has been extended");
  const Reservation& block = *BERTH_TRY(extendable_block(state, command.caller, owned.id));
  const std::optional<PackingPlan> plan = plan_extension(state, block, offering.span.end);
  if (!plan) return expired("it has sold out");
  const Money rate = extension_rate(state, block, offering.span);
  if (fee_for(rate, block.count, offering.span) != offering.fee) return expired("its price has changed");
  BERTH_TRY(check_fee(state, block.account, offering.fee));
  BERTH_TRY(extend(tx, block, *plan, {offering.span, rate, offering.fee, tx.now(), 0, command.offering_id}));
  charge_once(tx, block, ChargeKind::extension_fee, offering.span, rate, offering.fee);
  return {};
}

}  // namespace berth::ledger
