#include "client/block_scan.h"

#include <gmock/gmock.h>
#include <random>

#include "providers/fake_clock.h"

namespace berth::client {
namespace {

constexpr Time kNow = providers::FakeClock::kStart + 9 * kHour;
constexpr int kHours = 48;

Time start_on(int day) {
  return providers::FakeClock::kStart + day * kDay + 11 * kHour + 30 * kMinute;
}

// One region of AWS, which answers a search with a few of the blocks that match it.
struct BlockMarket {
  enum class Gives : std::uint8_t { earliest, cheapest, latest };

  Gives gives = Gives::earliest;
  std::size_t most = 6;
  std::vector<BlockOffering> on_sale;
  int spare = kSearchesAtOnce;
  Time last_end = kForever;    // that a search may name
  Time last_start = kForever;  // likewise
  std::vector<BlockSearch> asked;

  void offer(const std::string& type, const std::string& zone, int day, std::int64_t fee) {
    on_sale.push_back({.id = fmt::format("cb-{}", on_sale.size()),
                       .instance_type = type,
                       .zone = zone,
                       .start = start_on(day),
                       .end = start_on(day) + kHours * kHour,
                       .upfront_fee_micros = fee});
  }

  std::vector<BlockOffering> reply_to(const BlockSearch& search) const {
    std::vector<BlockOffering> found = on_sale;
    std::erase_if(found, [&](const BlockOffering& it) {
      return it.instance_type != search.instance_type || it.start < search.earliest_start ||
             it.end > search.latest_end.value_or(kForever);
    });
    std::ranges::stable_sort(found, {}, &BlockOffering::start);
    if (gives == Gives::cheapest) std::ranges::stable_sort(found, {}, &BlockOffering::upfront_fee_micros);
    if (gives == Gives::latest) std::ranges::reverse(found);
    found.resize(std::min(found.size(), most));
    return found;
  }

  Outcome<std::vector<BlockOffering>> ask(const BlockSearch& search) {
    if (search.priority == SearchPriority::if_spare && std::ssize(asked) >= spare)
      return Failure{Failure::Kind::throttled, "", "spent"};
    asked.push_back(search);
    if (search.latest_end > last_end || search.earliest_start > last_start)
      return Failure{Failure::Kind::refused, "InvalidParameterValue", "The date is too far ahead."};
    return reply_to(search);
  }

  std::vector<BlockFindings> scan(const std::vector<BlockWanted>& wanted, BlockGoal goal, bool waits) {
    SearchEffort effort;
    if (waits) effort.may_wait = [] { return true; };
    return scan_blocks({"east", [this](const BlockSearch& it) { return ask(it); }, kNow, goal, effort},
                       wanted);
  }
};

BlockWanted between_days(const std::string& type, int first, int last) {
  const Time midnight = providers::FakeClock::kStart;
  return {
      .search = {type, 1, kHours, midnight + first * kDay, midnight + (last + 1) * kDay + kHours * kHour}};
}

constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();

std::int64_t lowest_fee(const std::vector<BlockOffering>& offerings, const BlockWanted& wanted, Span starts) {
  std::int64_t lowest = kNone;
  for (const BlockOffering& it : offerings) {
    if (starts.contains(it.start) && (!wanted.accepts || wanted.accepts(it)) &&
        Money{it.upfront_fee_micros} <= wanted.highest_fee.value_or(Money{kNone}))
      lowest = std::min(lowest, it.upfront_fee_micros);
  }
  return lowest;
}

struct RandomQuestion {
  BlockMarket market;
  std::vector<BlockWanted> wanted;
  BlockGoal goal = BlockGoal::cheapest;

  explicit RandomQuestion(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
    market.gives = static_cast<BlockMarket::Gives>(seed % 2);
    market.most = std::array<std::size_t, 3>{1, 3, 6}.at(below(3));
    goal = static_cast<BlockGoal>(below(3));
    const int chance = 5 + below(95);
    const int spread = std::array{1, 3, 500}.at(below(3));
    const int first = 2 + below(5);
    const int last = first + below(30);
    for (const char* type : {"a", "b"}) {
      for (int day = 1; day < 45; ++day) {
        for (const char* zone : {"x", "y", "z"}) {
          if (below(100) < chance) market.offer(type, zone, day, 1000 + below(spread));
        }
      }
      wanted.push_back(between_days(type, first, last));
      if (below(3) == 0) wanted.back().accepts = [](const BlockOffering& it) { return it.zone == "y"; };
      if (below(3) == 0) wanted.back().highest_fee = Money{1000 + below(spread)};
    }
  }

  // A covered day must hide nothing that the goal would prefer, going by a search of that day alone.
  void check(const BlockWanted& one, const BlockFindings& found) const {
    for (const Coverage::Day& day : found.coverage.days) {
      if (!day.covered) continue;
      const Span that_day{day.date, day.date + kDay};
      const auto alone =
          market.reply_to({one.search.instance_type, 1, kHours, day.date, that_day.end + kHours * kHour});
      if (goal == BlockGoal::soonest && lowest_fee(found.offerings, one, {Time(), day.date}) < kNone)
        continue;
      const Span rivals = goal == BlockGoal::cheapest ? Span{Time(), kForever} : that_day;
      EXPECT_LE(lowest_fee(found.offerings, one, rivals), lowest_fee(alone, one, that_day))
          << format_time(day.date);
    }
    for (const BlockOffering& offering : found.offerings) {
      EXPECT_GE(offering.start, one.search.earliest_start);
      EXPECT_LE(offering.end, one.search.latest_end);
    }
  }
};

TEST(BlockScan, NeverCallsADayCoveredThatHidesSomethingBetter) {
  int sampled = 0;
  for (unsigned seed = 1; seed <= 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomQuestion question(seed);
    const auto findings = question.market.scan(question.wanted, question.goal, false);
    EXPECT_LE(question.market.asked.size(), kSearchesAtOnce);
    for (std::size_t i = 0; i < findings.size(); ++i) question.check(question.wanted[i], findings[i]);
    sampled += findings.front().coverage.complete() ? 0 : 1;
  }
  EXPECT_GT(sampled, 50);
}

TEST(BlockScan, GivenTimeCoversEveryDay) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomQuestion question(seed);
    const auto findings = question.market.scan(question.wanted, question.goal, true);
    for (std::size_t i = 0; i < findings.size(); ++i) {
      EXPECT_TRUE(findings[i].coverage.complete());
      question.check(question.wanted[i], findings[i]);
    }
    EXPECT_LE(question.market.asked.size(), 4 * findings.front().coverage.days.size() + 4);
  }
}

TEST(BlockScan, FindsTheFarEndOfAFallingPriceWithTheSearchesThatAreSpare) {
  BlockMarket market;
  for (const char* type : {"a", "b", "c", "d"}) {
    for (int day = 1; day <= 50; ++day) {
      for (const char* zone : {"x", "y"})
        market.offer(type, zone, day, (*type == 'c' ? 1000 : 1500) - 5 * day);
    }
  }
  const auto findings = market.scan({between_days("a", 1, 50), between_days("b", 1, 50),
                                     between_days("c", 1, 50), between_days("d", 1, 50)},
                                    BlockGoal::cheapest, false);
  EXPECT_EQ(lowest_fee(findings[2].offerings, {}, {Time(), kForever}), 750);
  EXPECT_FALSE(findings[2].coverage.complete());
}

TEST(BlockScan, ALongerBlockTodayIsNotJudgedByItsFee) {
  BlockMarket market{.gives = BlockMarket::Gives::cheapest, .most = 2};
  for (int day = 1; day <= 5; ++day) market.offer("a", "x", day, 1010);
  market.offer("a", "x", 0, 1040);
  market.on_sale.back().start = kNow + 30 * kMinute;
  const BlockWanted wanted{.search = {"a", 1, kHours}, .highest_fee = Money{1000}, .by_rate = true};
  const BlockFindings found = market.scan({wanted}, BlockGoal::cheapest, true).front();
  EXPECT_THAT(found.offerings, testing::Contains(testing::Field(&BlockOffering::upfront_fee_micros, 1040)));
}

TEST(BlockScan, ADayOnWhichOtherZonesFillABerthServersReplyIsNotCovered) {
  BlockMarket market;
  for (const char* zone : {"a", "b", "c", "d", "e", "f", "g"}) market.offer("a", zone, 2, 1000);
  const auto coverage_for = [&](const std::string& zone) {
    const BlockWanted wanted{.search = {"a", 1, kHours},
                             .accepts = [&](const BlockOffering& it) { return it.zone == zone; }};
    return scan_blocks({"east", [&](const BlockSearch& it) { return market.ask(it); }}, {wanted})
        .front()
        .coverage;
  };
  EXPECT_TRUE(coverage_for("f").complete());
  EXPECT_FALSE(coverage_for("g").complete());
}

TEST(BlockScan, TheSoonestNeedsNoSearchBeyondIt) {
  BlockMarket market;
  for (int day = 3; day <= 50; ++day) market.offer("a", "x", day, 1000 - day);
  const BlockFindings found = market.scan({between_days("a", 1, 50)}, BlockGoal::soonest, true).front();
  EXPECT_TRUE(found.coverage.complete());
  EXPECT_LE(market.asked.size(), 2U);
}

TEST(BlockScan, RepliesThatFitNeitherReadingAreFollowedByASearchOfEachDay) {
  BlockMarket market{.gives = BlockMarket::Gives::latest, .most = 2};
  for (int day = 2; day <= 12; ++day) market.offer("a", "x", day, day == 5 ? 500 : 1000 + day);
  const BlockFindings found =
      market.scan({between_days("a", 2, 12)}, BlockGoal::cheapest_of_each_day, true).front();
  EXPECT_TRUE(found.coverage.complete());
  EXPECT_EQ(found.offerings.size(), 11U);
}

TEST(BlockScan, DatesBeyondAnAccountsHorizonAreNoGap) {
  BlockMarket market{.last_end = start_on(11), .last_start = start_on(9)};
  for (int day = 1; day <= 9; ++day) {
    for (const char* zone : {"x", "y", "z"}) market.offer("a", zone, day, 1000 - day);
  }
  const BlockFindings found = market.scan({between_days("a", 1, 50)}, BlockGoal::cheapest, true).front();
  EXPECT_FALSE(found.failure);
  EXPECT_TRUE(found.coverage.complete());
  EXPECT_EQ(lowest_fee(found.offerings, {}, {Time(), kForever}), 991);
  EXPECT_LE(market.asked.size(), 12U);

  EXPECT_TRUE(market.scan({between_days("a", 20, 50)}, BlockGoal::cheapest, true).front().failure);
}

TEST(BlockScan, AFailureLeavesItsDaysUncoveredAndKeepsWhatWasFound) {
  BlockMarket market;
  for (int day = 1; day <= 30; ++day) market.offer("a", "x", day, 1000);
  const auto ask = [&](const BlockSearch& search) -> Outcome<std::vector<BlockOffering>> {
    if (!market.asked.empty()) return Failure{Failure::Kind::unreachable, "", "no connection"};
    return market.ask(search);
  };
  const BlockFindings found = scan_blocks({"east", ask, kNow}, {between_days("a", 1, 30)}).front();
  EXPECT_TRUE(found.failure);
  EXPECT_EQ(found.offerings.size(), 6U);
  EXPECT_EQ(found.coverage.days_covered(), 5);
}

}  // namespace
}  // namespace berth::client
