// Parts of nodes by the hour: how much of a trace's work they serve, and what they cost the ledger as it
// fills.

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/core/invariant.h"
#include "bookings.h"
#include "replays.h"
#include "timing.h"
#include "trace.h"

namespace berth::replay {
namespace {

constexpr int kWeekHours = 168;

struct Job {
  int first_hour = 0;
  int hours = 0;
  int gpus = 0;
  double work = 0;  // the GPU-hours that it really needed
  Duration ahead{};
};

ledger::BlockSearch search_from(const Shop& shop, const Job& job) {
  return {shop.caller,         type_for(job.gpus), "",
          count_for(job.gpus), job.hours * kHour,  start_of_hour(job.first_hour)};
}

// The job gets its very hours, or nothing. Gives the block's id.
std::optional<std::string> book(Shop& shop, const Job& job) {
  ledger::BlockSearch search = search_from(shop, job);
  search.latest_end = start_of_hour(job.first_hour + job.hours);
  const auto offerings = ledger::find_block_offerings(shop.ledger.state(), search).value();
  if (offerings.empty()) return std::nullopt;
  const auto id = shop.ledger.execute(ledger::PurchaseBlock{shop.caller, offerings.front()});
  invariant(id.has_value(), "a purchase disagreed with its search");
  shop.ledger.take_changes();
  return *id;
}

void launch_into(Shop& shop, const std::string& id) {
  const auto& block = shop.ledger.state().get<ledger::Reservation>(id);
  const ledger::RunInstances launch{.caller = shop.caller,
                                    .instance_type = block.instance_type,
                                    .min_count = block.count,
                                    .max_count = block.count,
                                    .market = ledger::Market::capacity_block,
                                    .target = id};
  invariant(shop.ledger.execute(launch).has_value(), "a booking was refused at its start");
}

// Each job is launched at its start, and so cannot be moved from then on.
double served_by_ledger(const std::vector<Job>& jobs, int nodes) {
  Shop shop(hourly_fleet_of({nodes}));
  std::multimap<Time, std::string> starts;
  const auto advance_to = [&](Time time) {
    for (; !starts.empty() && starts.begin()->first <= time; starts.erase(starts.begin())) {
      shop.ledger.advance_to(starts.begin()->first);
      launch_into(shop, starts.begin()->second);
    }
    shop.ledger.advance_to(time);
  };
  double served = 0;
  for (const Job& job : jobs) {
    advance_to(start_of_hour(job.first_hour) - job.ahead);
    const std::optional<std::string> id = book(shop, job);
    if (!id) continue;
    starts.emplace(start_of_hour(job.first_hour), *id);
    served += job.work;
  }
  if (!starts.empty()) advance_to(starts.rbegin()->first);
  invariant(shop.ledger.take_faults().empty() && ledger::find_violations(shop.ledger.state()).empty(),
            "the ledger broke a promise");
  return served;
}

double served_by_pool(const std::vector<Job>& jobs, int gpus) {
  ledger::Calendar taken;
  double served = 0;
  for (const Job& job : jobs) {
    const Span span{start_of_hour(job.first_hour), start_of_hour(job.first_hour + job.hours)};
    if (taken.peak(span) + job.gpus > gpus) continue;
    taken.add(span, job.gpus);
    served += job.work;
  }
  return served;
}

Job any_slice(std::mt19937_64& random, int longest_hours) {
  return {between(random, 0, 56 * 24 - 1), between(random, 1, longest_hours), 1 << between(random, 0, 2)};
}

// In microseconds for each request, whether it is met or not.
double book_slices(Shop& shop, std::mt19937_64& random, int longest_hours, int count) {
  int requests = 0;
  const double took = time([&] {
    for (; count > 0; ++requests) count -= book(shop, any_slice(random, longest_hours)) ? 1 : 0;
  });
  return took / requests;
}

void time_slices_of(int longest_hours) {
  constexpr int kSamples = 500;
  constexpr int kRounds = 9;
  const std::vector<int> islands(8, 128);
  std::mt19937_64 random(1);
  std::vector<double> few(kRounds);
  for (double& cost : few) {
    Shop shop(hourly_fleet_of(islands));
    book_slices(shop, random, longest_hours, 1000 - kSamples / 2);
    cost = book_slices(shop, random, longest_hours, kSamples);
  }
  Shop shop(hourly_fleet_of(islands));
  book_slices(shop, random, longest_hours, 100'000 - kSamples * kRounds / 2);
  std::vector<double> many(kRounds);
  for (double& cost : many) cost = book_slices(shop, random, longest_hours, kSamples);

  std::vector<double> searches(3000);
  for (double& took : searches) {
    Job job = any_slice(random, longest_hours);
    if (between(random, 0, 3) == 0) job.gpus = kNodeGpus * between(random, 1, 8);
    took = time([&] {
      static_cast<void>(ledger::find_block_offerings(shop.ledger.state(), search_from(shop, job)).value());
    });
  }
  const Span horizon{start_of_hour(0), start_of_hour(56 * 24)};
  double sold = 0;
  for (const ledger::IslandState& island : shop.ledger.state().islands())
    sold += static_cast<double>(island.gpus.area(horizon));
  fmt::print("| 1 to {} hours | {:.0f}% | {:.0f} µs | {:.0f} µs | {:.1f} | {:.2f} ms, {:.2f} ms |\n",
             longest_hours, 100 * sold / (1024.0 * kNodeGpus * static_cast<double>(horizon.length().count())),
             quantile(few, 0.5), quantile(many, 0.5), quantile(many, 0.5) / quantile(few, 0.5),
             quantile(searches, 0.5) / 1000, quantile(searches, 0.99) / 1000);
}

}  // namespace

Result<> sell_slices(Seeds seeds, const std::string& trace_file) {
  const std::vector<TracedJob> traced = BERTH_TRY(read_jobs(trace_file));
  const int nodes = nodes_needed_on_average(traced);
  std::vector<Job> trace;
  for (const TracedJob& job : traced)
    trace.push_back(
        {job.hour, static_cast<int>((job.need + kHour - kSecond) / kHour), job.gpus, job.gpu_hours()});

  std::vector<double> shares;
  for (int seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Job> jobs = trace;
    for (Job& job : jobs) job.ahead = Duration(between(random, 1, kWeekHours * 3600));
    std::ranges::stable_sort(jobs, {}, [](const Job& it) { return start_of_hour(it.first_hour) - it.ahead; });
    shares.push_back(100 * served_by_ledger(jobs, nodes) / served_by_pool(jobs, nodes * kNodeGpus));
  }
  double sum = 0;
  for (const double share : shares) sum += share;
  fmt::print("| {} | {} | {} | {:.1f}% | {:.1f}% |\n", std::filesystem::path(trace_file).stem().string(),
             trace.size(), nodes, sum / seeds.count, std::ranges::min(shares));
  return {};
}

void time_slices() {
  for (const int longest_hours : {8, 36, 72, 90}) {
    time_slices_of(longest_hours);
    std::fflush(stdout);
  }
}

}  // namespace berth::replay
