#pragma once

// How charges are classed and summed.

#include <string>
#include <string_view>

#include "ledger/engine/state.h"
#include "ledger/model/changes.h"

namespace berth::ledger {

struct BillSums {
  MoneySum fees;
  MoneySum usage;
  MoneySum idle;
  MoneySum credits;
  MoneySum adjustments;   // a part of `fees` where they charge, and of `credits` where they credit
  MoneySum prepaid_idle;  // the part of `fees` that went unused
  MoneySum reserved_use;  // the part of `fees` and `usage` that paid for reserved time that was used

  void add(const Charge& charge);
  MoneySum total() const { return fees + usage + idle + credits; }
};

// Whether a report's rows are by tag:KEY.
bool is_by_tag(std::string_view by);

struct ReportRow {
  std::string account;  // its name, only for a user's row, since users of two accounts may share a name
  std::string name;     // empty if the charge has no such reservation, user or tag

  auto operator<=>(const ReportRow&) const = default;
};

// Where the charge belongs, by account, user, reservation, type, month, kind or tag:KEY.
ReportRow row_of(const Charge& charge, const std::string& account_name, const std::string& by);

// Whether the fleet has a price above 0, or the account has one of its own. An empty id stands for any
// account.
bool is_priced(const State& state, const AccountId& account);

// The calendar month, in UTC, that a time falls in.
Span month_of(Time time);
std::string name_of_month(Time time);  // 2027-01

// Whether it pays for time ahead, or gives such a payment back.
bool is_fee_or_refund(ChargeKind kind);

bool is_idle_time(ChargeKind kind);
bool is_of_running_pod(const Charge& charge);

// Format 1 kept no zone, type or size for pods.
bool is_of_unplaced_pod(const Charge& charge);

// Format 1 charged undelivered slots as idle too, and so their credit used up no fee.
bool was_also_idle(const Charge& charge);

}  // namespace berth::ledger
