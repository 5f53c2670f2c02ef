#include "ledger/billing/repricing.h"

#include <algorithm>

#include "ledger/billing/pricing.h"
#include "ledger/placement/holding.h"

namespace berth::ledger {
namespace {

std::int64_t weight_of(const Pool& pool, int count) {
  return std::int64_t{count} * std::max(1, pool.type->accelerator.count);
}

// As a difference of two rounded totals, so that the parts of a period add up to its fee.
Money worth_of(const Period& period, Span part) {
  const auto until = [&](Time time) {
    return period.fee.scaled((time - period.span.start).count(), period.span.length().count());
  };
  return part.empty() ? Money{} : until(part.end) - until(part.start);
}

}  // namespace

Repricing::Repricing(const State& state, const Reservation& block, const Pool& pool, int count, Span span)
    : state_(state),
      account_(block.account),
      pool_(pool),
      count_(count),
      span_(span),
      old_count_(block.count),
      resized_(count != block.count || pool.type->name != block.instance_type),
      old_weight_(weight_of(pool_of(state, block), block.count)),
      weight_(weight_of(pool, count)),
      refund_permille_(refund_permille(block, state.now())) {
  add_period(ChargeKind::block_fee, span.intersect({Time{}, block.span.start}));
  for (const Period& period : block.periods()) carry_over(period);
  add_period(span.start == block.span.start ? ChargeKind::extension_fee : ChargeKind::block_fee,
             span.intersect({block.span.end, kForever}));
}

void Repricing::carry_over(const Period& period) {
  Period kept = period;
  kept.span = period.span.intersect(span_);
  kept.fee = worth_of(period, kept.span);
  Money lost = period.fee - kept.fee;
  const Duration cut = period.span.length() - std::max(kept.span.length(), Duration::zero());
  std::int64_t lost_seconds = old_count_ * cut.count();

  const Span ahead = kept.span.intersect({state_.now(), kForever});
  if (resized_ && !ahead.empty()) {
    // What has passed was used at the old size.
    if (const Span past{kept.span.start, ahead.start}; !past.empty()) {
      periods_.push_back(
          {past, kept.rate, worth_of(period, past), kept.bought_at, 0, std::exchange(kept.offering_id, {})});
    }
    const std::int64_t common = std::min(old_weight_, weight_);
    const Money worth = worth_of(period, ahead);
    kept.span = ahead;
    kept.fee = worth.scaled(common, old_weight_);
    lost += worth - kept.fee;
    lost_seconds += old_count_ * ahead.length().count() * (old_weight_ - common) / old_weight_;
    if (weight_ > common) kept.fee += buy(ChargeKind::block_fee, ahead, weight_ - common).fee();
    kept.rate = kept.fee.scaled(kHour.count(), count_ * ahead.length().count());
  }
  if (!kept.span.empty()) periods_.push_back(std::move(kept));
  if (lost_seconds > 0 || lost != Money{})
    losses_.push_back({{period.span, period.fee, period.bought_at}, lost, lost_seconds});
}

Repricing::Gain Repricing::buy(ChargeKind kind, Span span, std::int64_t weight) {
  gains_.push_back(
      {kind, block_rate(state_, account_, pool_, span), count_ * span.length().count() * weight / weight_});
  return gains_.back();
}

void Repricing::add_period(ChargeKind kind, Span span) {
  if (span.empty()) return;
  const Gain gain = buy(kind, span, weight_);
  periods_.push_back({span, gain.rate, gain.fee(), state_.now()});
}

Money Repricing::fee() const {
  Money total;
  for (const Gain& gain : gains_) total += gain.fee();
  return total;
}

GivenBack Repricing::given_back() const {
  GivenBack total;
  for (const Loss& loss : losses_) total += GivenBack::of(loss.value, refund_permille_);
  return total;
}

void Repricing::charge_losses(Transaction& tx, const Reservation& block) const {
  for (const Loss& loss : losses_)
    give_back(tx, block, loss.payment, loss.value, loss.unit_seconds, refund_permille_);
}

void Repricing::charge_gains(Transaction& tx, const Reservation& block) const {
  for (const Gain& gain : gains_) charge_once(tx, block, gain.kind, gain.unit_seconds, gain.rate, gain.fee());
}

int refund_permille(const Reservation& block, Time now) {
  const ChangeTerms& terms = std::get<BlockTerms>(block.terms).changes;
  return terms.free_until && now <= *terms.free_until ? kPermille : terms.refund_permille;
}

}  // namespace berth::ledger
