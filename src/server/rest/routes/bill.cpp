#include "base/core/text.h"
#include "server/rest/charge_report.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::Charge;
using ledger::ChargeKind;

constexpr std::string_view kByTag = "tag:";

struct Row {
  MoneySum fees;
  MoneySum usage;
  MoneySum idle;
  MoneySum credits;
  MoneySum prepaid_idle;
  std::set<std::string> accounts;

  void add(const Charge& charge) {
    switch (charge.kind) {
      using enum ChargeKind;
      case block_fee:
      case extension_fee:
      case instalment:
        fees += charge.amount;
        break;
      case reserved_use:
      case on_demand:
      case spot:
      case pod_use:
        usage += charge.amount;
        break;
      case reserved_idle:
      case pod_idle:
        idle += charge.amount;
        prepaid_idle += charge.prepaid;
        break;
      case credit:
      case refund:
        credits += charge.amount;
    }
  }

  Json view_as(const std::string& key) const {
    return Json::object({{"key", or_null(key)},
                         {"fees", fees.text()},
                         {"usage", usage.text()},
                         {"idle", idle.text()},
                         {"credits", credits.text()},
                         {"total", (fees + usage + idle + credits).text()},
                         {"prepaid_idle", prepaid_idle.text()}});
  }
};

std::string key_of(const BilledCharge& billed, const std::string& by) {
  const Charge& charge = billed.charge;
  if (by == "reservation") return charge.reservation_id;
  if (by == "account") return billed.account_name;
  if (by == "month") return format_time(charge.span.start).substr(0, 7);
  if (by == "kind") return std::string(ledger::name_of(charge.kind));
  const auto tag = charge.tags.find(by.substr(kByTag.size()));
  return tag == charge.tags.end() ? "" : tag->second;
}

Answer get_bill(const Exchange& exchange, Reader& reader) {
  const std::string by = exchange.in.has("by") ? exchange.in.text("by") : "reservation";
  const bool by_tag = by.starts_with(kByTag) && by != kByTag;
  if (!by_tag && by != "account" && by != "reservation" && by != "month" && by != "kind") {
    return invalid(
        fmt::format("by must be account, reservation, month, kind or tag:KEY, not {}.", quote(by)));
  }
  const ChargeScope scope = BERTH_TRY(chosen_scope(exchange, reader));
  std::map<std::string, Row> rows;
  Row total;
  const Time as_of = BERTH_TRY(scan_charges(reader, scope, [&](const BilledCharge& billed) {
    Row& row = rows[key_of(billed, by)];
    row.add(billed.charge);
    row.accounts.insert(billed.account_name);
    total.add(billed.charge);
    return true;
  }));
  Json::Array views;
  for (const auto& [key, row] : rows) views.push_back(row.view_as(key).set("accounts", view(row.accounts)));
  Json bill = Json::object({{"by", by}, {"as_of", view(as_of)}});
  bill.set("rows", std::move(views)).set("total", total.view_as(""));
  return bill;
}

void get_focus_bill(const ExchangePtr& exchange) {
  exchange->read([exchange](Reader& reader) { return focus_report(*exchange, reader); });
}

}  // namespace

Routes bill_routes() {
  using namespace field;
  return {
      {"GET",
       "/v1/bill",
       "getBill",
       Access::account,
       nullptr,
       {text("month"), text("by"), text("account"), boolean("all_accounts")},
       in_turns<get_bill>},
      {"GET",
       "/v1/bill/focus",
       "getFocusBill",
       Access::account,
       nullptr,
       {text("month"), text("account"), boolean("all_accounts")},
       get_focus_bill},
  };
}

}  // namespace berth::server::rest
