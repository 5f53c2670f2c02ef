#include "model/seeds.h"

#include <fmt/format.h>
#include <unistd.h>
#include <csignal>
#include <cstdlib>
#include <exception>

namespace berth::model {
namespace {

std::string how_to_repeat;

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : fallback;
}

void print_seed(int /*signal*/) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, how_to_repeat.data(), how_to_repeat.size());
}

}  // namespace

std::string first_failure(int runs, const std::function<void(std::uint64_t seed)>& run) {
  const std::uint64_t first = setting("BERTH_SEED", 1);
  const std::uint64_t last = first + setting("BERTH_RUNS", runs);
  const auto previous = std::signal(SIGABRT, print_seed);
  std::string failure;
  for (std::uint64_t seed = first; seed < last && failure.empty(); ++seed) {
    how_to_repeat = fmt::format("Repeat it with BERTH_SEED={} BERTH_RUNS=1\n", seed);
    try {
      run(seed);
    } catch (const std::exception& thrown) {
      failure = fmt::format("{}\n{}", thrown.what(), how_to_repeat);
    }
  }
  std::signal(SIGABRT, previous);
  return failure;
}

}  // namespace berth::model
