#include "cli/shared/coverage.h"

#include <unistd.h>
#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "cli/output/terminal.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

using client::Coverage;

constexpr std::chrono::seconds kBetweenProgressLines{5};

std::string date_text(Time date) {
  return format_time(date).substr(0, 10);
}

// "01-04 to 01-09, 01-22"
std::string covered_dates(const Coverage& coverage) {
  std::vector<std::string> runs;
  const auto& days = coverage.days;
  for (auto first = days.begin();
       (first = std::find_if(first, days.end(), std::mem_fn(&Coverage::Day::covered))) != days.end();) {
    const auto end = std::find_if_not(first, days.end(), std::mem_fn(&Coverage::Day::covered));
    runs.push_back(date_text(first->date).substr(5));
    if (end - first > 1) runs.back() += " to " + date_text(std::prev(end)->date).substr(5);
    first = end;
  }
  return runs.empty() ? "none" : join(runs, ", ");
}

class SearchProgress {
 public:
  void tell(const Coverage& coverage) {
    const std::scoped_lock lock(mutex_);
    left_[{coverage.region, coverage.instance_type, coverage.count, coverage.hours}] =
        std::ssize(coverage.days) - coverage.days_covered();
    std::int64_t left = 0;
    for (const auto& [search, days] : left_) left += days;
    if (left == 0) return;
    const std::string line =
        fmt::format("Searching for blocks, with {} left to cover...", count_of(left, "start date"));
    if (isatty(STDERR_FILENO) != 0) return show_progress(line);
    const auto now = std::chrono::steady_clock::now();
    // A long silence is the pause between an order's passes.
    if (now - std::exchange(last_heard_, now) > 4 * kBetweenProgressLines) last_told_ = now;
    if (now - last_told_ < kBetweenProgressLines) return;
    last_told_ = now;
    note(line);
  }

 private:
  std::mutex mutex_;
  std::map<std::tuple<std::string, std::string, int, int>, std::int64_t> left_;
  std::chrono::steady_clock::time_point last_told_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_heard_ = last_told_;
};

std::string share_covered(const std::vector<Coverage>& coverage,
                          const providers::Capabilities& capabilities) {
  std::set<std::string> regions;
  std::set<Time> dates;
  std::int64_t covered = 0;
  std::int64_t all = 0;
  for (const Coverage& one : coverage) {
    regions.insert(one.region);
    for (const Coverage::Day& day : one.days) dates.insert(day.date);
    covered += one.days_covered();
    all += std::ssize(one.days);
  }
  // A Berth server is read to the end of its calendar, wherever that is.
  const std::string range =
      dates.empty() || capabilities.keeps_own_clock
          ? ""
          : fmt::format(" from {} to {}", date_text(*dates.begin()), date_text(*dates.rbegin()));
  const std::string places = join({regions.begin(), regions.end()}, ", ");
  const bool passes_horizon = !range.empty() && *dates.rbegin() > os::wall_time() + client::kAwsHorizon;
  const char* later = passes_horizon ? " AWS sells only eight weeks ahead, so more may come on sale." : "";
  if (covered == all) return fmt::format("Every start date{} was covered in {}.{}", range, places, later);
  if (capabilities.keeps_own_clock) {
    return fmt::format(
        "This is a sample of {}: on {}% of the days, only some start times or zones were searched. A better "
        "block may be among the rest. --thorough tries every start time.",
        places, 100 - covered * 100 / all);
  }
  return fmt::format(
      "This is a sample: {}% of the start dates{} were covered in {}. {}, and --thorough covers them all.{}",
      covered * 100 / all, range, places,
      std::ranges::all_of(coverage, &Coverage::has_cheapest)
          ? "The others have nothing cheaper than the cheapest found"
          : "A better block may start on the others",
      later);
}

}  // namespace

std::function<void(const Coverage&)> progress_teller() {
  return
      [progress = std::make_shared<SearchProgress>()](const Coverage& coverage) { progress->tell(coverage); };
}

bool sells_hours(const client::Client& client) {
  const Result<api::Catalog>& catalog = catalog_of(client);
  return catalog && Duration(catalog->block_step_seconds) == kHour;
}

bool is_complete(const std::vector<Coverage>& coverage) {
  return std::ranges::all_of(coverage, &Coverage::complete);
}

std::string coverage_details(const std::vector<Coverage>& coverage) {
  if (is_complete(coverage)) return "";
  // The pieces of a split are shorter than the whole.
  const bool lengths_differ =
      std::ranges::count(coverage, coverage.front().hours, &Coverage::hours) < std::ssize(coverage);
  std::map<std::pair<std::string, std::string>, std::set<std::string>> regions;  // by block and dates
  for (const Coverage& one : coverage) {
    const std::string block = fmt::format("{} x {}{}", one.count, one.instance_type,
                                          lengths_differ ? " for " + format_duration(one.hours * kHour) : "");
    regions[{block, one.complete() ? "all" : covered_dates(one)}].insert(one.region);
  }
  std::string text = "Start dates that were covered:";
  for (const auto& [key, names] : regions)
    text += fmt::format("\n  {} in {}: {}", key.first, join({names.begin(), names.end()}, ", "), key.second);
  return text;
}

std::string coverage_summary(const std::vector<Coverage>& coverage,
                             const providers::Capabilities& capabilities) {
  std::set<std::string> failed;
  for (const Coverage& one : coverage) {
    if (one.is_cut_short) failed.insert(one.region);
  }
  // Nobody knows how many dates those have, so they are part of no share.
  std::vector<Coverage> others = coverage;
  std::erase_if(others, [&](const Coverage& one) { return failed.contains(one.region); });
  std::vector<std::string> sentences;
  if (!others.empty()) sentences.push_back(share_covered(others, capabilities));
  if (!failed.empty()) {
    sentences.push_back(fmt::format("The search failed in {}, so blocks there may have been missed.",
                                    join({failed.begin(), failed.end()}, ", ")));
  }
  return join(sentences, " ");
}

}  // namespace berth::cli
