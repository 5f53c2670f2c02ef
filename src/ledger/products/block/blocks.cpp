// Buying capacity blocks, and extending them.

#include "ledger/billing/metering.h"
#include "ledger/billing/pricing.h"
#include "ledger/engine/checks.h"
#include "ledger/placement/holding.h"
#include "ledger/products/block/block_clock.h"
#include "ledger/products/block/block_sale.h"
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
  return block_rate(state, block.account, pool_of(state, block), span);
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

  const Money fee =
      fee_for(block_rate(state, command.caller.account, *pool, offering.span), offering.count, offering.span);
  BERTH_TRY(check_booking_length(state.policy(), offering.span));

  const auto sold = sell_block(tx, {command.caller, pool, offering.count, offering.span, command.platform,
                                    command.tags, command.offering_id});
  if (!sold && sold.error().code == Code::insufficient_capacity) return expired(sold.error().message);
  if (fee != offering.fee) return expired("its price has changed");
  return BERTH_TRY(sold)->id;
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
  BERTH_TRY(check_booking_length(state.policy(), {block.span.start, span.end}));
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
  BERTH_TRY(check_booking_length(state.policy(), {block.span.start, offering.span.end}));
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
