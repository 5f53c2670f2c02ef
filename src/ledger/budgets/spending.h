#pragma once

// What the live records of an account, or of one of its users, count against budgets.

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "ledger/model/records.h"

namespace berth::ledger {

struct Spender {
  AccountId account;
  std::string user;  // empty for the whole account

  BudgetId budget_id() const { return user.empty() ? account.text() : account + "/" + user; }
  bool operator==(const Spender&) const = default;
  bool operator<(const Spender& other) const {
    return std::tie(account.text(), user) < std::tie(other.account.text(), other.user);
  }
};

// How fast something spends.
struct Pace {
  std::int64_t gpus = 0;
  MoneySum per_hour;

  Pace& operator+=(const Pace& other);
  Pace times(std::int64_t factor) const { return {gpus * factor, per_hour.times(factor)}; }
  bool operator==(const Pace&) const = default;
};

Spent operator+(const Spent& one, const Spent& other);

// A pace that changes over time. Unlike a Calendar it holds money, and gives only totals.
class Timeline {
 public:
  void add(Span span, const Pace& pace);

  Spent total(Span span) const;
  Timeline from(Time time) const;                               // with all earlier steps folded into one
  const std::map<Time, Pace>& steps() const { return steps_; }  // by how much the pace changes then

 private:
  // Steps are also summed by the five minutes and by the day, so that a total need not visit each.
  struct Sum {
    Pace pace;
    Pace moment;  // each step times its second

    Sum& operator+=(const Sum& other);
    bool operator==(const Sum&) const = default;
  };

  void step(Time time, const Pace& pace);
  Sum sum_through(Time time) const;

  std::map<Time, Pace> steps_;
  std::map<Time, Sum> minutes_;
  std::map<Time, Sum> days_;
};

struct Spending {
  Timeline dated;       // counts whole from its sale
  Timeline open_ended;  // counts as it runs

  // What will be billed and has not been yet, for the cap on what an account owes.
  Timeline metered;      // up to now
  Timeline promised;     // from now on: dated time that is paid for by the hour
  MoneySum instalments;  // that are not due yet
};

}  // namespace berth::ledger
