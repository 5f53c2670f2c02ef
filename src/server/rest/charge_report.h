#pragma once

// What the reports that are worked out from charges share.

#include <functional>
#include <string>

#include "server/rest/route.h"

namespace berth::server::rest {

struct ChargeScope {
  std::string account;  // empty for all
  Span starting_in{Time{}, kForever};
};

struct BilledCharge {
  ledger::Charge charge;
  std::string account_name;
};

// Gives `consume` the stored charges and then those still accruing, for as long as it returns true. The
// result is a time up to which every second has been counted exactly once. See server/reader.h.
ApiResult<Time> scan_charges(Reader& reader, const ChargeScope& scope,
                             const std::function<bool(const BilledCharge&)>& consume);

// The calendar month, in UTC, that a time falls in.
Span month_of(Time time);

// From the field `month`.
ApiResult<Span> chosen_month(const Input& in);

// From the fields `month`, `account` and `all_accounts`.
ApiResult<ChargeScope> chosen_scope(const Exchange& exchange, Reader& reader);

// Whether it pays for time ahead, or gives such a payment back.
bool is_fee_or_refund(ledger::ChargeKind kind);

bool is_of_running_pod(const ledger::Charge& charge);

// The bill as CSV, with the columns of the FinOps Open Cost and Usage Specification.
ApiResult<service::Reply> focus_report(const Exchange& exchange, Reader& reader);

}  // namespace berth::server::rest
