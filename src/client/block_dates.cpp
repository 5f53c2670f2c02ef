#include "client/block_dates.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace berth::client {
namespace {

constexpr int kMostDaysSearched = 400;
constexpr std::int64_t kNoFee = std::numeric_limits<std::int64_t>::max();

// Searches aim to beat the best price by about this share. Less would keep them all beside it.
constexpr double kAmbition = 0.1;
constexpr int kDaysCompared = 3;
constexpr double kLastResort = 1e6;

Time midnight_of(Time time) {
  return std::chrono::floor<std::chrono::days>(time);
}

std::int64_t dearest_in(const std::vector<BlockOffering>& offerings) {
  return std::ranges::max(offerings, {}, &BlockOffering::upfront_fee_micros).upfront_fee_micros;
}

double log_price(std::int64_t fee, int units) {
  return std::log(static_cast<double>(std::max<std::int64_t>(fee, 1)) / units);
}

}  // namespace

int Coverage::days_covered() const {
  return static_cast<int>(std::ranges::count(days, true, &Day::covered));
}

BlockDates::BlockDates(BlockWanted wanted, BlockGoal goal, Time now)
    : wanted_(std::move(wanted)), goal_(goal), now_(now) {
  const BlockSearch& search = wanted_.search;
  const Duration length = search.hours * kHour;
  const Time first = std::max(now, search.earliest_start.value_or(now));
  const Time usual_end = midnight_of((first < now + kAwsHorizon ? now : first) + kAwsHorizon) + kDay;
  const Time horizon = search.latest_end ? kForever : usual_end;
  const Time last = std::min({wanted_.last_start.value_or(horizon), first + kMostDaysSearched * kDay,
                              search.latest_end.value_or(kForever) - length});
  first_day_ = midnight_of(first);
  // EC2 bounds the end, not the start, and a block that starts today runs up to a day longer.
  latest_end_ = std::min(std::max(last, now + kDay) + length, search.latest_end.value_or(kForever));
  days_on_sale_ = static_cast<int>((std::max(first, last - kSecond) - first_day_) / kDay) + 1;
  floors_.resize(days_on_sale_);
  lowest_fee_.assign(days_on_sale_, kNoFee);
}

int BlockDates::day_of(const BlockOffering& offering) const {
  return static_cast<int>((offering.start - first_day_) / kDay);
}

bool BlockDates::is_in_range(const BlockOffering& offering) const {
  return offering.start >= wanted_.search.earliest_start.value_or(Time()) &&
         offering.start <= wanted_.last_start.value_or(kForever) &&
         offering.end <= wanted_.search.latest_end.value_or(kForever);
}

// AWS may give a window a new id in each search, and the start of one that begins today creeps forward.
bool BlockDates::is_same_window(const BlockOffering& a, const BlockOffering& b) const {
  return a.zone == b.zone && a.end == b.end && day_of(a) == day_of(b);
}

void BlockDates::note_reply(const Step& step, const std::vector<BlockOffering>& offerings) {
  const Reply& reply = replies_.emplace_back(Reply{step, offerings});
  raise_floors(reply);
  for (const BlockOffering& fresh : offerings)
    std::erase_if(seen_, [&](const BlockOffering& old) { return is_same_window(old, fresh); });
  test_readings(reply, seen_);
  for (const Reply& earlier : replies_) test_readings(earlier, offerings);
  seen_.insert(seen_.end(), offerings.begin(), offerings.end());

  std::ranges::fill(lowest_fee_, kNoFee);
  for (const BlockOffering& offering : seen_) {
    if (!is_in_range(offering) || (wanted_.accepts && !wanted_.accepts(offering))) continue;
    std::int64_t& lowest = lowest_fee_[std::clamp(day_of(offering), 0, days() - 1)];
    lowest = std::min(lowest, offering.upfront_fee_micros);
  }
}

void BlockDates::raise_floors(const Reply& reply) {
  const auto& [step, offerings] = reply;
  // No search can show more of a day than one whose whole reply is about it.
  const bool is_one_day = step.first == step.last && step.search.latest_end;
  for (int day = step.first; day <= step.last; ++day) {
    Floor& floor = floors_[day];
    const auto days_from = [&](const BlockOffering& offering) { return day_of(offering) - day; };
    if (is_one_day || std::ranges::count(offerings, 0, days_from) == std::ssize(offerings)) {
      floor.certain = kNoFee;
      continue;
    }
    if (days_from(std::ranges::max(offerings, {}, days_from)) > 0) floor.if_earliest = kNoFee;
    floor.if_cheapest = std::max(floor.if_cheapest, dearest_in(offerings));
  }
}

void BlockDates::test_readings(const Reply& reply, const std::vector<BlockOffering>& known) {
  if (reply.offerings.empty()) return;
  const BlockSearch& asked = reply.step.search;
  const Time last_start = std::ranges::max(reply.offerings, {}, &BlockOffering::start).start;
  for (const BlockOffering& other : known) {
    const auto is_listed = [&](const BlockOffering& listed) { return is_same_window(listed, other); };
    if (other.start < asked.earliest_start.value_or(Time()) ||
        other.end > asked.latest_end.value_or(kForever) || std::ranges::any_of(reply.offerings, is_listed))
      continue;
    if (other.start < midnight_of(last_start)) may_be_earliest_ = false;
    if (other.upfront_fee_micros < dearest_in(reply.offerings)) may_be_cheapest_ = false;
  }
}

bool BlockDates::note_dates_refused(const Step& step) {
  if (step.search.latest_end) {
    refused_end_ = *step.search.latest_end;
    return true;
  }
  days_on_sale_ = step.first;
  return !replies_.empty();
}

std::int64_t BlockDates::floor_of(int day) const {
  const Floor& floor = floors_[day];
  // Today's blocks are longer or shorter than the others, so their fees bound nothing about their rates.
  const bool has_other_lengths = wanted_.by_rate && first_day_ + day * kDay <= now_;
  if (has_other_lengths || (!may_be_earliest_ && !may_be_cheapest_)) return floor.certain;
  return std::max(floor.certain, std::min(may_be_earliest_ ? floor.if_earliest : kNoFee,
                                          may_be_cheapest_ ? floor.if_cheapest : kNoFee));
}

std::vector<bool> BlockDates::covered(BlockGoal goal) const {
  const std::int64_t too_dear = wanted_.highest_fee ? wanted_.highest_fee->micros + 1 : kNoFee;
  const std::int64_t lowest = std::ranges::min(lowest_fee_);
  std::vector<bool> result(days(), true);
  for (int day = 0; day < days_on_sale_; ++day) {
    const std::int64_t to_beat = goal == BlockGoal::cheapest ? lowest : lowest_fee_[day];
    result[day] = floor_of(day) >= std::min(to_beat, too_dear);
    if (goal == BlockGoal::soonest && lowest_fee_[day] < too_dear) break;
  }
  return result;
}

BlockDates::Step BlockDates::step_for(int first, int last) const {
  Step step{.search = wanted_.search, .first = first, .last = last};
  BlockSearch& search = step.search;
  if (first > 0) search.earliest_start = first_day_ + first * kDay;
  if (search.earliest_start <= now_) search.earliest_start.reset();
  const Time last_start = std::max(first_day_ + (last + 1) * kDay - kSecond, now_ + kDay);
  search.latest_end = latest_end_;
  if (last + 1 < days()) search.latest_end = std::min(latest_end_, last_start + search.hours * kHour);
  if (*search.latest_end >= refused_end_) {
    search.latest_end.reset();
    step.last = days() - 1;
  }
  return step;
}

// The widest search from `first` that has not been made. One that runs on past the gap is tried first,
// since an offering beyond the gap shows that the reply was not cut short inside it.
std::optional<BlockDates::Step> BlockDates::step_within(int first, int last) const {
  const bool has_reading = may_be_earliest_ || may_be_cheapest_;
  const bool is_searched_alone = !has_reading || (first == 0 && wanted_.by_rate && first_day_ <= now_);
  int end = floor_of(first) < 0 ? days() - 1 : last;
  if (is_searched_alone) end = first;
  while (true) {
    Step step = step_for(first, end);
    const auto is_same = [&](const Reply& it) { return it.step.first == first && it.step.last == step.last; };
    if (std::ranges::none_of(replies_, is_same)) return step;
    if (end == first) return std::nullopt;
    end = end > last ? last : first + (end - first) / 2;
  }
}

// The lowest price on the nearest few days that have one, from `day` onwards or backwards.
std::optional<double> BlockDates::price_near(int day, int direction) const {
  std::int64_t lowest = kNoFee;
  for (int found = 0; found < kDaysCompared && day >= 0 && day < days(); day += direction) {
    found += lowest_fee_[day] < kNoFee ? 1 : 0;
    lowest = std::min(lowest, lowest_fee_[day]);
  }
  return lowest < kNoFee ? std::optional(log_price(lowest, wanted_.units)) : std::nullopt;
}

// A reply that is shorter than another probably held all that there was. That is no proof: AWS calls its
// offerings recommendations.
bool BlockDates::is_likely_empty(int day) const {
  const auto size_of = [](const Reply& reply) { return reply.offerings.size(); };
  const std::size_t longest = size_of(std::ranges::max(replies_, {}, size_of));
  return std::ranges::any_of(replies_, [&](const Reply& reply) {
    return reply.step.first <= day && day <= reply.step.last && size_of(reply) < longest;
  });
}

// How many days the first search got through.
int BlockDates::reach() const {
  int last = 1;
  for (const BlockOffering& offering : replies_.front().offerings) last = std::max(last, day_of(offering));
  return last;
}

// Kushner's rule for finding the lowest point of a random walk: a gap is promising if it is long, and if the
// prices at its ends are close to the one to beat. The likeliest day is nearer to the lower end.
std::optional<BlockDates::Step> BlockDates::step_for_gap(int first, int last, double to_beat,
                                                         bool spread) const {
  const auto excess = [&](double price) { return price - to_beat + kAmbition; };
  const std::optional<double> before = price_near(first, -1);
  const std::optional<double> after = price_near(last + 1, 1);
  const double left = before || after ? excess(before ? *before : *after) : kAmbition;
  const double right = after ? excess(*after) : left;
  const int length = last - first + 1;

  int day = first;
  const bool near_dates_first =
      goal_ == BlockGoal::soonest || (goal_ == BlockGoal::cheapest_of_each_day && replies_.size() == 1);
  // Where the last dates have nothing, or are not yet on sale, there is no telling how far out to look.
  const bool has_empty_end =
      days_on_sale_ < days() ||
      std::ranges::any_of(replies_, [](const Reply& reply) { return reply.offerings.empty(); });
  if (spread && !near_dates_first && !has_empty_end && length > 2 * reach()) {
    const double share = last + 1 == days() ? 1 : left / (left + right);
    day = std::clamp(first + static_cast<int>(length * share) - reach() / 2, first, last + 1 - reach());
  }
  std::optional<Step> step = step_within(day, last);
  if (!step) return std::nullopt;
  step->remoteness = left * right / length + (is_likely_empty(first) ? kLastResort : 0);
  if (goal_ == BlockGoal::soonest) step->remoteness = first;
  return step;
}

std::optional<BlockDates::Step> BlockDates::next(double to_beat, bool spread) const {
  if (replies_.empty()) return days_on_sale_ > 0 ? std::optional(step_for(0, days() - 1)) : std::nullopt;
  const std::vector<bool> is_covered = covered(goal_);
  const std::vector<bool> hides_no_cheaper = covered(BlockGoal::cheapest);
  std::optional<Step> best;
  for (int first = 0, last = 0; first < days(); first = ++last) {
    if (is_covered[first]) continue;
    while (last + 1 < days() && !is_covered[last + 1]) ++last;
    std::optional<Step> step = step_for_gap(first, last, to_beat, spread);
    // Only a day that cannot be asked about alone has no search left. Those after it may.
    if (!step) last = first;
    // A listing is filled in only once nothing can undercut the best of it.
    if (step && goal_ == BlockGoal::cheapest_of_each_day && hides_no_cheaper[first] && hides_no_cheaper[last])
      step->remoteness += 2 * kLastResort;
    if (step && (!best || step->remoteness < best->remoteness)) best = std::move(step);
  }
  return best;
}

double BlockDates::lowest_price() const {
  const std::int64_t lowest = std::ranges::min(lowest_fee_);
  return lowest < kNoFee ? log_price(lowest, wanted_.units) : std::numeric_limits<double>::infinity();
}

std::vector<BlockOffering> BlockDates::offerings() const {
  std::vector<BlockOffering> found = seen_;
  std::erase_if(found, [&](const BlockOffering& offering) { return !is_in_range(offering); });
  return found;
}

Coverage BlockDates::coverage(const std::string& region) const {
  Coverage result{region, wanted_.search.instance_type, {}, wanted_.search.count, wanted_.search.hours};
  for (const bool is_covered : covered(goal_))
    result.days.push_back({first_day_ + std::ssize(result.days) * kDay, is_covered});
  result.has_cheapest = std::ranges::count(covered(BlockGoal::cheapest), false) == 0;
  return result;
}

}  // namespace berth::client
