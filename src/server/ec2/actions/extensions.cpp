#include <array>

#include "base/core/zone.h"
#include "ledger/queries.h"
#include "server/ec2/action.h"
#include "server/ec2/filters.h"
#include "server/ec2/lookup.h"
#include "server/offering_ids.h"

namespace berth::server::ec2 {
namespace {

using ledger::Reservation;

// An extension is charged as it is bought.
constexpr std::string_view kPaid = "payment-succeeded";

struct Extension {
  const Reservation& block;
  const ledger::Period& period;
};

constexpr auto kExtensionFields = std::to_array<Field<Extension>>({
    {"availability-zone", [](const Extension& row, Test test) { return test(row.block.zone); }},
    {"availability-zone-id",
     [](const Extension& row, Test test) { return test(zone_id(row.block.region, row.block.zone)); }},
    {"capacity-block-extension-offering-id",
     [](const Extension& row, Test test) { return test(row.period.offering_id); }},
    {"capacity-block-extension-status", [](const Extension& /*row*/, Test test) { return test(kPaid); }},
    {"capacity-reservation-id", [](const Extension& row, Test test) { return test(row.block.id); }},
    {"instance-type", [](const Extension& row, Test test) { return test(row.block.instance_type); }},
});

// What an offering and a purchase both say.
void write_terms(XmlWriter& xml, const Extension& extension) {
  const auto& [block, period] = extension;
  xml.text("capacityBlockExtensionOfferingId", period.offering_id)
      .text("instanceType", block.instance_type)
      .integer("instanceCount", block.count)
      .text("availabilityZone", block.zone)
      .text("availabilityZoneId", zone_id(block.region, block.zone))
      .time("capacityBlockExtensionStartDate", period.span.start)
      .time("capacityBlockExtensionEndDate", period.span.end)
      .integer("capacityBlockExtensionDurationHours", period.span.length() / kHour)
      .text("upfrontFee", format_money(period.fee))
      .text("currencyCode", "USD");
}

void write_purchase(XmlWriter& xml, const Extension& extension) {
  const auto item = xml.scope("item");
  write_terms(xml, extension);
  xml.text("capacityReservationId", extension.block.id)
      .text("capacityBlockExtensionStatus", kPaid)
      .time("capacityBlockExtensionPurchaseDate", extension.period.bought_at);
}

ApiResult<Step> describe_extension_offerings(const Params& params) {
  const std::string id = BERTH_TRY(kReservationId.read(params, "CapacityReservationId"));
  const Duration length = BERTH_TRY(params.required_integer("CapacityBlockExtensionDurationHours", 1,
                                                            ledger::kLongestBlock / kHour)) *
                          kHour;
  BERTH_TRY(Page::read(params));  // there is at most one

  return [id, length](Context& context) -> ApiResult<> {
    BERTH_TRY(check_not_history<Reservation>(context, id));
    const auto offering =
        BERTH_TRY(in_ec2_terms(ledger::find_extension_offering(context.state(), context.caller, id, length)));
    const auto set = context.xml.scope("capacityBlockExtensionOfferingSet");
    if (!offering) return {};
    const auto& block = context.state().get<Reservation>(id);
    const ledger::Period period{
        .span = offering->span,
        .fee = offering->fee,
        .offering_id = context.offering_ids.encode(context.caller.account, *offering)};
    const auto item = context.xml.scope("item");
    write_terms(context.xml, {block, period});
    context.xml.time("startDate", block.span.start).text("tenancy", block.options().tenancy);
    return {};
  };
}

ApiResult<Step> purchase_extension(const Params& params) {
  const std::string id = BERTH_TRY(kReservationId.read(params, "CapacityReservationId"));
  const std::string offering_id = BERTH_TRY(params.required_text("CapacityBlockExtensionOfferingId"));
  return [id, offering_id](Context& context) -> ApiResult<> {
    BERTH_TRY(check_not_history<Reservation>(context, id));
    const auto offering =
        BERTH_TRY(context.offering_ids.decode_extension(context.caller.account, offering_id));
    if (offering.reservation_id != id) {
      return refuse(kInvalidCombination, "The offering extends {}, not {}.", offering.reservation_id, id);
    }
    BERTH_TRY(context.execute(ledger::ExtendBlock{.offering = offering, .offering_id = offering_id}));
    const auto& block = context.state().get<Reservation>(id);
    const auto set = context.xml.scope("capacityBlockExtensionSet");
    write_purchase(context.xml, {block, block.periods().back()});
    return {};
  };
}

ApiResult<Step> describe_extension_history(const Params& params) {
  const auto filters = BERTH_TRY(Filters<Extension>::read(params, kExtensionFields));
  const Selection selection{BERTH_TRY(kReservationId.read_list(params, "CapacityReservationId")), true};
  Page page = BERTH_TRY(Page::read(params));
  return [=](Context& context) mutable {
    const auto write_extensions = [&](const Reservation& block, const std::string& key) {
      // What was paid is no business of the accounts that it is shared with.
      if (block.account != context.caller.account) return;
      for (std::size_t index = 1; index < block.periods().size(); ++index) {
        const Extension extension{block, block.periods()[index]};
        // A change adds periods too, and may put one ahead of the block's own.
        if (!OfferingIds::is_of_extension(extension.period.offering_id)) continue;
        if (filters.pass(extension) && page.take(key + Page::key_of(index)))
          write_purchase(context.xml, extension);
      }
    };
    return list<Reservation>(context, "capacityBlockExtensionSet", selection, page, write_extensions);
  };
}

}  // namespace

Actions extension_actions() {
  return {{"DescribeCapacityBlockExtensionHistory", Permission::account, Effect::lists,
           describe_extension_history},
          {"DescribeCapacityBlockExtensionOfferings", Permission::account, Effect::reads,
           describe_extension_offerings},
          {"PurchaseCapacityBlockExtension", Permission::member, Effect::changes, purchase_extension}};
}

}  // namespace berth::server::ec2
