#pragma once

// Free GPUs by the hour, and an account's bookings for a calendar program.

#include "api/common.h"

namespace berth::api {

struct HoursQuery {
  std::string accelerator;  // A GPU model.
  std::string zone;
  Time start;
  Time end;  // At most 31 days after start.
  static constexpr std::array kRules{required("start"), required("end")};
};
BERTH_REQUEST(HoursQuery, accelerator, zone, start, end)

// What could be sold as blocks, without moving anything. An hour that is over has nothing free.
struct Hour {
  Time start;
  int free_gpus = 0;     // For all that is left of the hour.
  int largest_size = 0;  // The most GPUs that are sold together on one node, and free.
};
BERTH_REPLY(Hour, start, free_gpus, largest_size)

// A pool of whole nodes, which includes its sizes.
struct PoolHours {
  std::string instance_type;
  std::string zone;
  std::string accelerator;
  int sellable_gpus = 0;
  std::vector<Hour> hours;
  static constexpr std::string_view kListKey = "pools";
};
BERTH_REPLY(PoolHours, instance_type, zone, accelerator, sellable_gpus, hours)

struct FeedAddress {
  std::string url;  // Whoever has it can read the account's bookings, until the key that it names is revoked.
};
BERTH_REPLY(FeedAddress, url)

struct FeedQuery {
  std::string token;
  static constexpr std::array kRules{required("token")};
};
BERTH_REQUEST(FeedQuery, token)

inline constexpr Operation<HoursQuery, List<PoolHours>> kGetHours{"GET", "/v1/calendar/hours", "getHours"};
inline constexpr Operation<Empty, FeedAddress> kGetFeedAddress{"GET", "/v1/calendar/feed-address",
                                                               "getFeedAddress"};
inline constexpr Operation<FeedQuery, Text> kGetFeed{"GET", "/v1/calendar/feed.ics", "getFeed"};

}  // namespace berth::api
