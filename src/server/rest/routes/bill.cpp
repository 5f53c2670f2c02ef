#include "api/billing.h"
#include "base/core/gpu_hours.h"
#include "base/core/text.h"
#include "ledger/reports/gpu_hours.h"
#include "server/rest/charge_report.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

struct BillFigures {
  ledger::BillSums money;
  ledger::GpuSeconds time;
  std::set<std::string> accounts;

  void add(const BilledCharge& billed) {
    money.add(billed.charge);
    time.add(billed.charge);
    accounts.insert(billed.account_name);
  }

  // For a row and for the total alike.
  template <typename View>
  View view(std::optional<std::string> key) const {
    return {.key = std::move(key),
            .fees = money.fees,
            .usage = money.usage,
            .idle = money.idle,
            .credits = money.credits,
            .total = money.total(),
            .prepaid_idle = money.prepaid_idle,
            .adjustments = money.adjustments,
            .used_gpu_hours = in_hours(time.used),
            .idle_gpu_hours = in_hours(time.idle),
            .reserved_use = money.reserved_use};
  }
};

ApiResult<api::Bill> get_bill(const Exchange& exchange, const api::BillQuery& query, Reader& reader) {
  api::Bill bill{.by = query.by.value_or("reservation")};
  const std::string& by = bill.by;
  if (by != "account" && by != "user" && by != "reservation" && by != "month" && by != "kind" &&
      !ledger::is_by_tag(by)) {
    return invalid(
        fmt::format("by must be account, user, reservation, month, kind or tag:KEY, not {}.", quote(by)));
  }
  const ChargeScope scope =
      BERTH_TRY(chosen_scope(exchange, reader, {query.account, query.all_accounts}, query.month));
  std::map<ledger::ReportRow, BillFigures> rows;
  BillFigures all;
  bill.as_of = BERTH_TRY(scan_charges(reader, scope, [&](const BilledCharge& billed) {
    rows[row_of(billed.charge, billed.account_name, by)].add(billed);
    all.add(billed);
    return true;
  }));
  for (const auto& [row, figures] : rows) {
    bill.rows.push_back(figures.view<api::BillRow>(unless_empty(row.name)));
    bill.rows.back().accounts = to_api(figures.accounts);
  }
  bill.total = all.view<api::BillTotal>(std::nullopt);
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
