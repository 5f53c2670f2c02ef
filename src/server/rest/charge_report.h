#pragma once

// What the reports that are worked out from charges share.

#include <functional>
#include <string>

#include "ledger/reports/bill.h"
#include "server/rest/lookup.h"
#include "service/history/charge_walk.h"

namespace berth::server::rest {

using service::ChargeScope;

struct BilledCharge {
  ledger::Charge charge;
  std::string account_name;
};

// Gives `consume` the stored charges and then those still accruing, for as long as it returns true. The
// result is a time up to which every second has been counted exactly once. See server/reads/reader.h.
ApiResult<Time> scan_charges(Reader& reader, const ChargeScope& scope,
                             const std::function<bool(const BilledCharge&)>& consume);

// From text such as 2027-01.
ApiResult<Span> chosen_month(const std::string& month);

// With no month, all time.
ApiResult<ChargeScope> chosen_scope(const Exchange& exchange, Reader& reader, const AccountChoice& whose,
                                    const std::optional<std::string>& month);

// The bill as CSV, with the columns of the FinOps Open Cost and Usage Specification.
ApiResult<service::Reply> focus_report(Reader& reader, const ChargeScope& scope);

}  // namespace berth::server::rest
