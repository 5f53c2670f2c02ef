#pragma once

#include <string>
#include <utility>
#include <vector>

#include "buyer/finder/price_grid.h"
#include "cli/shared/times.h"

namespace berth::cli {

// All that the chart and the page say. Its text is as it came: each makes it safe in its own way.
struct Picture {
  using Conditions = std::vector<std::pair<std::string, std::string>>;

  buyer::PriceGrid grid;
  std::vector<client::RegionStatus> regions;
  FleetClock clock;
  std::string title;               // "128 H100 GPUs for 7 days"
  Conditions conditions;           // the rest of the question, each under a name
  std::string advice;              // of what was wanted and could not be searched for
  std::string other_sizes;         // those that were not searched for
  std::string nothing;             // what a covered day with no offer means
  std::vector<std::string> terms;  // what buying commits to, in sentences
  std::string order;               // the command that buys the best offer, if there is one
  bool omits_plans = false;        // training plans were listed too
  bool has_cheapest = false;       // no date that was left out can have a lower fee
};

// Fits 80 columns. Without `unicode`, it is drawn in ASCII.
std::string terminal_chart(const Picture& picture, bool unicode);

// One file, with no script and no link to anything.
std::string html_page(const Picture& picture);

// "12 Jan"
std::string short_date(const TimeZone& zone, Time time);

// "$3.93", or "free".
std::string price_text(Money price);

// "16 x p5.48xlarge (128 x H100)"
std::string describe_instances_of(const buyer::PriceGrid::Type& type, int count);

// The answer, where there is no offer.
std::string describe_no_offer(const Picture& picture);

// "from 12 Jan 2027 to 3 Feb 2027", or "on 12 Jan 2027": the days of the grid.
std::string describe_starts(const Picture& picture);

// Whether the picture may miss a cheaper block, as a sentence.
std::string describe_certainty(const Picture& picture);

}  // namespace berth::cli
