#include "buyer/finder/blocks.h"

#include <algorithm>
#include <mutex>
#include <tuple>

#include "client/ultraserver.h"

namespace berth::buyer {
namespace {

using client::BlockOffering;
using client::BlockSearch;
using client::Outcome;
using client::RegionStatus;
using providers::Provider;

Outcome<FoundBlocks> search_for(Provider& provider, const BlockRequest& request, int hours) {
  BlockSearch search = request.search;
  search.hours = hours;
  // EC2 bounds the end, not the start.
  if (request.starts_within_a_day) search.latest_end = *search.earliest_start + kDay + hours * kHour;
  FoundBlocks found{BERTH_TRY(provider.find_block_offerings({request.regions, search})), search};
  // Where blocks start on any hour, that bound lets in the next day's first.
  if (request.starts_within_a_day)
    std::erase_if(found.items,
                  [&](const BlockOffering& it) { return it.start == *search.earliest_start + kDay; });
  return found;
}

bool refused_length(const RegionStatus& status) {
  return status.failure && providers::refusal_of(*status.failure) == providers::Refusal::invalid_value;
}

Outcome<std::optional<BlockOffering>> first_offering(Provider& provider, const providers::RegionRef& region,
                                                     BlockSearch search) {
  search.priority = client::SearchPriority::if_spare;
  const std::vector<BlockOffering> offerings = BERTH_TRY(provider.block_offerings(region, search));
  return offerings.empty() ? std::nullopt : std::optional(offerings.front());
}

}  // namespace

Outcome<FoundBlocks> find_blocks(Provider& provider, const BlockRequest& request) {
  const int whole_days = (request.search.hours + 23) / 24 * 24;
  const int usual = client::block_hours_for(request.search.hours).value_or(client::kLongestBlockDays * 24);
  // An operator may allow any number of hours or of days, which only asking reveals.
  const bool own_catalog = provider.capabilities().operator_sets_catalog;
  FoundBlocks found = BERTH_TRY(search_for(provider, request, own_catalog ? request.search.hours : usual));
  for (const int hours : {whole_days, usual}) {
    if (own_catalog && found.search.hours != hours && found.items.empty() &&
        std::ranges::any_of(found.regions, refused_length))
      found = BERTH_TRY(search_for(provider, request, hours));
  }
  if (found.items.empty() && !own_catalog && client::is_ultraserver_type(request.search.instance_type))
    found.advice = client::ultraserver_advice(request.search.instance_type);
  return found;
}

std::optional<BlockAlternatives> find_alternatives(Provider& provider, const FoundBlocks& found) {
  std::vector<std::string> regions;
  for (const RegionStatus& status : found.regions) {
    if (!status.failure) regions.push_back(status.region);
  }
  if (regions.empty()) return std::nullopt;
  BlockAlternatives best;
  std::mutex mutex;
  const BlockSearch& search = found.search;
  const auto statuses =
      provider.for_each_region(regions, [&](const providers::RegionRef& region) -> Outcome<> {
        if (search.earliest_start || search.latest_end) {
          const auto undated =
              BERTH_TRY(first_offering(provider, region, {search.instance_type, search.count, search.hours}));
          const std::scoped_lock lock(mutex);
          if (undated && (!best.other_dates || undated->start < best.other_dates->start))
            best.other_dates = undated;
        }
        // Bisects, but tries 1 first, since most regions have nothing and searches are scarce.
        BlockSearch smaller = search;
        int fits = 0;
        int too_many = search.count;
        for (smaller.count = 1; fits + 1 < too_many; smaller.count = (fits + too_many) / 2) {
          const auto offering = BERTH_TRY(first_offering(provider, region, smaller));
          (offering ? fits : too_many) = smaller.count;
          const std::scoped_lock lock(mutex);
          auto& most = best.fewer_instances;
          if (offering &&
              (!most || std::tie(most->count, offering->start) < std::tie(offering->count, most->start)))
            most = offering;
        }
        return {};
      });
  best.complete = found.complete() && statuses && std::ranges::none_of(*statuses, &RegionStatus::is_gap);
  return best;
}

}  // namespace berth::buyer
