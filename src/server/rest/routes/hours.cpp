// For the console's week: free GPUs by the hour.

#include "api/calendars.h"
#include "base/core/text.h"
#include "ledger/placement/holding.h"
#include "ledger/placement/packer.h"
#include "ledger/products/block/block_clock.h"
#include "server/block_search.h"
#include "server/rest/lookup.h"

namespace berth::server::rest {
namespace {

constexpr Duration kLongestHoursQuery = 31 * kDay;
constexpr std::size_t kMostPoolHours = 200'000;

int largest_free_size(const ledger::State& state, const ledger::IslandState& island, Span span) {
  const int free = largest_free_part(state, island, span);
  if (free == island.node_gpus()) return free;
  const std::vector<int>& sizes = island.spec->sizes;
  const auto too_large = std::ranges::upper_bound(sizes, free);
  return too_large == sizes.begin() ? 0 : *std::prev(too_large);
}

api::Hour view_hour(const ledger::State& state, const ledger::Pool& pool, Span span) {
  api::Hour hour{span.start};
  const Span rest{std::max(span.start, state.now()), span.end};
  if (rest.empty()) return hour;
  for (const ledger::IslandState* island : pool.islands) {
    if (!island->sells(Form::blocks)) continue;
    hour.free_gpus += std::max(0, free_gpus(*island, rest));
    hour.largest_size = std::max(hour.largest_size, largest_free_size(state, *island, rest));
  }
  return hour;
}

ApiResult<std::vector<PoolKey>> pools_with_hours(const ledger::State& state, const api::HoursQuery& query) {
  std::vector<PoolKey> chosen;
  bool model_is_known = query.accelerator.empty();
  for (const auto& [key, pool] : state.pools())
    model_is_known = model_is_known || pool.type->accelerator.model == query.accelerator;
  if (!model_is_known)
    return invalid(fmt::format("The fleet has no GPU model {}.", quote(query.accelerator)));
  for (const ledger::Pool* pool : BERTH_TRY(chosen_pools(state, "", "", query.zone))) {
    const bool is_wanted = query.accelerator.empty() || pool->type->accelerator.model == query.accelerator;
    if (is_wanted && pool->whole == nullptr && pool->sells(Form::blocks))
      chosen.emplace_back(pool->zone, pool->type->name);
  }
  return chosen;
}

// An hour of one pool costs a look at each of its islands, so a turn may end between any two.
ListOf<api::PoolHours> get_hours(const Exchange& /*exchange*/, const api::HoursQuery& query, Reader& reader) {
  const Span span{query.start, query.end};
  if (span.empty() || span.length() > kLongestHoursQuery)
    return invalid("end must be after start, by 31 days at most.");
  const std::vector<PoolKey> chosen =
      BERTH_TRY(reader.look([&](Work& work) { return pools_with_hours(work.state(), query); }));
  const auto length = static_cast<std::size_t>(std::chrono::ceil<std::chrono::hours>(span.length()).count());
  if (chosen.size() * length > kMostPoolHours) {
    return invalid(fmt::format(
        "That is {} hours of {} pools, and a calendar holds {} in all. Ask for a zone, a model or less time.",
        length, chosen.size(), kMostPoolHours));
  }
  auto key = chosen.begin();
  std::vector<api::Hour> hours;
  Time next = span.start;
  return read_list<api::PoolHours>(reader, [&](Work& work, auto& turn) -> ApiResult<> {
    const ledger::BlockClock clock(work.state());
    for (; key != chosen.end(); ++key, hours.clear(), next = span.start) {
      const ledger::Pool* pool = work.state().find_pool(key->first, key->second);
      if (pool == nullptr) continue;  // the fleet has changed
      while (next < span.end) {
        if (!turn.has_time()) return {};
        const Span hour{next, clock.sells_hours() ? clock.boundary_after(next) : next + kHour};
        hours.push_back(view_hour(work.state(), *pool, hour));
        next = hour.end;
      }
      const auto& gpu = pool->type->accelerator;
      turn.give({{pool->type->name, pool->zone, gpu.model, pool->block_sellable * gpu.count,
                  std::exchange(hours, {})}});
    }
    return {};
  });
}

}  // namespace

Routes hour_routes() {
  return {route<api::kGetHours, get_hours>(Permission::account)};
}

}  // namespace berth::server::rest
