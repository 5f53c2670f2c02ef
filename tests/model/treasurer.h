#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "model/accountant.h"

namespace berth::model {

// Counts what each account and user has spent by watching the records as time passes, without the ledger's
// timelines, and holds the ledger to their budgets.
class Treasurer {
 public:
  // In millionths of a dollar. Rates are rounded by the hour, and fees as a whole.
  static constexpr long double kRounding = 10'000;

  using Who = std::pair<std::string, std::string>;  // an account, and a user or nobody

  struct Step {
    const Fleet& fleet;
    const StoredRecords& before;
    const StoredRecords& after;
    const Changes& changes;
    Time now;
    std::optional<Who> buyer = std::nullopt;  // if only their limits and their account's matter
  };

  // Nothing changed during this time.
  void pass(const Fleet& fleet, const StoredRecords& stored, Span time);

  // For every step. Gives the reservations that a budget has ended.
  std::vector<std::string> note_changes(const Step& step, const Command* command);

  // The budget or cap that the step goes past, or nothing. With a slack above 0 it surely does, and with one
  // below 0 it may. Call it before the step is noted, here or by the accountant.
  std::string passed_by(const Step& step, const Accountant& accountant, const State& after,
                        long double slack) const;

  void require_same_counts(const Fleet& fleet, const StoredRecords& stored, const Accountant& accountant,
                           const State& state) const;

 private:
  struct Bar {
    Who who;
    Span span;
    long double gpus = 0;
    long double rate = 0;  // millionths of a dollar an hour
    bool open_ended = false;
    bool hourly = false;
  };

  static std::vector<Bar> bars_of(const Fleet& fleet, const StoredRecords& stored);
  static long double sum(const std::vector<Bar>& bars, const Who& who, bool money, Span span,
                         Time open_until);
  static std::vector<Bar> forfeits_in(const Step& step);
  long double owed(const Fleet& fleet, const StoredRecords& stored, const Accountant& accountant,
                   const State& state, const std::string& account) const;
  void require_warned(const Step& step, const Who& who, const std::string& id) const;

  std::vector<Bar> history_;  // what has passed, and what was forfeited
  std::map<std::string, long double> paid_;
  std::map<Who, Time> warned_at_;
  std::map<Who, Duration> overdrawn_for_;
};

Span week_or_month(const Policy& policy, bool weekly, Time time);

bool has_any_limit(const StoredRecords& stored);

// The same records, with no budget and no cap.
StoredRecords without_limits(const StoredRecords& stored);

}  // namespace berth::model
