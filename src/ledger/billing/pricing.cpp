#include "ledger/billing/pricing.h"

#include <algorithm>
#include <tuple>

#include "base/core/dollar_text.h"
#include "base/core/text.h"
#include "ledger/billing/billing.h"
#include "ledger/engine/checks.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

// A little under what Money can hold.
constexpr Money kMostFees{9'000'000'000'000'000'000};

std::int64_t millicpus_of(const InstanceType& type) {
  return std::int64_t{type.vcpus} * 1000;
}

// A type may leave its CPUs and memory unstated.
bool is_too_small(const InstanceType& type, const PodShape& shape) {
  return (type.vcpus > 0 && shape.millicpus > millicpus_of(type)) ||
         (type.memory_mib > 0 && shape.memory_mib > type.memory_mib);
}

}  // namespace

Money block_rate(const State& state, const AccountId& account, const Pool& pool, Span window, int more_sold) {
  constexpr std::int64_t kSteps = 10;
  const std::int64_t capacity = pool.nodes().block_sellable * window.length().count();
  const std::int64_t sold = pool.nodes().block_calendar.area(window) + more_sold * window.length().count();
  const std::int64_t step = capacity > 0 ? std::min(kSteps, (kSteps + 1) * sold / capacity) : kSteps;
  const Policy& policy = state.policy();
  return price_for(state, account, pool)
      .scaled(policy.price_floor_permille * (kSteps - step) + policy.price_ceiling_permille * step,
              kPermille * kSteps);
}

Money price_for(const State& state, const AccountId& account, const Pool& pool) {
  const auto* found = state.find<Account>(account);
  if (found == nullptr) return pool.price;
  const auto own = found->rates.prices.find(pool.nodes().type->name);
  if (own == found->rates.prices.end())
    return pool.price.scaled(kPermille - found->rates.discount_permille, kPermille);
  return pool.whole == nullptr ? own->second : own->second.scaled(pool.gpus(), pool.whole->gpus());
}

Money spot_rate(const State& state, const AccountId& account, const Pool& pool) {
  return price_for(state, account, pool).scaled(state.policy().spot_rate_permille, kPermille);
}

Money pod_rate(const State& state, const AccountId& account, const Pool& pool, const PodShape& shape,
               int permille) {
  const Money price = price_for(state, account, pool);
  const auto share = [&](std::int64_t asked, std::int64_t present) {
    return present > 0 ? price.scaled(std::min(asked, present) * permille, present * kPermille) : Money{};
  };
  const InstanceType& type = *pool.type;
  return std::max({share(shape.gpus, type.accelerator.count), share(shape.millicpus, millicpus_of(type)),
                   share(shape.memory_mib, type.memory_mib)});
}

bool has_model(const Pool& pool, const std::string& accelerator) {
  const Accelerator& present = pool.type->accelerator;
  return pool.whole == nullptr && present.count > 0 &&
         (accelerator.empty() || to_lower(present.model) == to_lower(accelerator));
}

bool sells_pods_of(const Pool& pool, const PodShape& shape) {
  return has_model(pool, shape.accelerator) && pool.sells(Form::pods) && shape.gpus >= 1 &&
         shape.gpus <= pool.type->accelerator.count;
}

// Slots may land on any type that they fit, so the buyer gets the lowest of those types' prices.
std::optional<PodRates> pod_rates(const State& state, const AccountId& account, const PodShape& shape,
                                  const std::string& region) {
  const auto rank = [&](const Pool& pool) {
    return std::tuple{!region.empty() && pool.region != region, is_too_small(*pool.type, shape),
                      pod_rate(state, account, pool, shape, kPermille)};
  };
  const Pool* best = nullptr;
  for (const auto& [key, pool] : state.pools()) {
    if (sells_pods_of(pool, shape) && (best == nullptr || rank(pool) < rank(*best))) best = &pool;
  }
  if (best == nullptr) return std::nullopt;
  return PodRates{pod_rate(state, account, *best, shape, state.policy().pod_rate_permille),
                  pod_rate(state, account, *best, shape, state.policy().pod_idle_rate_permille)};
}

std::string region_for_pods(const State& state, const ClusterName& cluster, const Caller& caller,
                            const std::string& accelerator) {
  const ClusterState& known = state.cluster_state(cluster);
  if (!known.nodes.empty()) return state.island_of_node(*known.nodes.begin())->spec->region;
  if (!known.instances.empty()) return known.instances.begin()->second->region;
  for (const auto& [serial, reservation] : known.reservations) {
    if (reservation->form() == Form::pods) return reservation->region;
  }
  if (!caller.region.empty()) return caller.region;
  for (const auto& [key, pool] : state.pools()) {
    if (has_model(pool, accelerator) && pool.sells(Form::pods)) return pool.region;
  }
  return {};
}

Decision<std::optional<PodRates>> quote_pods(const State& state, const Caller& caller,
                                             const ClusterName& cluster, const PodShape& shape) {
  if (cluster.empty()) return pod_rates(state, caller.account, shape);
  BERTH_TRY(
      check_scheduler(*BERTH_TRY(usable_cluster(state, caller.account, cluster)), Scheduler::kubernetes));
  return pod_rates(state, caller.account, shape, region_for_pods(state, cluster, caller, shape.accelerator));
}

Decision<> check_agreed_total(MoneySum total, std::optional<Money> max_total) {
  if (!max_total || total <= *max_total) return {};
  return refuse(Code::offering_expired, "The total is now {}, which is over the {} that you agreed to.",
                dollar_text(total), dollar_text(*max_total));
}

Decision<> check_fee(const State& state, const AccountId& account, Money fee) {
  if (state.holdings(account).fees + fee <= kMostFees) return {};
  return refuse(Code::quota_exceeded,
                "With this fee of {}, account {} would hold blocks and subscriptions worth over {}, which is "
                "the limit.",
                dollar_text(fee), account, dollar_text(kMostFees));
}

}  // namespace berth::ledger
