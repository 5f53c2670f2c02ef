#pragma once

#include "providers/provider.h"

namespace berth::buyer {

struct BlockRequest {
  std::vector<std::string> regions;  // empty for all
  client::BlockSearch search;        // its hours are rounded up to a length that is sold
  bool starts_within_a_day = false;  // of the earliest start; the latest end then follows from the length
};

struct FoundBlocks : client::Survey<client::BlockOffering> {
  client::BlockSearch search;  // as it was made
  std::string advice;          // empty unless no search can find this type
};

client::Outcome<FoundBlocks> find_blocks(providers::Provider& provider, const BlockRequest& request);

// What would fit when nothing does.
struct BlockAlternatives {
  std::optional<client::BlockOffering> fewer_instances;  // the most that fit the dates
  std::optional<client::BlockOffering> other_dates;      // the earliest that fits the count
  bool complete = false;                                 // whether every region could be asked
};

// Asks the regions that answered the search, and never waits for the budget of searches. Nothing if none did.
std::optional<BlockAlternatives> find_alternatives(providers::Provider& provider, const FoundBlocks& found);

}  // namespace berth::buyer
