// How many node-days the same fleet sells, by how bookings are placed.

#include <algorithm>
#include <bitset>
#include <deque>
#include <filesystem>
#include <numeric>

#include "bookings.h"
#include "replays.h"
#include "trace.h"

namespace berth::replay {
namespace {

constexpr int kLongestLead = 14;  // days
constexpr int kTraceDays = 60;
constexpr int kOversubscriptionPercent = 130;
constexpr Duration kSpotPoll = 10 * kMinute;

struct Request {
  Time asked_at{};
  Wish wish;
};

// Each booking gets the first nodes that are free throughout, on the first island with enough, for good.
int sell_with_fixed_nodes(const std::vector<int>& island_sizes, const std::vector<Request>& requests) {
  using Days = std::bitset<128>;
  std::vector<std::vector<Days>> islands;
  for (const int size : island_sizes) islands.emplace_back(size);
  int sold = 0;
  for (const auto& [asked_at, wish] : requests) {
    Days wanted;
    for (int day = 0; day < wish.days; ++day) wanted.set(wish.first_day + day);
    const auto is_free = [&](const Days& node) { return (node & wanted).none(); };
    const auto island = std::ranges::find_if(islands, [&, need = wish.nodes](const auto& nodes) {
      return std::ranges::count_if(nodes, is_free) >= need;
    });
    if (island == islands.end()) continue;
    for (int node = 0; node < wish.nodes; ++node) *std::ranges::find_if(*island, is_free) |= wanted;
    sold += wish.nodes * wish.days;
  }
  return sold;
}

int sell_through_ledger(const std::vector<int>& island_sizes, const std::vector<Request>& requests) {
  Shop shop(island_sizes);
  int sold = 0;
  for (const auto& [asked_at, wish] : requests) {
    shop.ledger.advance_to(asked_at);
    if (shop.book(wish)) sold += wish.nodes * wish.days;
  }
  return sold;
}

struct Sales {
  double fixed = 0;
  double ledger = 0;
  double one_island = 0;

  void add(const std::vector<int>& island_sizes, const std::vector<Request>& requests) {
    fixed += sell_with_fixed_nodes(island_sizes, requests);
    ledger += sell_through_ledger(island_sizes, requests);
    one_island += sell_through_ledger({std::reduce(island_sizes.begin(), island_sizes.end())}, requests);
  }

  void print(std::string_view demand, int runs, std::string_view spot) const {
    fmt::print("| {} | {:.0f} | {:+.1f}% | {:+.1f}% | {} |\n", demand, fixed / runs,
               100 * (ledger / fixed - 1), 100 * (one_island / fixed - 1), spot);
  }
};

struct SpotJob {
  Time submitted_at{};
  Duration left{};
};

// Jobs wait in one queue. One that is reclaimed goes back to its front, with what it has still to do.
class SpotQueue {
 public:
  explicit SpotQueue(std::deque<SpotJob> jobs) : waiting_(std::move(jobs)) {}

  int running() const { return static_cast<int>(running_.size()); }

  void poll(Shop& shop) {
    const ledger::State& state = shop.ledger.state();
    std::erase_if(running_, [&](const auto& entry) {
      const auto& instance = state.get<ledger::Instance>(entry.first);
      if (entry.second <= state.now()) {
        shop.ledger.execute(ledger::TerminateInstances{shop.caller, {entry.first}}).value();
      } else if (!instance.live()) {
        waiting_.push_front({{}, entry.second - instance.changed_at});
      }
      return !instance.live();
    });
    for (; !waiting_.empty() && waiting_.front().submitted_at <= state.now(); waiting_.pop_front()) {
      const auto launched = shop.ledger.execute(ledger::RunInstances{
          .caller = shop.caller, .instance_type = kType, .market = ledger::Market::spot});
      if (!launched) break;
      running_[launched->front().id] = state.now() + waiting_.front().left;
    }
  }

 private:
  std::deque<SpotJob> waiting_;
  std::map<std::string, Time> running_;  // when each will be done
};

// Of the unsold node time once bookings of every lead have begun to arrive.
double share_filled_by_spot(const std::vector<int>& island_sizes, const std::vector<Request>& requests,
                            SpotQueue queue) {
  Shop shop(island_sizes);
  const ledger::Pool& pool = shop.ledger.state().pools().begin()->second;
  auto request = requests.begin();
  double unsold = 0;
  double filled = 0;
  for (Time now = Shop::start_of(0) + kMinute; now < Shop::start_of(kTraceDays); now += kSpotPoll) {
    shop.ledger.advance_to(now);
    for (; request != requests.end() && request->asked_at <= now; ++request) shop.book(request->wish);
    queue.poll(shop);
    if (now < Shop::start_of(kLongestLead)) continue;
    unsold += pool.sellable - pool.calendar.load_at(now);
    filled += queue.running();
  }
  return filled / unsold;
}

// Islands of 8 to 16 nodes, until the blocks asked for come to no more than 130% of the fleet.
std::vector<int> islands_for(const std::vector<Request>& requests, std::mt19937_64& random) {
  int demand = 0;
  for (const auto& [asked_at, wish] : requests) demand += wish.nodes * wish.days;
  int left = demand * 100 / (kTraceDays * kOversubscriptionPercent);
  std::vector<int> sizes;
  while (left > 16) left -= sizes.emplace_back(between(random, 8, std::min(16, left - 8)));
  sizes.push_back(std::max(left, 1));
  return sizes;
}

}  // namespace

void sell_random_mix(Seeds seeds, int requests) {
  Sales sales;
  for (int seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Request> stream(requests);
    for (Request& it : stream)
      it.wish = {between(random, 1, 64), between(random, 0, 55), between(random, 1, 14)};
    sales.add(std::vector(8, 128), stream);
  }
  sales.print(fmt::format("{} random requests", requests), seeds.count, "");
}

Result<> sell_jobs(Seeds seeds, const std::string& trace_file) {
  std::vector<Row> jobs = BERTH_TRY(read_trace(trace_file, {"submission_time", "duration", "num_gpu"}));
  std::ranges::sort(jobs);
  Sales sales;
  double filled = 0;
  for (int seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Request> requests;
    std::deque<SpotJob> small_jobs;
    for (const Row& job : jobs) {
      const Duration submitted(job[0]);
      const Duration length(job[1]);
      if (submitted > kTraceDays * kDay) break;
      if (job[2] < kNodeGpus) {
        small_jobs.push_back({Shop::start_of(0) + submitted, length});
        continue;
      }
      const Wish wish{static_cast<int>(std::min<std::int64_t>(64, (job[2] + kNodeGpus - 1) / kNodeGpus)),
                      static_cast<int>((submitted + kHour) / kDay) + between(random, 1, kLongestLead),
                      static_cast<int>(std::min<std::int64_t>(14, length / kDay + 1))};
      requests.push_back({Shop::start_of(0) + submitted, wish});
    }
    const std::vector<int> islands = islands_for(requests, random);
    sales.add(islands, requests);
    filled += share_filled_by_spot(islands, requests, SpotQueue(std::move(small_jobs)));
  }
  sales.print(std::filesystem::path(trace_file).stem().string(), seeds.count,
              fmt::format("{:.0f}%", 100 * filled / seeds.count));
  return {};
}

}  // namespace berth::replay
