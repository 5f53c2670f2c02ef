#include "ledger/reports/bill.h"

#include <algorithm>

#include "ledger/model/names.h"

namespace berth::ledger {
namespace {

constexpr std::string_view kByTag = "tag:";

}  // namespace

void BillSums::add(const Charge& charge) {
  switch (charge.kind) {
    using enum ChargeKind;
    case block_fee:
    case extension_fee:
    case instalment:
      fees += charge.amount;
      break;
    case reserved_use:
    case pod_use:
      if (!charge.reservation_id.empty()) this->reserved_use += charge.amount + charge.prepaid;
      [[fallthrough]];
    case on_demand:
    case spot:
    case sublet:
      usage += charge.amount;
      break;
    case reserved_idle:
    case pod_idle:
    case forfeit:
      idle += charge.amount;
      prepaid_idle += charge.prepaid;
      break;
    case credit:
    case refund:
    case sublet_credit:
    case lending_credit:
      credits += charge.amount;
      break;
    case adjustment:
      (charge.amount < Money{} ? credits : fees) += charge.amount;
      adjustments += charge.amount;
  }
}

bool is_by_tag(std::string_view by) {
  return by.starts_with(kByTag) && by != kByTag;
}

ReportRow row_of(const Charge& charge, const std::string& account_name, const std::string& by) {
  if (by == "reservation") return {.name = charge.reservation_id};
  if (by == "account") return {.name = account_name};
  if (by == "user") return {account_name, charge.user};
  if (by == "type") return {.name = charge.instance_type};
  if (by == "month") return {.name = name_of_month(charge.span.start)};
  if (by == "kind") return {.name = std::string(name_of(charge.kind))};
  const auto tag = charge.tags.find(by.substr(kByTag.size()));
  return {.name = tag == charge.tags.end() ? "" : tag->second};
}

bool is_priced(const State& state, const AccountId& account) {
  const auto costs = [](const auto& price) { return price.second > Money{}; };
  const auto pays = [&](const Account& it) { return std::ranges::any_of(it.rates.prices, costs); };
  if (std::ranges::any_of(state.pools(), [](const auto& pool) { return pool.second.price > Money{}; }))
    return true;
  if (!account.empty()) return pays(state.get<Account>(account));
  return std::ranges::any_of(state.all<Account>(), [&](const auto& entry) { return pays(entry.second); });
}

Span month_of(Time time) {
  using namespace std::chrono;
  const year_month_day date(floor<days>(time));
  const year_month month = date.year() / date.month();
  return {sys_days(month / 1), sys_days((month + months(1)) / 1)};
}

std::string name_of_month(Time time) {
  return format_time(time).substr(0, 7);
}

bool is_idle_time(ChargeKind kind) {
  return kind == ChargeKind::reserved_idle || kind == ChargeKind::pod_idle;
}

bool is_of_unplaced_pod(const Charge& charge) {
  return charge.zone.empty() && charge.kind != ChargeKind::adjustment;
}

bool was_also_idle(const Charge& charge) {
  return charge.kind == ChargeKind::credit && charge.amount != Money{} && charge.prepaid == Money{};
}

bool is_of_running_pod(const Charge& charge) {
  const bool of_pod =
      charge.part.gpus > 0 && charge.instance_type != size_name(charge.part.instance_type, charge.part.gpus);
  return charge.kind == ChargeKind::pod_use || (charge.kind == ChargeKind::spot && of_pod);
}

bool is_fee_or_refund(ChargeKind kind) {
  using enum ChargeKind;
  return kind == block_fee || kind == extension_fee || kind == instalment || kind == refund;
}

}  // namespace berth::ledger
