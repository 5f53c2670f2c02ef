// Finds the windows in which a block could be bought.

#include <algorithm>
#include <tuple>

#include "ledger/billing/pricing.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/pool_scan.h"
#include "ledger/products/dates.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

constexpr std::size_t kMaxOfferings = 6;
constexpr Duration kHalfHour = 30 * kMinute;

// In order of start, then length.
std::vector<Span> candidate_windows(const State& state, const BlockSearch& search) {
  const Policy& policy = state.policy();
  const Time soonest = round_up(state.now() + std::max(kHalfHour, reclaim_lead(policy)), kHalfHour);
  const Time from = std::max(soonest, search.earliest_start.value_or(soonest));
  const Time boundary = round_up(from, kDay, policy.block_boundary);

  std::vector<Span> windows;
  if (from == soonest && boundary != soonest) {
    const Span shorter{soonest, boundary + search.length - kDay};
    const Span longer{soonest, boundary + search.length};
    if (shorter.length() >= kHour && shorter.length() > policy.warn_before) windows.push_back(shorter);
    if (longer.length() <= kLongestBlock) windows.push_back(longer);
  }
  for (Time start = boundary; start <= state.now() + policy.booking_horizon; start += kDay) {
    windows.push_back({start, start + search.length});
  }
  std::erase_if(windows, [&](Span window) { return window.end > search.latest_end; });
  return windows;
}

}  // namespace

Decision<> check_block_search(const State& state, const BlockSearch& search) {
  BERTH_TRY(check_count("A block's instance count", search.count, state.policy().max_block_size));
  BERTH_TRY(check_block_length(state.policy(), search.length));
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
  PoolScan scan(state, pool, search.count);
  std::vector<BlockOffering> offerings;
  for (const Span window : candidate_windows(state, search)) {
    if (!scan.fits(window)) continue;
    offerings.push_back({pool.zone, pool.type->name, search.count, window,
                         fee_for(block_rate(state, pool, window), search.count, window),
                         state.blocks_bought(search.caller.account, pool, search.count, window)});
    if (offerings.size() == kMaxOfferings) break;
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
