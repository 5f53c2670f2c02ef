// What a booking and a search cost the ledger, as it fills.

#include "bookings.h"
#include "replays.h"
#include "timing.h"

namespace berth::replay {
namespace {

constexpr int kIslandSize = 128;
constexpr int kSamples = 500;
constexpr int kRounds = 9;

// About eight node-days each, so that 100,000 of them leave room on 65,536 nodes.
Wish small_wish(std::mt19937_64& random) {
  return {between(random, 1, 4), between(random, 0, 55), between(random, 1, 5)};
}

void fill(Shop& shop, std::mt19937_64& random, int bookings) {
  while (bookings > 0) bookings -= shop.book(small_wish(random)) ? 1 : 0;
}

double microseconds_per_booking(Shop& shop, std::mt19937_64& random) {
  return time([&] { fill(shop, random, kSamples); }) / kSamples;
}

}  // namespace

void time_bookings() {
  std::mt19937_64 random(1);
  const std::vector<int> large(65'536 / kIslandSize, kIslandSize);
  for (const int nodes : {1024, 65'536}) {
    std::vector<double> costs;
    for (int round = 0; round < kRounds; ++round) {
      Shop shop(std::vector(nodes / kIslandSize, kIslandSize));
      fill(shop, random, 1000 - kSamples / 2);
      costs.push_back(microseconds_per_booking(shop, random));
    }
    fmt::print("| A booking, 1,000 held on {} nodes | {:.0f} µs |\n", nodes, quantile(costs, 0.5));
  }
  Shop shop(large);
  fill(shop, random, 100'000 - kSamples * kRounds / 2);
  std::vector<double> costs(kRounds);
  for (double& cost : costs) cost = microseconds_per_booking(shop, random);
  fmt::print("| A booking, 100,000 held on 65536 nodes | {:.0f} µs |\n", quantile(costs, 0.5));

  std::vector<double> searches(5000);
  for (double& took : searches) {
    const ledger::BlockSearch search{shop.caller, kType, "", between(random, 1, 64),
                                     between(random, 1, 14) * kDay};
    took =
        time([&] { static_cast<void>(ledger::find_block_offerings(shop.ledger.state(), search).value()); });
  }
  fmt::print("| A search of the whole horizon there | p50 {:.0f} µs, p99 {:.0f} µs |\n",
             quantile(searches, 0.5), quantile(searches, 0.99));
}

}  // namespace berth::replay
