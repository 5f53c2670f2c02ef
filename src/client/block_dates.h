#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "berth/outcome.h"
#include "berth/requests.h"

namespace berth::client {

// How far ahead AWS sells a block's start.
inline constexpr Duration kAwsHorizon = 56 * kDay;

// What a series of searches is meant to find out.
enum class BlockGoal : std::uint8_t { cheapest, soonest, cheapest_of_each_day };

struct BlockWanted {
  BlockSearch search;
  std::optional<Time> last_start;  // with neither this nor a latest end, the end of AWS's horizon
  std::function<bool(const BlockOffering&)> accepts;  // null accepts all
  std::optional<Money> highest_fee;
  int units = 1;         // its fees are divided by this to compare them with another type's
  bool by_rate = false;  // what counts is the price by the hour, which a fee does not show for today's blocks
};

// The start dates on which nothing better than what was found can be on sale.
struct Coverage {
  struct Day {
    Time date{};  // midnight, UTC
    bool covered = false;
  };

  std::string region;
  std::string instance_type;
  std::vector<Day> days;
  int count = 0;  // of instances
  int hours = 0;
  bool has_cheapest = false;  // no date can hide a lower fee, though some may hide their own lowest
  bool is_cut_short = false;  // a Berth server's calendar was not read to its end, so `days` may lack some

  int days_covered() const;
  bool complete() const { return !is_cut_short && days_covered() == std::ssize(days); }
};

// What AWS's replies have shown of one type's start dates in one region, and what to ask next. It makes no
// call and reads no clock.
//
// A reply holds a few offerings: by some of AWS's pages the earliest, and by others the cheapest. Either way,
// whatever it leaves out before its last start costs at least as much as its dearest. Only what follows from
// both readings is believed, until the replies themselves rule one out. If they rule out both, each day is
// asked about alone.
class BlockDates {
 public:
  struct Step {
    BlockSearch search;
    double remoteness = 0;  // the lower, the likelier it is to find something better
    int first = 0;          // the days that it asks about
    int last = 0;
  };

  BlockDates(BlockWanted wanted, BlockGoal goal, Time now);

  // Nothing once no search could help. `to_beat` is the lowest price of any type. A `spread` search goes
  // where a better offering is likeliest; the others go in order, which covers all dates in the fewest.
  std::optional<Step> next(double to_beat, bool spread) const;

  void note_reply(const Step& step, const std::vector<BlockOffering>& offerings);

  // The account may not book that far ahead. False if nothing is left to try, and nothing has been answered.
  bool note_dates_refused(const Step& step);

  bool is_unanswered() const { return replies_.empty(); }
  double lowest_price() const;  // the logarithm of a fee for one unit; infinite if none is known
  std::vector<BlockOffering> offerings() const;
  Coverage coverage(const std::string& region) const;

 private:
  struct Reply {
    Step step;
    std::vector<BlockOffering> offerings;
  };

  // The least that an offering which has not been seen can cost, under each reading.
  struct Floor {
    std::int64_t certain = -1;
    std::int64_t if_earliest = -1;
    std::int64_t if_cheapest = -1;
  };

  int days() const { return static_cast<int>(floors_.size()); }
  int day_of(const BlockOffering& offering) const;
  bool is_in_range(const BlockOffering& offering) const;
  bool is_same_window(const BlockOffering& a, const BlockOffering& b) const;
  void raise_floors(const Reply& reply);
  void test_readings(const Reply& reply, const std::vector<BlockOffering>& known);
  std::int64_t floor_of(int day) const;
  std::vector<bool> covered(BlockGoal goal) const;
  Step step_for(int first, int last) const;
  std::optional<Step> step_within(int first, int last) const;
  std::optional<Step> step_for_gap(int first, int last, double to_beat, bool spread) const;
  std::optional<double> price_near(int day, int direction) const;
  bool is_likely_empty(int day) const;
  int reach() const;

  BlockWanted wanted_;
  BlockGoal goal_;
  Time now_;
  Time first_day_;
  Time latest_end_;
  std::vector<Floor> floors_;             // by day
  std::vector<std::int64_t> lowest_fee_;  // by day, of what is acceptable at some price
  std::vector<Reply> replies_;
  std::vector<BlockOffering> seen_;
  bool may_be_earliest_ = true;
  bool may_be_cheapest_ = true;
  Time refused_end_ = kForever;
  int days_on_sale_ = 0;  // later ones are beyond the account's horizon
};

}  // namespace berth::client
