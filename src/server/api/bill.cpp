#include "core/text.h"
#include "server/api/charge_report.h"
#include "server/api/views.h"

namespace berth::server::api {
namespace {

using ledger::Charge;
using ledger::ChargeKind;

constexpr std::string_view kByTag = "tag:";

struct Row {
  Money fees;
  Money usage;
  Money idle;
  Money credits;
  Money prepaid_idle;

  void add(const Charge& charge) {
    if (charge.kind == ChargeKind::credit || charge.kind == ChargeKind::refund) {
      credits += charge.amount;
    } else if (is_fee_or_refund(charge.kind)) {
      fees += charge.amount;
    } else if (charge.kind == ChargeKind::reserved_idle || charge.kind == ChargeKind::pod_idle) {
      idle += charge.amount;
      prepaid_idle += charge.prepaid;
    } else {
      usage += charge.amount;
    }
  }

  Json view_as(const std::string& key) const {
    return Json::object({{"key", or_null(key)},
                         {"fees", view(fees)},
                         {"usage", view(usage)},
                         {"idle", view(idle)},
                         {"credits", view(credits)},
                         {"total", view(fees + usage + idle + credits)},
                         {"prepaid_idle", view(prepaid_idle)}});
  }
};

class Bill final : public ChargeReport {
 public:
  ApiResult<Scope> begin(const Exchange& exchange, const ledger::State& state) override {
    if (exchange.in.has("by")) by_ = exchange.in.text("by");
    const bool by_tag = by_.starts_with(kByTag) && by_ != kByTag;
    if (!by_tag && by_ != "account" && by_ != "reservation" && by_ != "month" && by_ != "kind") {
      return invalid(
          fmt::format("by must be account, reservation, month, kind or tag:KEY, not {}.", quote(by_)));
    }
    return chosen_scope(exchange, state);
  }

  void add(const ledger::State& state, const Charge& charge) override {
    rows_[key_of(state, charge)].add(charge);
    total_.add(charge);
  }

  ApiResult<service::Reply> finish(const ledger::State& state) override {
    Json::Array rows;
    for (const auto& [key, row] : rows_) rows.push_back(row.view_as(key));
    return json_reply(Json::object({{"by", by_},
                                    {"as_of", view(state.now())},
                                    {"rows", std::move(rows)},
                                    {"total", total_.view_as("")}}));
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
