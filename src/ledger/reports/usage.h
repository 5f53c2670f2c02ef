#pragma once

// For the operator's charts: how the fleet has been used and what it has earned, day by day.

#include <array>
#include <map>
#include <string>
#include <vector>

#include "ledger/engine/state.h"
#include "ledger/model/changes.h"
#include "ledger/reports/daily_seconds.h"

namespace berth::ledger {

struct UsageFigures {
  // In node-seconds, but for kPods. kAhead is what is booked for time to come.
  enum Measure : std::uint8_t { kCapacity, kAhead, kUsed, kIdle, kUndelivered, kSpot, kPods, kMeasures };

  std::array<double, kMeasures> seconds{};
  double unsold = 0;
  MoneySum billed;
  MoneySum earned;

  double sold() const { return seconds[kUsed] + seconds[kIdle] + seconds[kUndelivered] + seconds[kAhead]; }
  void add(const UsageFigures& other);
};

// It is fed a piece at a time, and keeps no pointer into the ledger, so that it can be built in turns.
class UsageReport {
 public:
  // For whole days. An empty zone or type stands for all.
  UsageReport(const State& state, Span days, std::string zone, std::string instance_type);

  Span span() const { return span_; }
  bool covers(const std::string& zone, const std::string& instance_type) const;
  bool covers(const Charge& charge) const;

  // These two pass over what the report does not cover.
  void add_charge(const Charge& charge);
  void add_bookings(const State& state, const IslandState& island, Span future);

  void add_nodes(Span span, int nodes) { seconds_[UsageFigures::kCapacity].add(span, nodes); }
  void add_node_seconds(Time day, std::int64_t node_seconds);

  std::vector<UsageFigures> days() const;

 private:
  UsageFigures& day_at(Time time) { return days_.at((time - span_.start) / kDay); }
  void spread_money(const Charge& charge);

  std::string zone_;
  std::string instance_type_;
  // By region and GPU model: whether the first pool that has it is covered.
  std::map<std::pair<std::string, std::string>, bool> covered_models_;
  Span span_;
  std::vector<UsageFigures> days_;
  std::vector<DailySeconds> seconds_;  // by Measure
};

}  // namespace berth::ledger
