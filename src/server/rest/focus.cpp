// FOCUS 1.1. A fee is billed when it is bought and has no effective cost; the hours that use it up have an
// effective cost and are not billed.

#include <array>

#include "base/core/csv.h"
#include "ledger/model/names.h"
#include "server/rest/charge_report.h"

namespace berth::server::rest {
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
  const char* meter = "Compute Usage";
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
    {"Usage", "One-Time", "Standard", "Unused", "Prepaid time given back and not refunded"},
    {"Adjustment", "One-Time", "", "", "", ""},  // described by its reason
    // The slot's own hours have a row already, so these go on another meter.
    {"Usage", "Usage-Based", "Other", "Used", "Paid to the holder of a shared reservation", "Sublet"},
    {"Credit", "Usage-Based", "", "", "Paid by a guest", "Sublet"},
    {"Credit", "Usage-Based", "", "", "Credit for idle capacity that was borrowed", "Lending"},
});
static_assert(kWordings.size() == static_cast<std::size_t>(ChargeKind::lending_credit) + 1);

// Prepaid time that is credited still uses up its part of the fee, and a credit's row cannot say so.
constexpr Wording kUndelivered{"Usage", "Usage-Based", "Standard", "", "Prepaid capacity not delivered"};

const char* resource_type(const Charge& charge) {
  if (charge.resource_id.empty()) return "";
  if (is_of_running_pod(charge)) return "Pod";
  return charge.resource_id.starts_with("i-") ? "Instance" : "Reservation";
}

std::string resource_name(const Charge& charge) {
  if (is_of_running_pod(charge)) return charge.resource_id.substr(charge.resource_id.find('/') + 1);
  const auto name = charge.tags.find("Name");
  return name == charge.tags.end() ? "" : name->second;
}

// A row's quantity times its unit price must be its cost.
struct Pricing {
  double hours = 0;
  Money rate;
};

Pricing pricing_of(const Charge& charge) {
  Pricing pricing{static_cast<double>(charge.unit_seconds) / 3600, charge.rate};
  // Instalments are equal, and months are not.
  if (charge.kind == ChargeKind::instalment) pricing.rate = charge.amount.scaled(3600, charge.unit_seconds);
  if (charge.kind == ChargeKind::forfeit && charge.rate != Money{})
    pricing.hours = static_cast<double>(charge.prepaid.micros) / static_cast<double>(charge.rate.micros);
  if (charge.kind != ChargeKind::refund) return pricing;
  // Format 1 kept no time for a refund, and a refund may be less than its time was worth.
  pricing.hours = charge.rate == Money{}
                      ? -pricing.hours
                      : static_cast<double>(charge.amount.micros) / static_cast<double>(charge.rate.micros);
  return pricing;
}

// Six places, and up to six more if they are needed.
std::string format_hours(double hours) {
  std::string text = fmt::format("{:.12f}", hours);
  text.resize(std::max(text.size() - 6, text.find_last_not_of('0') + 1));
  return text;
}

using Cells = std::vector<std::pair<std::string_view, std::string>>;

Cells cells_of(const Charge& charge, const Wording& wording, const std::string& account) {
  const std::string_view category = wording.category;
  const bool adjusts = category == "Adjustment";
  const bool priced = category != "Credit" && !adjusts;
  const bool usage = category == "Usage";
  const bool in_reservation = !charge.reservation_id.empty();
  const bool corrects = charge.paid_at < ledger::month_of(charge.span.start).start;
  const std::string value = format_money(charge.amount + charge.prepaid);
  const Pricing pricing = pricing_of(charge);
  const std::string hours = format_hours(pricing.hours);
  const std::string unit_price = priced ? format_money(pricing.rate) : "";
  const std::string_view kind = ledger::name_of(charge.kind);
  const Span month = ledger::month_of(charge.span.start);
  return {
      {"BillingAccountId", charge.account},
      {"BillingAccountName", csv_text(account)},
      {"BillingCurrency", "USD"},
      {"BillingPeriodStart", format_time(month.start)},
      {"BillingPeriodEnd", format_time(month.end)},
      {"ChargePeriodStart", format_time(charge.span.start)},
      {"ChargePeriodEnd", format_time(std::max(charge.span.end, charge.span.start + Duration(1)))},
      {"ChargeCategory", wording.category},
      {"ChargeClass", corrects ? "Correction" : ""},
      {"ChargeFrequency", wording.frequency},
      {"ChargeDescription", adjusts ? csv_text(charge.reason) : wording.description},
      {"BilledCost", format_money(charge.amount)},
      {"EffectiveCost", category == "Purchase" ? format_money({}) : value},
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
      {"Tags", charge.tags.empty() ? "" : csv_text(json::compact(json::encode(charge.tags)))},
      {"x_ChargeKind", std::string(kind)},
      {"RegionName", charge.region},
      {"ResourceName", csv_text(resource_name(charge))},
      {"SkuMeter", wording.meter},
      {"SkuPriceId", priced ? csv_text(fmt::format("{}:{}:{}", charge.instance_type, kind, unit_price)) : ""},
  };
}

void write_row(const Cells& cells, std::string& csv) {
  for (const auto& [column, cell] : cells) csv.append(cell).push_back(',');
  csv.back() = '\n';
}

void write_charge(const Charge& charge, const std::string& account, std::string& csv) {
  Wording wording = kWordings.at(static_cast<std::size_t>(charge.kind));
  if (charge.kind == ChargeKind::spot && is_of_running_pod(charge)) wording.description = "Interruptible pod";
  if (charge.kind != ChargeKind::credit || charge.prepaid == Money{})
    return write_row(cells_of(charge, wording, account), csv);
  Charge used_up = charge;
  used_up.amount = {};
  used_up.reservation_id.clear();  // with one, it would have to be called used or unused
  write_row(cells_of(used_up, kUndelivered, account), csv);
  Charge credited = charge;
  credited.prepaid = {};
  write_row(cells_of(credited, wording, account), csv);
}

}  // namespace

ApiResult<service::Reply> focus_report(Reader& reader, const ChargeScope& scope) {
  Cells headings = cells_of({}, kWordings.front(), "");
  for (auto& [column, cell] : headings) cell = column;
  std::string csv;
  write_row(headings, csv);
  BERTH_TRY(scan_charges(reader, scope, [&](const BilledCharge& billed) {
    write_charge(billed.charge, billed.account_name, csv);
    return csv.size() <= kLargestReport;
  }));
  if (csv.size() > kLargestReport)
    return invalid("The report is over 64 MiB. Ask for one month, or one account.");
  return service::Reply{200, "text/csv; charset=utf-8", std::move(csv)};
}

}  // namespace berth::server::rest
