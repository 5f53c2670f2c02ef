// How much of the work that careless bookers cost a fleet is won back, as each remedy is added.

#include <algorithm>
#include <array>
#include <filesystem>

#include "bookers.h"
#include "bookings.h"
#include "replays.h"
#include "trace.h"

namespace berth::replay {
namespace {

// Each has those before it too.
enum class Remedy : std::uint8_t { none, no_shows, wait_list, lending, measured_use };

struct Arm {
  const char* name;
  Remedy remedies;
  bool perfect = false;
};

constexpr std::array kArms{Arm{"Nothing on", Remedy::none},
                           Arm{"No-shows", Remedy::no_shows},
                           Arm{"+ wait list", Remedy::wait_list},
                           Arm{"+ lending", Remedy::lending},
                           Arm{"+ measured use", Remedy::measured_use},
                           Arm{"Perfect, nothing on", Remedy::none, true},
                           Arm{"Perfect, all on", Remedy::measured_use, true}};
constexpr std::size_t kAllOn = 4;
constexpr std::size_t kPerfectAlone = 5;
constexpr std::size_t kPerfect = 6;

using Outcome = std::array<Hours, kArms.size()>;

Site site_with(Remedy remedies, int nodes, bool takes_spot) {
  Site site{hourly_fleet_of({nodes}), remedies >= Remedy::wait_list, takes_spot};
  Policy& policy = site.fleet.policy;
  policy.warn_before = 15 * kMinute;
  policy.terminate_before = policy.turnaround = 5 * kMinute;
  policy.wait_list_limit = 1'000'000;  // one account stands for everybody
  if (remedies >= Remedy::no_shows) policy.no_show_after = 30 * kMinute;
  policy.lend_by_default = remedies >= Remedy::lending;
  if (remedies >= Remedy::measured_use) policy.reclaim_idle_after = kHour;
  return site;
}

std::vector<Booker> careless_bookers(const std::vector<TracedJob>& trace, int seed) {
  std::mt19937_64 random(seed);
  std::vector<Booker> bookers;
  for (const TracedJob& job : trace) {
    const Time ready_at = start_of_hour(job.hour);
    const Duration ahead(between(random, 1, 7 * 24 * 3600));
    const int tenth = between(random, 0, 9);
    const Habit habit = tenth < 2 ? Habit::never_comes : tenth < 6 ? Habit::overbooks : Habit::leaves_it_on;
    bookers.push_back({ready_at - ahead, ready_at, job.need, job.gpus, habit});
  }
  std::ranges::stable_sort(bookers, {}, &Booker::ready_at);
  return bookers;
}

std::vector<Booker> made_perfect(std::vector<Booker> bookers) {
  std::erase_if(bookers, [](const Booker& it) { return it.habit == Habit::never_comes; });
  for (Booker& booker : bookers) booker.habit = Habit::exact;
  return bookers;
}

double percent_won_back(const Outcome& outcome, std::size_t perfect) {
  const double base = outcome.front().useful;
  return 100 * (outcome[kAllOn].useful - base) / (outcome[perfect].useful - base);
}

Outcome sum_of(const std::vector<Outcome>& outcomes) {
  Outcome sum;
  for (const Outcome& outcome : outcomes) {
    for (std::size_t arm = 0; arm < kArms.size(); ++arm) sum[arm] += outcome[arm];
  }
  return sum;
}

void print_useful_hours(const std::string& name, int nodes, const std::vector<Outcome>& by_seed) {
  const Outcome sum = sum_of(by_seed);
  fmt::print("| {} | {} |", name, nodes);
  for (const Hours& hours : sum) fmt::print(" {:.0f} |", hours.useful / static_cast<double>(by_seed.size()));
  std::vector<double> shares;
  for (const Outcome& outcome : by_seed) shares.push_back(percent_won_back(outcome, kPerfect));
  fmt::print(" {:.0f}% ({:.0f} to {:.0f}) | {:.0f}% |\n", percent_won_back(sum, kPerfect),
             std::ranges::min(shares), std::ranges::max(shares), percent_won_back(sum, kPerfectAlone));
  std::fflush(stdout);
}

void print_waste(const Outcome& sum, int runs) {
  fmt::print("\n| GPU-hours in all | Useful | Work lost | Never used | Left empty | Left on |\n");
  fmt::print("|---|---|---|---|---|---|\n");
  for (std::size_t arm = 0; arm < kArms.size(); ++arm) {
    const Hours& it = sum[arm];
    fmt::print("| {} |", kArms[arm].name);
    for (const double hours : {it.useful, it.lost, it.never_used, it.left_empty, it.left_on})
      fmt::print(" {:.0f} |", hours / runs);
    fmt::print("\n");
  }
}

}  // namespace

Result<> win_back_idle_hours(Seeds seeds, bool takes_spot, const std::vector<std::string>& trace_files) {
  std::vector<std::vector<TracedJob>> traces;
  for (const std::string& file : trace_files) traces.push_back(BERTH_TRY(read_jobs(file)));
  fmt::print("| Trace | Nodes |");
  for (const Arm& arm : kArms) fmt::print(" {} |", arm.name);
  fmt::print(" Won back | Against perfect, nothing on |\n|---|---|---|---|---|---|---|---|---|---|---|\n");

  std::vector<Outcome> in_all(seeds.count);
  int all_nodes = 0;
  for (std::size_t index = 0; index < traces.size(); ++index) {
    const std::vector<TracedJob>& trace = traces[index];
    const int largest = count_for(std::ranges::max(trace, {}, &TracedJob::gpus).gpus);
    const int nodes = std::max(nodes_needed_on_average(trace), largest);
    std::vector<Outcome> by_seed(seeds.count);
    for (int run = 0; run < seeds.count; ++run) {
      const std::vector<Booker> careless = careless_bookers(trace, seeds.first + run);
      for (std::size_t arm = 0; arm < kArms.size(); ++arm) {
        by_seed[run][arm] = play(site_with(kArms[arm].remedies, nodes, takes_spot),
                                 kArms[arm].perfect ? made_perfect(careless) : careless);
        in_all[run][arm] += by_seed[run][arm];
      }
    }
    print_useful_hours(std::filesystem::path(trace_files[index]).stem().string(), nodes, by_seed);
    all_nodes += nodes;
  }
  print_useful_hours("All", all_nodes, in_all);
  print_waste(sum_of(in_all), seeds.count);
  return {};
}

}  // namespace berth::replay
