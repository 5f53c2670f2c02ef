#include <algorithm>
#include <mutex>
#include <tuple>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "berth/finder.h"
#include "client/connection.h"
#include "client/limits.h"

// One search gives only the earliest few offerings, so later ones are found by moving the earliest start.
namespace berth::client {
namespace {

constexpr Duration kAwsHorizon = 56 * kDay;
constexpr int kMaxBerthSearches = 400;
constexpr int kSearchesOfEveryHour = 40;

using Offerings = std::vector<BlockOffering>;

bool objects_to_dates(const Failure& failure) {
  return failure.kind == Failure::Kind::refused &&
         to_lower(failure.message).find("date") != std::string::npos;
}

// AWS may give one window a new id in each search.
bool add_new(Offerings& found, const Offerings& more) {
  const auto window = [](const BlockOffering& o) {
    return std::tie(o.zone, o.start, o.end, o.upfront_fee_micros);
  };
  const Offerings known = found;
  for (const BlockOffering& offering : more) {
    const auto same = [&](const BlockOffering& old) {
      return old.id == offering.id || window(old) == window(offering);
    };
    if (std::ranges::none_of(known, same)) found.push_back(offering);
  }
  return found.size() > known.size();
}

Time last_start(const Offerings& offerings) {
  return std::ranges::max(offerings, {}, &BlockOffering::start).start;
}

bool are_by_the_hour(const Offerings& offerings) {
  const auto length = [](const BlockOffering& offering) { return offering.end - offering.start; };
  return std::ranges::any_of(offerings, [&](const BlockOffering& first) {
    return std::ranges::any_of(offerings, [&](const BlockOffering& next) {
      return next.start == first.start + kHour && length(next) == length(first);
    });
  });
}

// Searches are free, so every date is read. No dates are made up: the server may keep a clock of its own.
Outcome<> read_whole_calendar(const Region& region, BlockSearch search, Offerings& found) {
  for (int searches = 0; searches < kMaxBerthSearches; ++searches) {
    const Outcome<Offerings> more = region.block_offerings(search);
    if (!more && searches > 0 && objects_to_dates(more.error())) break;
    if (!more) return more.error();
    if (more->empty()) break;
    // Ask for the last start once more, since the reply may have ended among the zones of that date.
    const bool progressed = add_new(found, *more);
    Time next = last_start(*more) + Duration(progressed ? 0 : 1);
    if (search.earliest_start && next < *search.earliest_start) break;
    // Every hour of half a year would take a thousand searches, so later days get one each.
    if (searches >= kSearchesOfEveryHour && are_by_the_hour(*more))
      next = std::max(next, *search.earliest_start + kDay);
    search.earliest_start = next;
  }
  return {};
}

// Starts the searches at points that lie close together at first and then ever further apart, because
// near dates matter most and some accounts may book only a few days ahead.
Outcome<> sample_horizon(const Region& region, BlockSearch search, int max_searches, Offerings& found) {
  const Duration length = search.hours * kHour;
  const Time first = std::max(os::wall_time(), search.earliest_start.value_or(Time()));
  const bool end_is_ours = !search.latest_end;
  if (end_is_ours) search.latest_end = std::max(first + kDay, os::wall_time() + kAwsHorizon) + length;
  const Duration span = *search.latest_end - length - first;

  Outcome<Offerings> more = region.block_offerings(search);
  int searches = 1;
  if (!more && end_is_ours && objects_to_dates(more.error())) {
    search.latest_end.reset();
    more = region.block_offerings(search);
    ++searches;
  }
  for (; add_new(found, BERTH_TRY(std::move(more))) && searches < max_searches; ++searches) {
    const Time point = first + span * searches * searches / (max_searches * max_searches);
    search.earliest_start = std::max(point, last_start(found) + kMinute);
    if (*search.earliest_start > first + span) break;
    more = region.block_offerings(search);
    if (!more && objects_to_dates(more.error())) break;
  }
  return {};
}

}  // namespace

Outcome<Survey<BlockOffering>> find_block_offerings(const Client& client, const BlockQuery& query) {
  const bool on_berth = BERTH_TRY(client.is_berth_server());
  Survey<BlockOffering> found;
  std::mutex mutex;
  found.regions = BERTH_TRY(for_each_region(client, query.regions, [&](const Region& region) {
    Offerings offerings;
    Outcome<> outcome = on_berth ? read_whole_calendar(region, query.search, offerings)
                                 : sample_horizon(region, query.search, query.max_searches, offerings);
    const std::scoped_lock lock(mutex);
    found.items.insert(found.items.end(), offerings.begin(), offerings.end());
    return outcome;
  }));
  std::ranges::sort(found.items, [](const BlockOffering& a, const BlockOffering& b) {
    return std::tie(a.upfront_fee_micros, a.start, a.id) < std::tie(b.upfront_fee_micros, b.start, b.id);
  });
  return found;
}

std::optional<int> block_hours_for(int hours) {
  if (hours > kLongestBlockDays * 24) return std::nullopt;
  const int days = std::max(1, (hours + 23) / 24);
  return 24 * (days <= 14 ? days : (days + 6) / 7 * 7);
}

}  // namespace berth::client
