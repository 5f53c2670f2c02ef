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
  MoneySum adjustments;
  MoneySum prepaid_idle;  // the part of `fees` that went unused

  void add(const Charge& charge);
  MoneySum total() const { return fees + usage + idle + credits + adjustments; }
};

// Whether a bill's rows can be by this: account, reservation, month, kind or tag:KEY.
bool is_bill_grouping(std::string_view by);

// The row that the charge belongs in. Empty if it has no such reservation or tag.
std::string bill_row_of(const Charge& charge, const std::string& account_name, const std::string& by);

// Whether the fleet has a price above 0, or the account has one of its own. An empty id stands for any
// account.
bool is_priced(const State& state, const AccountId& account);

// The calendar month, in UTC, that a time falls in.
Span month_of(Time time);

// Whether it pays for time ahead, or gives such a payment back.
bool is_fee_or_refund(ChargeKind kind);

bool is_of_running_pod(const Charge& charge);

}  // namespace berth::ledger
