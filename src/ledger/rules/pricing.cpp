#include "ledger/rules/pricing.h"

#include <algorithm>

#include "core/text.h"
#include "ledger/queries.h"

namespace berth::ledger {

Money block_rate(const State& state, const Pool& pool, Span window, int more_sold) {
  constexpr std::int64_t kSteps = 10;
  const std::int64_t capacity = pool.block_sellable * window.length().count();
  const std::int64_t sold = pool.block_calendar.area(window) + more_sold * window.length().count();
  const std::int64_t step = capacity > 0 ? std::min(kSteps, (kSteps + 1) * sold / capacity) : kSteps;
  const Policy& policy = state.policy();
  return pool.price.scaled(
      policy.price_floor_permille * (kSteps - step) + policy.price_ceiling_permille * step,
      kPermille * kSteps);
}

Money spot_rate(const State& state, const Pool& pool) {
  return pool.price.scaled(state.policy().spot_rate_permille, kPermille);
}

Money pod_rate(const Pool& pool, int gpus, int permille) {
  return pool.price.scaled(std::int64_t{gpus} * permille,
                           std::int64_t{pool.type->accelerator.count} * kPermille);
}

bool has_model(const Pool& pool, const std::string& accelerator) {
  const Accelerator& present = pool.type->accelerator;
  return present.count > 0 && (accelerator.empty() || to_lower(present.model) == to_lower(accelerator));
}

// Slots may land on any type with the model, so the buyer gets the lowest of their prices.
std::optional<PodRates> pod_rates(const State& state, const PodShape& shape, const std::string& region) {
  std::optional<PodRates> lowest;
  for (const auto& [key, pool] : state.pools()) {
    if (!has_model(pool, shape.accelerator) || !pool.sells(Form::pods)) continue;
    if (!region.empty() && pool.region != region) continue;
    if (shape.gpus < 1 || shape.gpus > pool.type->accelerator.count) continue;
    const PodRates rates{pod_rate(pool, shape.gpus, state.policy().pod_rate_permille),
                         pod_rate(pool, shape.gpus, state.policy().pod_idle_rate_permille)};
    if (!lowest || rates.used < lowest->used) lowest = rates;
  }
  return lowest;
}

}  // namespace berth::ledger
