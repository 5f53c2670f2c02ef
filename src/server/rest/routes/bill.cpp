#include "api/billing.h"
#include "base/core/text.h"
#include "server/rest/charge_report.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

ApiResult<api::Bill> get_bill(const Exchange& exchange, const api::BillQuery& query, Reader& reader) {
  struct Row {
    ledger::BillSums sums;
    std::set<std::string> accounts;
  };
  api::Bill bill{.by = query.by.value_or("reservation")};
  if (!ledger::is_bill_grouping(bill.by)) {
    return invalid(
        fmt::format("by must be account, reservation, month, kind or tag:KEY, not {}.", quote(bill.by)));
  }
  const ChargeScope scope =
      BERTH_TRY(chosen_scope(exchange, reader, {query.account, query.all_accounts}, query.month));
  std::map<std::string, Row> rows;
  ledger::BillSums all;
  bill.as_of = BERTH_TRY(scan_charges(reader, scope, [&](const BilledCharge& billed) {
    Row& row = rows[bill_row_of(billed.charge, billed.account_name, bill.by)];
    row.sums.add(billed.charge);
    row.accounts.insert(billed.account_name);
    all.add(billed.charge);
    return true;
  }));
  for (const auto& [key, row] : rows) {
    const ledger::BillSums& sums = row.sums;
    bill.rows.push_back({unless_empty(key), sums.fees, sums.usage, sums.idle, sums.credits, sums.total(),
                         sums.prepaid_idle, to_api(row.accounts)});
  }
  bill.total = {std::nullopt, all.fees, all.usage, all.idle, all.credits, all.total(), all.prepaid_idle};
  return bill;
}

void get_focus_bill(const ExchangePtr& exchange, const api::FocusQuery& query) {
  exchange->read([exchange, query](Reader& reader) -> ApiResult<service::Reply> {
    const AccountChoice whose{query.account, query.all_accounts};
    return focus_report(reader, BERTH_TRY(chosen_scope(*exchange, reader, whose, query.month)));
  });
}

}  // namespace

Routes bill_routes() {
  return {
      route<api::kGetBill, get_bill>(Permission::account),
      route<api::kGetFocusBill, get_focus_bill>(Permission::account),
  };
}

}  // namespace berth::server::rest
