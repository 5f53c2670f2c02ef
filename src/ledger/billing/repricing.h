#pragma once

// The money of a change to a block. Time and GPUs that it keeps stay at the price that was paid. What it
// gives up is given back, and what it gains is bought at today's rate.

#include <vector>

#include "ledger/billing/meter_lines.h"
#include "ledger/billing/metering.h"

namespace berth::ledger {

class Repricing {
 public:
  // The block is as it was, and would become `count` of the pool's instances over the span.
  Repricing(const State& state, const Reservation& block, const Pool& pool, int count, Span span);

  const std::vector<Period>& periods() const { return periods_; }
  Money fee() const;
  GivenBack given_back() const;

  // The first is for the block before its change, and the second for the block after it.
  void charge_losses(Transaction& tx, const Reservation& block) const;
  void charge_gains(Transaction& tx, const Reservation& block) const;

 private:
  struct Loss {
    Payment payment;
    Money value;
    std::int64_t unit_seconds = 0;
  };
  struct Gain {
    ChargeKind kind{};
    Money rate;
    std::int64_t unit_seconds = 0;

    Money fee() const { return rate.scaled(unit_seconds, kHour.count()); }
  };

  void carry_over(const Period& period);
  Gain buy(ChargeKind kind, Span span, std::int64_t weight);
  void add_period(ChargeKind kind, Span span);

  const State& state_;
  AccountId account_;
  const Pool& pool_;
  int count_;
  Span span_;
  int old_count_;
  bool resized_;
  std::int64_t old_weight_;  // in GPUs, or for a type that has none in instances
  std::int64_t weight_;
  int refund_permille_;
  std::vector<Period> periods_;
  std::vector<Loss> losses_;
  std::vector<Gain> gains_;
};

// The share that the block's terms refund of time that is given back now.
int refund_permille(const Reservation& block, Time now);

}  // namespace berth::ledger
