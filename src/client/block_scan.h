#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/block_dates.h"

// Searches one region's dates for blocks of several types, which share its allowance of searches.
namespace berth::client {

// As many as AWS allows a region at once, less those that are kept back for the check before paying.
inline constexpr int kSearchesAtOnce = 8;

// Each type's first search is always made. The functions are called from every region's thread.
struct SearchEffort {
  std::function<bool()> may_wait;  // for the allowance to refill; null makes only the searches that are spare
  std::optional<int> most_searches;
  std::function<void(const Coverage&)> tell_progress;
};

struct BlockScan {
  std::string region;
  std::function<Outcome<std::vector<BlockOffering>>(const BlockSearch&)> ask;
  std::optional<Time> now;  // none for a Berth server, whose searches are free and whose clock is its own
  BlockGoal goal = BlockGoal::cheapest;
  SearchEffort effort;
};

// What was found before a failure stays.
struct BlockFindings {
  std::vector<BlockOffering> offerings;
  Coverage coverage;
  std::optional<Failure> failure;
};

// One for each that is wanted.
std::vector<BlockFindings> scan_blocks(const BlockScan& scan, const std::vector<BlockWanted>& wanted);

// Whether a search was refused because the account may not book that far ahead.
bool objects_to_dates(const Failure& failure);

// Cheapest first, then by start.
void sort_by_fee(std::vector<BlockOffering>& offerings);

}  // namespace berth::client
