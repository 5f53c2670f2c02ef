#pragma once

#include <map>

#include "buyer/finder/shapes.h"
#include "client/block_scan.h"

namespace berth::buyer {

struct BlockRequest {
  std::vector<std::string> regions;  // empty for all
  Wanted wanted;
  int hours = 24;  // rounded up to a length that is sold
  std::optional<Time> earliest_start;
  std::optional<Time> latest_end;
  std::optional<Time> last_start;
  std::vector<std::string> zones;  // empty for all
  std::optional<Money> max_price;  // for one GPU for an hour
  client::SearchEffort effort;
};

struct FoundBlocks : client::Survey<client::BlockOffering> {
  BlockRequest request;                       // as it was made
  std::map<std::string, Shape> shapes;        // by type
  std::vector<client::Coverage> coverage;     // of each type in each region that sells it
  std::string other_sizes;                    // as in SoldShapes
  std::string advice;                         // of a type or an accelerator that no search can find
  bool is_hopeless = false;                   // that is true of all that was wanted
  std::optional<Money> lowest_price_refused;  // of what was left out as too dear

  // Nothing for a type with no GPUs, or a fee that is not in dollars.
  std::optional<Money> price_per_gpu_hour(const client::BlockOffering& offering) const;
  std::int64_t gpu_seconds(const client::BlockOffering& offering) const;
};

// Cheapest first. It aims to know the cheapest offering of each day. `now` is this machine's time.
client::Outcome<FoundBlocks> find_blocks(providers::Provider& provider, const BlockRequest& request,
                                         Time now);

// Adds the earlier offerings that a sample may merely have missed, so that a watch does not report them gone.
void keep_unsearched(const std::vector<client::BlockOffering>& earlier, FoundBlocks& found);

// Searches a region. Where that may mean waiting, each search has a deadline of its own.
std::vector<client::BlockFindings> scan_region(providers::Provider& provider,
                                               const providers::RegionRef& region,
                                               const std::vector<client::BlockWanted>& wanted,
                                               client::BlockGoal goal, const client::SearchEffort& effort,
                                               Time now);

// What would fit when nothing does.
struct BlockAlternatives {
  std::optional<client::BlockOffering> fewer_instances;  // the most that fit the dates
  std::optional<client::BlockOffering> other_dates;      // the earliest that fits the count
  bool complete = false;                                 // whether every region could be asked
};

// Asks where the search was answered, and never waits for the budget of searches. Nothing if it was nowhere.
std::optional<BlockAlternatives> find_alternatives(providers::Provider& provider, const FoundBlocks& found);

}  // namespace berth::buyer
