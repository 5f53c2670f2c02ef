#include <algorithm>
#include <mutex>

#include "base/os/clock.h"
#include "berth/finder.h"
#include "client/block_scan.h"
#include "client/limits.h"
#include "client/try.h"

namespace berth::client {

Outcome<Survey<BlockOffering>> find_block_offerings(const Client& client, const BlockQuery& query) {
  const bool on_berth = BERTH_TRY(client.is_berth_server());
  Survey<BlockOffering> found;
  std::mutex mutex;
  found.regions = BERTH_TRY(for_each_region(client, query.regions, [&](const Region& region) -> Outcome<> {
    const BlockScan scan{.region = region.name(),
                         .ask = [&](const BlockSearch& search) { return region.block_offerings(search); },
                         .now = on_berth ? std::nullopt : std::optional(os::wall_time()),
                         .goal = BlockGoal::cheapest_of_each_day,
                         .effort = {.may_wait = [] { return true; }, .most_searches = query.max_searches}};
    const BlockFindings findings = scan_blocks(scan, {{query.search}}).front();
    const std::scoped_lock lock(mutex);
    found.items.insert(found.items.end(), findings.offerings.begin(), findings.offerings.end());
    if (findings.failure) return *findings.failure;
    return {};
  }));
  sort_by_fee(found.items);
  return found;
}

std::optional<int> block_hours_for(int hours) {
  if (hours > kLongestBlockDays * 24) return std::nullopt;
  const int days = std::max(1, (hours + 23) / 24);
  return 24 * (days <= 14 ? days : (days + 6) / 7 * 7);
}

}  // namespace berth::client
