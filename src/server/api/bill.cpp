#include "core/text.h"
#include "server/api/charge_report.h"
#include "server/api/views.h"

namespace berth::server::api {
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

class Bill final : public ChargeReport {
 public:
  ApiResult<Scope> begin(const Exchange& exchange, const ledger::State& state, LongText& /*body*/) override {
    if (exchange.in.has("by")) by_ = exchange.in.text("by");
    const bool by_tag = by_.starts_with(kByTag) && by_ != kByTag;
    if (!by_tag && by_ != "account" && by_ != "reservation" && by_ != "month" && by_ != "kind") {
      return invalid(
          fmt::format("by must be account, reservation, month, kind or tag:KEY, not {}.", quote(by_)));
    }
    return chosen_scope(exchange, state);
  }

  ApiResult<> add(const ledger::State& state, const Charge& charge, LongText& /*body*/) override {
    Row& row = rows_[key_of(state, charge)];
    row.add(charge);
    row.accounts.insert(charge.account);
    total_.add(charge);
    return {};
  }

  // A row at a time: there is one for every reservation that there has ever been.
  bool conclude(Work& work, Time as_of, LongText& body) override {
    if (body.size() == 0) {
      body.append(
          fmt::format(R"({{"by":{},"as_of":{},"rows":[)", Json(by_).compact(), view(as_of).compact()));
    }
    if (rows_.empty()) {
      body.append(fmt::format("],\"total\":{}}}\n", total_.view_as("").compact()));
      return false;
    }
    const auto row = rows_.extract(rows_.begin());
    std::set<std::string> names;
    for (const std::string& id : row.mapped().accounts) names.insert(account_name(work.state(), id).text());
    body.append(row.mapped().view_as(row.key()).set("accounts", view(names)).compact());
    if (!rows_.empty()) body.append(",");
    return true;
  }

 private:
  std::string key_of(const ledger::State& state, const Charge& charge) const {
    if (by_ == "reservation") return charge.reservation_id;
    if (by_ == "account") return account_name(state, charge.account).text();
    if (by_ == "month") return format_time(charge.span.start).substr(0, 7);
    if (by_ == "kind") return std::string(ledger::name_of(charge.kind));
    const auto tag = charge.tags.find(by_.substr(kByTag.size()));
    return tag == charge.tags.end() ? "" : tag->second;
  }

  std::string by_ = "reservation";
  std::map<std::string, Row> rows_;
  Row total_;
};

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
       [](const ExchangePtr& exchange) { answer_with(exchange, std::make_unique<Bill>()); }},
      {"GET",
       "/v1/bill/focus",
       "getFocusBill",
       Access::account,
       nullptr,
       {text("month"), text("account"), boolean("all_accounts")},
       [](const ExchangePtr& exchange) { answer_with(exchange, focus_report()); }},
  };
}

}  // namespace berth::server::api
