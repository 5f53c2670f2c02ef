#pragma once

#include "ledger/engine/state.h"
#include "ledger/model/commands.h"
#include "ledger/model/refusal.h"

namespace berth::ledger {

inline constexpr int kPermille = 1000;

// Per node-hour. It climbs from the policy's floor to its ceiling as the window fills, in steps, so that
// one small sale rarely reprices everybody's offerings. `more_sold` supposes that many more nodes
// sold throughout.
Money block_rate(const State& state, const AccountId& account, const Pool& pool, Span window,
                 int more_sold = 0);

inline Money fee_for(Money rate, int count, Span span) {
  return rate.scaled(count * span.length().count(), kHour.count());
}

// Refuses a fee that would take what the account holds past what an amount of money can be.
Decision<> check_fee(const State& state, const AccountId& account, Money fee);

// Refuses a total that has risen past what the buyer agreed to, if they named one.
Decision<> check_agreed_total(MoneySum total, std::optional<Money> max_total);

// Per hour, for the largest share that the pod takes of a node's GPUs, CPUs or memory.
Money pod_rate(const State& state, const AccountId& account, const Pool& pool, const PodShape& shape,
               int permille);

// A cluster lies in one region: that of its nodes, or else the caller's, or else the first with the model.
std::string region_for_pods(const State& state, const ClusterName& cluster, const Caller& caller,
                            const std::string& accelerator);

bool has_model(const Pool& pool, const std::string& accelerator);
bool sells_pods_of(const Pool& pool, const PodShape& shape);

}  // namespace berth::ledger
