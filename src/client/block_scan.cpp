#include "client/block_scan.h"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>

#include "base/core/text.h"

namespace berth::client {
namespace {

constexpr int kMostBerthSearches = 50'000;  // more than every hour of a year takes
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

// A Berth server gives the earliest few offerings, so later ones are found by moving the earliest start.
class WholeCalendar {
 public:
  WholeCalendar(const BlockScan& scan, const BlockWanted& wanted)
      : scan_(scan),
        wanted_(wanted),
        search_(wanted.search),
        last_start_(wanted.last_start.value_or(kForever)) {}

  BlockFindings read() && {
    for (int searches = 0; search_.earliest_start <= last_start_; ++searches) {
      const Outcome<Offerings> more = scan_.ask(search_);
      if (!more && (searches == 0 || !objects_to_dates(more.error()))) found_.failure = more.error();
      const bool gives_up = found_.failure || searches == kMostBerthSearches;
      if (gives_up) skip_from(search_.earliest_start.value_or(Time()));
      if (gives_up || !more || more->empty()) break;
      const Time next = next_start(*more, searches);
      if (next < search_.earliest_start) break;
      search_.earliest_start = next;
    }
    found_.coverage = {scan_.region, search_.instance_type, days(), search_.count, search_.hours};
    found_.coverage.is_cut_short = found_.failure.has_value();
    found_.coverage.has_cheapest = found_.coverage.complete();
    return std::move(found_);
  }

 private:
  bool accepts(const BlockOffering& offering) const { return !wanted_.accepts || wanted_.accepts(offering); }
  void skip_from(Time start) { skipped_from_ = std::min(skipped_from_, start); }

  // Says whether any of them is new.
  bool add(const Offerings& reply) {
    const std::size_t known = windows_.size();
    for (const BlockOffering& offering : reply) {
      if (windows_.emplace(offering.zone, offering.start, offering.end).second &&
          offering.start <= last_start_)
        found_.offerings.push_back(offering);
    }
    return windows_.size() > known;
  }

  Time next_start(const Offerings& reply, int searches) {
    const auto [first, last] = std::ranges::minmax(reply, {}, &BlockOffering::start);
    // Ask for the last start once more, since the reply may have ended among the zones of that date.
    const Time next = last.start + Duration(add(reply) ? 0 : 1);
    const bool is_all_unwanted =
        std::ranges::none_of(reply, [&](const BlockOffering& it) { return accepts(it); });
    if (first.start == last.start && reply.size() == kLongestReply && is_all_unwanted)
      crowded_.insert(first.start);
    // Every hour of half a year takes a thousand searches, so later days get one each unless all are wanted.
    const bool reads_every_hour = !scan_.effort.most_searches && may_wait(scan_.effort);
    if (reads_every_hour || searches < kSearchesOfEveryHour || !are_by_the_hour(reply)) return next;
    skip_from(next);
    return std::max(next, *search_.earliest_start + kDay);
  }

  std::vector<Coverage::Day> days() const {
    if (found_.offerings.empty()) return {};
    const auto [first, last] = std::ranges::minmax(found_.offerings, {}, &BlockOffering::start);
    std::vector<Coverage::Day> result;
    for (Time date = std::chrono::floor<std::chrono::days>(first.start); date <= last.start; date += kDay) {
      const bool is_crowded = crowded_.lower_bound(date) != crowded_.lower_bound(date + kDay);
      result.push_back({date, date + kDay <= skipped_from_ && !is_crowded});
    }
    return result;
  }

  const BlockScan& scan_;
  const BlockWanted& wanted_;
  BlockSearch search_;
  const Time last_start_;
  BlockFindings found_;
  std::set<std::tuple<std::string, Time, Time>> windows_;
  std::set<Time> crowded_;  // starts at which other zones fill the reply, and may hide a wanted one
  Time skipped_from_ = kForever;
};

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
    return searches_ < scan_.effort.most_searches.value_or(searches_ + 1) ? best : std::nullopt;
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
  for (const BlockWanted& one : wanted) findings.push_back(WholeCalendar(scan, one).read());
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
