#include "client/block_scan.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/core/text.h"

namespace berth::client {
namespace {

constexpr int kMostBerthSearches = 2000;
constexpr int kSearchesOfEveryHour = 40;
constexpr std::size_t kLongestReply = 6;  // by AWS's guide
// Others in the account share AWS's allowance, and may take our turn several times running.
constexpr int kMostTurnsLost = 4;

using Offerings = std::vector<BlockOffering>;

bool may_wait(const SearchEffort& effort) {
  return effort.may_wait && effort.may_wait();
}

bool are_by_the_hour(const Offerings& offerings) {
  const auto length = [](const BlockOffering& offering) { return offering.end - offering.start; };
  return std::ranges::any_of(offerings, [&](const BlockOffering& first) {
    return std::ranges::any_of(offerings, [&](const BlockOffering& next) {
      return next.start == first.start + kHour && length(next) == length(first);
    });
  });
}

std::vector<Coverage::Day> days_of(const Offerings& offerings, Time skipped_from) {
  if (offerings.empty()) return {};
  const auto [first, last] = std::ranges::minmax(offerings, {}, &BlockOffering::start);
  std::vector<Coverage::Day> days;
  for (Time date = std::chrono::floor<std::chrono::days>(first.start); date <= last.start; date += kDay)
    days.push_back({date, date + kDay <= skipped_from});
  return days;
}

// A Berth server gives the earliest few offerings, so later ones are found by moving the earliest start.
BlockFindings read_whole_calendar(const BlockScan& scan, const BlockWanted& wanted) {
  BlockSearch search = wanted.search;
  BlockFindings found{.coverage = {scan.region, search.instance_type, {}, search.count, search.hours}};
  const Time last_start = wanted.last_start.value_or(kForever);
  const bool reads_every_hour = may_wait(scan.effort) && scan.effort.most_searches >= kMostBerthSearches;
  std::set<std::string> ids;
  Time skipped_from = kForever;
  for (int searches = 0; search.earliest_start <= last_start; ++searches) {
    const Outcome<Offerings> more = scan.ask(search);
    if (!more && (searches == 0 || !objects_to_dates(more.error()))) found.failure = more.error();
    if (found.failure || searches == kMostBerthSearches)
      skipped_from = std::min(skipped_from, search.earliest_start.value_or(Time()));
    if (!more || more->empty() || searches == kMostBerthSearches) break;
    const std::size_t known = ids.size();
    for (const BlockOffering& offering : *more) {
      if (ids.insert(fmt::format("{} {} {}", offering.zone, format_time(offering.start),
                                 format_time(offering.end)))
              .second &&
          offering.start <= last_start)
        found.offerings.push_back(offering);
    }
    // Ask for the last start once more, since the reply may have ended among the zones of that date.
    Time next =
        std::ranges::max(*more, {}, &BlockOffering::start).start + Duration(ids.size() > known ? 0 : 1);
    if (next < search.earliest_start) break;
    // Every hour of half a year takes a thousand searches, so later days get one each unless all are wanted.
    if (!reads_every_hour && searches >= kSearchesOfEveryHour && are_by_the_hour(*more)) {
      skipped_from = std::min(skipped_from, next);
      next = std::max(next, *search.earliest_start + kDay);
    }
    search.earliest_start = next;
  }
  found.coverage.days = days_of(found.offerings, skipped_from);
  return found;
}

// Gives each of AWS's scarce searches to the type and the dates where it is likeliest to do good.
class ScarceSearches {
 public:
  ScarceSearches(const BlockScan& scan, const std::vector<BlockWanted>& wanted) : scan_(scan) {
    for (const BlockWanted& one : wanted) types_.push_back({BlockDates(one, scan.goal, *scan.now)});
  }

  std::vector<BlockFindings> run() {
    while (search_once()) {
    }
    std::vector<BlockFindings> findings;
    for (const Type& type : types_)
      findings.push_back({type.dates.offerings(), type.dates.coverage(scan_.region), type.failure});
    return findings;
  }

 private:
  struct Type {
    BlockDates dates;
    std::optional<Failure> failure;
  };

  std::optional<std::pair<Type*, BlockDates::Step>> choose() {
    double to_beat = std::numeric_limits<double>::infinity();
    for (const Type& type : types_) to_beat = std::min(to_beat, type.dates.lowest_price());
    // While replies may be holding all that there is, one search of the rest is likely to settle it.
    const bool spread = has_cut_replies_ && searches_ < kSearchesAtOnce;
    std::optional<std::pair<Type*, BlockDates::Step>> best;
    for (Type& type : types_) {
      const auto step = type.failure ? std::nullopt : type.dates.next(to_beat, spread);
      if (step && type.dates.is_unanswered()) return std::pair(&type, *step);
      if (step && (!best || step->remoteness < best->second.remoteness)) best.emplace(&type, *step);
    }
    return searches_ < scan_.effort.most_searches ? best : std::nullopt;
  }

  // False when there is nothing more to ask, or nothing to ask with.
  bool search_once() {
    for (const Type& type : types_) {
      if (scan_.effort.tell_progress) scan_.effort.tell_progress(type.dates.coverage(scan_.region));
    }
    auto chosen = choose();
    if (!chosen) return false;
    auto& [type, step] = *chosen;
    const bool is_first = type->dates.is_unanswered();
    if (!is_first && !may_wait(scan_.effort)) step.search.priority = SearchPriority::if_spare;
    const Outcome<Offerings> reply = scan_.ask(step.search);
    ++searches_;
    if (reply) {
      turns_lost_ = 0;
      has_cut_replies_ = has_cut_replies_ || reply->size() >= (is_first ? kLongestReply : 1);
      type->dates.note_reply(step, *reply);
      return true;
    }
    const Failure& failure = reply.error();
    if (failure.kind == Failure::Kind::throttled) {
      if (step.search.priority == SearchPriority::if_spare) return false;
      if (!is_first && ++turns_lost_ < kMostTurnsLost) return true;
    }
    if (objects_to_dates(failure) && type->dates.note_dates_refused(step)) return true;
    type->failure = failure;
    // What is wrong with the region is wrong for every type, and may have taken minutes to find out.
    if (failure.kind == Failure::Kind::timed_out || failure.kind == Failure::Kind::unreachable ||
        failure.kind == Failure::Kind::throttled) {
      for (Type& other : types_) other.failure = other.failure.value_or(failure);
    }
    return true;
  }

  const BlockScan& scan_;
  std::vector<Type> types_;
  int searches_ = 0;
  int turns_lost_ = 0;
  bool has_cut_replies_ = false;
};

}  // namespace

std::vector<BlockFindings> scan_blocks(const BlockScan& scan, const std::vector<BlockWanted>& wanted) {
  if (scan.now) return ScarceSearches(scan, wanted).run();
  std::vector<BlockFindings> findings;
  for (const BlockWanted& one : wanted) findings.push_back(read_whole_calendar(scan, one));
  return findings;
}

bool objects_to_dates(const Failure& failure) {
  return failure.kind == Failure::Kind::refused &&
         to_lower(failure.message).find("date") != std::string::npos;
}

void sort_by_fee(std::vector<BlockOffering>& offerings) {
  std::ranges::sort(offerings, [](const BlockOffering& a, const BlockOffering& b) {
    return std::tie(a.upfront_fee_micros, a.start, a.id) < std::tie(b.upfront_fee_micros, b.start, b.id);
  });
}

}  // namespace berth::client
