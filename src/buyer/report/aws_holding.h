#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "buyer/report/figures.h"
#include "client/reservation_history.h"

namespace berth::buyer {

// Whether a question went unanswered. Where it is `unsupported` there was nothing to learn.
template <typename T>
bool is_gap(const client::Outcome<T>& answer) {
  return !answer && answer.error().kind != client::Failure::Kind::unsupported;
}

// What an account's history covers.
struct HistoryReach {
  Span recorded;
  Time as_of{};          // later time is upcoming
  std::string why_not;   // for time before `as_of` that is not recorded
  Time whole_from{};     // earlier records may lack their beginning
  bool has_gap = false;  // Capacity Manager could not be asked

  bool misses_part_of(Span span) const;
  bool may_miss_part_of(Span span) const {
    return misses_part_of(span) || (!span.empty() && span.start < whole_from);
  }
};

// All that could be learnt of one reservation on AWS.
struct AwsHolding {
  client::Reservation reservation;
  bool is_listed = false;  // by EC2 still, and so with all its tags
  Span span;
  bool may_end_sooner = false;                           // it is over, and nothing says since when
  std::optional<int> count;                              // of a block, throughout; of another, from now on
  std::optional<double> gpus;                            // in each instance
  std::map<Time, std::vector<client::RecordedUse>> use;  // by month

  std::vector<Prepayment> payments;  // of a block
  std::optional<Money> hourly_rate;  // of another, for one instance

  std::string why_no_gpus;
  std::string why_no_cost;
  bool has_gap = false;  // its hardware or its extensions could not be asked for
};

Figures figures_of(const AwsHolding& holding, Span month, const HistoryReach& history);

}  // namespace berth::buyer
