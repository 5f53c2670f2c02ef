#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "providers/provider.h"

namespace berth::buyer {

// What is asked for: so many instances of any of some types, or so many GPUs.
struct Wanted {
  std::vector<std::string> instance_types;
  int count = 1;
  int gpus = 0;                           // if not 0, in place of the count
  std::vector<std::string> accelerators;  // with GPUs and no types; with neither, any GPU will do
};

// "16 x p5.48xlarge or p5en.48xlarge", "128 h100 or h200 GPUs"
std::string describe(const Wanted& wanted);

// One way to have what is wanted: so many instances of one type.
struct Shape {
  client::Hardware hardware;
  int count = 0;

  int gpus_each() const { return hardware.accelerators ? hardware.accelerators->count : 0; }
  int gpus() const { return gpus_each() * count; }
};

struct SoldShapes {
  std::map<std::string, std::vector<Shape>> by_region;
  std::vector<client::RegionStatus> regions;
  std::string not_sold;     // of the types or accelerators that were named, if every region answered
  std::string other_sizes;  // names those that were left out, if any were
};

// What each region sells. Where no type is named, each family is represented by the size that holds the GPUs
// on the fewest machines with the fewest left over. Refuses if every region answers, and none sells any.
client::Outcome<SoldShapes> find_shapes(providers::Provider& provider,
                                        const std::vector<std::string>& regions, const Wanted& wanted);

// Nothing if there are no GPUs, or no time.
std::optional<Money> per_gpu_hour(Money cost, std::int64_t gpu_seconds);

// The most that so much GPU time may cost, if there is a highest price for one GPU for an hour.
std::optional<Money> highest_cost(std::optional<Money> per_gpu_hour, std::int64_t gpu_seconds);

struct Places {
  std::vector<std::string> regions;
  std::vector<std::string> zones;  // by this account's names
};

// Looks up zones, given by name or by id, in `regions` or else in all. One that is in none is refused, so
// that a misspelt zone does not read as sold out.
client::Outcome<Places> find_zones(providers::Provider& provider, const std::vector<std::string>& regions,
                                   const std::vector<std::string>& zones);

}  // namespace berth::buyer
