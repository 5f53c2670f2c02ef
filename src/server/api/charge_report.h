#pragma once

#include <memory>
#include <string>

#include "server/api/route.h"

namespace berth::server::api {

// Something worked out from charges: stored ones, and then those still accruing. It runs on the writer.
class ChargeReport {
 public:
  struct Scope {
    std::string account;  // empty for all
    Span starting_in{Time{}, kForever};
  };

  ChargeReport() = default;
  ChargeReport(const ChargeReport&) = delete;
  ChargeReport& operator=(const ChargeReport&) = delete;
  virtual ~ChargeReport() = default;

  virtual ApiResult<Scope> begin(const Exchange& exchange, const ledger::State& state) = 0;
  virtual void add(const ledger::State& state, const ledger::Charge& charge) = 0;
  virtual ApiResult<service::Reply> finish(const ledger::State& state) = 0;
};

// Reads a page at a time, so that years of charges never hold up a sale. Charges are only ever appended, and
// the last page is read together with what is accruing, so the report is exact as of that moment.
void answer_with(const ExchangePtr& exchange, std::unique_ptr<ChargeReport> report);

// The calendar month, in UTC, that a time falls in.
Span month_of(Time time);

// From the fields `month`, `account` and `all_accounts`.
ApiResult<ChargeReport::Scope> chosen_scope(const Exchange& exchange, const ledger::State& state);

// Whether it pays for time ahead, or gives such a payment back.
bool is_fee_or_refund(ledger::ChargeKind kind);

// The bill as CSV, with the columns of the FinOps Open Cost and Usage Specification.
std::unique_ptr<ChargeReport> focus_report();

}  // namespace berth::server::api
