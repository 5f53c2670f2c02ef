// FOCUS 1.1. A fee is billed when it is bought and has no effective cost; the hours that use it up have an
// effective cost and are not billed.

#include <array>

#include "core/csv.h"
#include "server/api/charge_report.h"
#include "server/api/views.h"

namespace berth::server::api {
namespace {

using ledger::Charge;
using ledger::ChargeKind;

constexpr std::size_t kLargestReport = std::size_t{64} << 20;

// By ChargeKind.
struct Wording {
  const char* category;
  const char* frequency;
  const char* pricing;
  const char* reservation_status;
  const char* description;
};
constexpr auto kWordings = std::to_array<Wording>({
    {"Purchase", "One-Time", "Dynamic", "", "Capacity block"},
    {"Purchase", "One-Time", "Dynamic", "", "Capacity block extension"},
    {"Purchase", "Recurring", "Standard", "", "Subscription instalment"},
    {"Usage", "Usage-Based", "Standard", "Used", "Reserved capacity in use"},
    {"Usage", "Usage-Based", "Standard", "Unused", "Reserved capacity left idle"},
    {"Usage", "Usage-Based", "Standard", "", "On-demand instance"},
    {"Usage", "Usage-Based", "Dynamic", "", "Interruptible instance"},
    {"Usage", "Usage-Based", "Standard", "Used", "Pod"},
    {"Usage", "Usage-Based", "Standard", "Unused", "Reserved pod left idle"},
    {"Credit", "One-Time", "", "", "Credit for capacity not delivered"},
    {"Purchase", "One-Time", "Other", "", "Refund for cancelled time"},
});
static_assert(kWordings.size() == static_cast<std::size_t>(ChargeKind::refund) + 1);

const char* resource_type(const Charge& charge) {
  if (charge.kind == ChargeKind::pod_use) return "Pod";
  return charge.resource_id == charge.reservation_id ? "Reservation" : "Instance";
}

using Cells = std::vector<std::pair<std::string_view, std::string>>;

Cells cells_of(const Charge& charge, const std::string& account) {
  const Wording& wording = kWordings.at(static_cast<std::size_t>(charge.kind));
  const bool fee = is_fee_or_refund(charge.kind);
  const bool priced = charge.kind != ChargeKind::credit && charge.kind != ChargeKind::refund;
  const bool usage = priced && !fee;
  const bool in_reservation = !charge.reservation_id.empty();
  const std::string value = format_money(charge.amount + charge.prepaid);
  const std::string hours = fmt::format("{:.6f}", static_cast<double>(charge.unit_seconds) / 3600);
  const std::string unit_price = priced ? format_money(charge.rate) : "";
  const Span month = month_of(charge.span.start);
  return {
      {"BillingAccountId", charge.account},
      {"BillingAccountName", csv_text(account)},
      {"BillingCurrency", "USD"},
      {"BillingPeriodStart", format_time(month.start)},
      {"BillingPeriodEnd", format_time(month.end)},
      {"ChargePeriodStart", format_time(charge.span.start)},
      {"ChargePeriodEnd", format_time(std::max(charge.span.end, charge.span.start + Duration(1)))},
      {"ChargeCategory", wording.category},
      {"ChargeClass", ""},
      {"ChargeFrequency", wording.frequency},
      {"ChargeDescription", wording.description},
      {"BilledCost", format_money(charge.amount)},
      {"EffectiveCost", fee ? format_money({}) : value},
      {"ListCost", value},
      {"ListUnitPrice", unit_price},
      {"ContractedCost", value},
      {"ContractedUnitPrice", unit_price},
      {"PricingCategory", wording.pricing},
      {"PricingQuantity", priced ? hours : ""},
      {"PricingUnit", priced ? "Hours" : ""},
      {"ConsumedQuantity", usage ? hours : ""},
      {"ConsumedUnit", usage ? "Hours" : ""},
      {"CapacityReservationId", charge.reservation_id},
      {"CapacityReservationStatus", in_reservation ? wording.reservation_status : ""},
      {"ResourceId", csv_text(charge.resource_id)},
      {"ResourceType", resource_type(charge)},
      {"SkuId", csv_text(charge.instance_type)},
      {"RegionId", charge.region},
      {"AvailabilityZone", charge.zone},
      {"ServiceCategory", "Compute"},
      {"ServiceName", "Berth"},
      {"ProviderName", "Berth"},
      {"PublisherName", "Berth"},
      {"InvoiceIssuerName", "Berth"},
      {"Tags", charge.tags.empty() ? "" : csv_text(view(charge.tags).compact())},
      {"x_ChargeKind", std::string(ledger::name_of(charge.kind))},
  };
}

class FocusReport final : public ChargeReport {
 public:
  ApiResult<Scope> begin(const Exchange& exchange, const ledger::State& state) override {
    for (const auto& [column, cell] : cells_of({}, "")) csv_.append(column).push_back(',');
    csv_.back() = '\n';
    return chosen_scope(exchange, state);
  }

  void add(const ledger::State& state, const Charge& charge) override {
    if (csv_.size() > kLargestReport) return;
    for (const auto& [column, cell] : cells_of(charge, account_name(state, charge.account).text())) {
      csv_.append(cell).push_back(',');
    }
    csv_.back() = '\n';
  }

  ApiResult<service::Reply> finish(const ledger::State& /*state*/) override {
    if (csv_.size() > kLargestReport)
      return invalid("The report is over 64 MiB. Ask for one month, or one account.");
    return service::Reply{200, "text/csv; charset=utf-8", std::move(csv_)};
  }

 private:
  std::string csv_;
};

}  // namespace

std::unique_ptr<ChargeReport> focus_report() {
  return std::make_unique<FocusReport>();
}

}  // namespace berth::server::api
