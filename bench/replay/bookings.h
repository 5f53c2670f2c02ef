#pragma once

#include <random>
#include <string>
#include <vector>

#include "ledger/ledger.h"
#include "ledger/queries.h"

namespace berth::replay {

// Both ends are included. The standard distributions differ between libraries.
inline int between(std::mt19937_64& random, int low, int high) {
  return low + static_cast<int>(random() % (high - low + 1));
}

// A wish for a block on exactly these days. Day 0 starts at the first block boundary.
struct Wish {
  int nodes = 0;
  int first_day = 0;
  int days = 0;
};

// A ledger with one type in one zone, and one customer.
class Shop {
 public:
  explicit Shop(const std::vector<int>& island_sizes);
  explicit Shop(Fleet fleet);

  static Time start_of(int day);

  ledger::BlockSearch search_for(const Wish& wish) const;

  // Searches, and buys what is offered.
  bool book(const Wish& wish);

  ledger::Ledger ledger;
  ledger::Caller caller;
};

inline constexpr const char* kType = "p5.48xlarge";
inline constexpr int kNodeGpus = 8;

Fleet fleet_of(const std::vector<int>& island_sizes);

// It sells every size, by the hour.
Fleet hourly_fleet_of(const std::vector<int>& island_sizes);

// Hour 0 is more than a week from the shop's opening.
Time start_of_hour(int hour);

// What a job of so many GPUs takes there.
std::string type_for(int gpus);
int count_for(int gpus);

}  // namespace berth::replay
