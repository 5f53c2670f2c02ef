// Replays demand through the real ledger, with no server. bench/placement, bench/pod-packing,
// bench/slices, bench/idle and bench/ledger run it.

#include <vector>

#include "replays.h"

int main(int argc, char** argv) {
  using namespace berth;
  using namespace berth::replay;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto is = [&](std::string_view name, std::size_t size) {
    return words.size() == size && words[0] == name;
  };
  const auto seeds = [&] { return Seeds{std::stoi(words[1]), std::stoi(words[2])}; };
  Result<> outcome;
  if (is("mix", 4)) {
    sell_random_mix(seeds(), std::stoi(words[3]));
  } else if (is("jobs", 4)) {
    outcome = sell_jobs(seeds(), words[3]);
  } else if (is("pods", 5)) {
    outcome = pack_pods(seeds(), words[3], words[4]);
  } else if (is("scaling", 1)) {
    time_bookings();
  } else if (is("slices", 4)) {
    outcome = sell_slices(seeds(), words[3]);
  } else if (is("slice-scaling", 1)) {
    time_slices();
  } else if (words.size() > 3 && (words[0] == "idle" || words[0] == "idle-no-spot")) {
    outcome = win_back_idle_hours(seeds(), words[0] == "idle", {words.begin() + 3, words.end()});
  } else {
    outcome = fail(
        "give mix SEED RUNS REQUESTS, jobs SEED RUNS TRACE, pods SEED RUNS FLEET PODS, scaling, "
        "slices SEED RUNS TRACE, slice-scaling, or idle[-no-spot] SEED RUNS TRACE...");
  }
  if (!outcome) fmt::print(stderr, "error: {}\n", outcome.error().message);
  return outcome ? 0 : 1;
}
