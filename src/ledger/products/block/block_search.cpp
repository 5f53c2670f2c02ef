// Finds the windows in which a block could be bought.

#include <algorithm>
#include <tuple>

#include "ledger/billing/pricing.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/pool_scan.h"
#include "ledger/products/block/block_clock.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

constexpr std::size_t kMaxOfferings = 6;

// Blocks by the day may also start on the soonest half hour, and so be shorter or longer than was asked.
std::vector<Span> odd_windows(const Policy& policy, Time soonest, Time boundary, Duration length) {
  const Span shorter{soonest, boundary + length - kDay};
  const Span longer{soonest, boundary + length};
  std::vector<Span> windows;
  if (shorter.length() >= kHour && shorter.length() > policy.warn_before) windows.push_back(shorter);
  if (check_block_span(policy, longer)) windows.push_back(longer);
  return windows;
}

// A search only reads, so it cannot try a window that is close, as a booking does. It passes over one for
// which any work on the pool's nodes might need notice.
bool may_lack_notice(const State& state, const Pool& pool, Time start) {
  if (start >= state.now() + reclaim_lead(state.policy())) return false;
  return std::ranges::any_of(pool.islands, [&](const IslandState* island) {
    const auto may_outstay = [&](const auto& entry) {
      return !entry.second->ends_with_slot && entry.second->timetable.held_until <= start;
    };
    return island->sells(Form::blocks) &&
           (!island->interruptible.empty() || std::ranges::any_of(island->dated, may_outstay));
  });
}

// The first that fit, in order of start and then length.
std::vector<Span> find_windows(const State& state, const Pool& pool, const BlockSearch& search) {
  const BlockClock clock(state);
  // An offering takes a moment to buy, so none starts this very second.
  const Time soonest = clock.sells_hours() ? clock.boundary_after(state.now()) : clock.soonest();
  const Time from = std::max(soonest, search.earliest_start.value_or(soonest));
  Time start = clock.boundary_from(from);
  PoolScan scan(state, pool, search.count);
  std::vector<Span> windows;
  if (from == soonest && start != soonest) {
    for (const Span window : odd_windows(state.policy(), soonest, start, search.length)) {
      if (window.end <= search.latest_end && scan.fits(window)) windows.push_back(window);
    }
  }
  while (start <= clock.horizon() && windows.size() < kMaxOfferings) {
    const Span window = clock.lasting(start, search.length);
    if (window.end > search.latest_end) break;
    const bool fits = scan.fits(window);
    if (fits && !may_lack_notice(state, pool, start)) windows.push_back(window);
    start = clock.next_start(start, fits ? start : scan.next_chance(window));
  }
  return windows;
}

}  // namespace

Decision<> check_block_search(const State& state, const BlockSearch& search) {
  BERTH_TRY(check_count("A block's instance count", search.count, state.policy().max_block_size));
  BERTH_TRY(check_whole_length(state.policy(), search.length));
  if (!search.instance_type.empty()) BERTH_TRY(check_known_type(state, search.instance_type));
  if (!search.zone.empty()) BERTH_TRY(check_known_zone(state, search.caller, search.zone));
  BERTH_TRY(check_may_buy(state, search.caller.account, Form::blocks));
  if (search.earliest_start && search.latest_end <= *search.earliest_start) {
    return refuse(Code::invalid_value, "The date range ends at {}, before it starts.",
                  format_time(search.latest_end));
  }
  return {};
}

std::vector<BlockOffering> offerings_in(const State& state, const Pool& pool, const BlockSearch& search) {
  if (!reaches(search.caller, pool.region) || (!search.zone.empty() && search.zone != pool.zone) ||
      (!search.instance_type.empty() && search.instance_type != pool.type->name)) {
    return {};
  }
  std::vector<BlockOffering> offerings;
  for (const Span window : find_windows(state, pool, search)) {
    offerings.push_back(
        {pool.zone, pool.type->name, search.count, window,
         fee_for(block_rate(state, search.caller.account, pool, window), search.count, window),
         state.blocks_bought(search.caller.account, pool, search.count, window)});
  }
  return offerings;
}

std::vector<BlockOffering> best_offerings(std::vector<BlockOffering> offerings, Duration length) {
  const auto rank = [](const BlockOffering& it) {
    return std::tie(it.span.start, it.span.end, it.fee, it.zone, it.instance_type);
  };
  std::sort(offerings.begin(), offerings.end(),
            [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  if (offerings.size() <= kMaxOfferings) return offerings;

  const auto last = offerings.begin() + kMaxOfferings - 1;
  const auto exact = std::find_if(offerings.begin(), offerings.end(),
                                  [&](const BlockOffering& it) { return it.span.length() == length; });
  if (exact != offerings.end() && exact > last) *last = *exact;
  offerings.resize(kMaxOfferings);
  return offerings;
}

Decision<std::vector<BlockOffering>> find_block_offerings(const State& state, const BlockSearch& search) {
  BERTH_TRY(check_block_search(state, search));
  std::vector<BlockOffering> offerings;
  for (const auto& [key, pool] : state.pools())
    std::ranges::move(offerings_in(state, pool, search), std::back_inserter(offerings));
  return best_offerings(std::move(offerings), search.length);
}

}  // namespace berth::ledger
