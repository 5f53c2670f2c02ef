#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "berth/client.h"

// Questions put to many regions at once, each region under a deadline of its own. In every query, no
// regions means all that the account has enabled. A function fails only if it could not begin: what
// became of each region is in the Survey.
namespace berth::client {

struct RegionStatus {
  std::string region;
  std::optional<Failure> failure;  // none if it answered
  std::string profile;             // where the surveys of several profiles are joined, whose region it is

  // Whether something may be there that the survey missed. `unsupported` is no gap: nothing is there.
  bool is_gap() const { return failure && failure->kind != Failure::Kind::unsupported; }
};

template <typename T>
struct Survey {
  std::vector<T> items;
  std::vector<RegionStatus> regions;

  // Only then does a lack of items mean that there are none.
  bool complete() const {
    bool answered = regions.empty();
    for (const RegionStatus& status : regions) {
      if (status.is_gap()) return false;
      answered = answered || !status.failure;
    }
    return answered;
  }
};

struct ReservationQuery {
  std::vector<std::string> regions;
  Filters filters;
  bool accelerated_only = false;  // types with any device for machine learning, going by their hardware
};

// Reservations and blocks, owned or shared: the most idle instances first, then by type and region.
Outcome<Survey<Reservation>> find_reservations(const Client& client, const ReservationQuery& query = {});

struct TypeQuery {
  std::vector<std::string> regions;
  // Globs such as "p5.*", where ".*" needs no dot, or regular expressions such as "(p5|g6)\..+". Any may
  // match. None means every type.
  std::vector<std::string> patterns;
};

struct TypeInRegion {
  Hardware hardware;
  std::string region;
  std::vector<std::string> zones;  // sorted
};

// Where types are sold, by type and then region.
Outcome<Survey<TypeInRegion>> find_instance_types(const Client& client, const TypeQuery& query = {});

struct BlockQuery {
  std::vector<std::string> regions;
  BlockSearch search;    // without dates, the whole booking horizon
  int max_searches = 6;  // for each of AWS's regions, spread over the dates; a Berth server is read whole
};

// Blocks on sale, cheapest first, then by start. A region that fails midway keeps what it had offered.
Outcome<Survey<BlockOffering>> find_block_offerings(const Client& client, const BlockQuery& query);

// The shortest length of at least `hours` that AWS sells: days up to 14, then weeks. None beyond 182 days.
std::optional<int> block_hours_for(int hours);

// Runs `ask` for each region, all at once on threads of their own, and says how each ended.
Outcome<std::vector<RegionStatus>> for_each_region(const Client& client,
                                                   const std::vector<std::string>& regions,
                                                   const std::function<Outcome<>(const Region&)>& ask);

}  // namespace berth::client
