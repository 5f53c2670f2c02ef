#include "base/core/zone.h"
#include "berth/client.h"
#include "client/ec2_call.h"
#include "client/ec2_records.h"
#include "client/ultraserver.h"

// Offerings of blocks, and extensions.
namespace berth::client {
namespace {

using aws::XmlNode;

BlockExtension read_extension(XmlNode item) {
  return {.offering_id = item.text("capacityBlockExtensionOfferingId"),
          .reservation_id = item.text("capacityReservationId"),
          .status = item.text("capacityBlockExtensionStatus"),
          .start = item.time("capacityBlockExtensionStartDate"),
          .end = item.time("capacityBlockExtensionEndDate"),
          .upfront_fee_micros = read_micros(item.text("upfrontFee")).value_or(0)};
}

std::optional<BlockOffering> read_offering(XmlNode item, const std::string& region) {
  const bool extends = static_cast<bool>(item.child("capacityBlockExtensionOfferingId"));
  const std::string id = item.text(extends ? "capacityBlockExtensionOfferingId" : "capacityBlockOfferingId");
  const auto start = item.time(extends ? "capacityBlockExtensionStartDate" : "startDate");
  const auto end = item.time(extends ? "capacityBlockExtensionEndDate" : "endDate");
  const auto fee = read_micros(item.text("upfrontFee"));
  if (id.empty() || !start || !end || !fee) return std::nullopt;
  return BlockOffering{
      .id = id,
      .instance_type = item.text("instanceType"),
      .region = region,
      .zone = item.text("availabilityZone"),
      .count = count_in(item, "instanceCount"),
      .hours = count_in(item, extends ? "capacityBlockExtensionDurationHours" : "capacityBlockDurationHours"),
      .start = *start,
      .end = *end,
      .upfront_fee = item.text("upfrontFee"),
      .upfront_fee_micros = *fee,
      .currency = item.text("currencyCode"),
      .tenancy = item.text("tenancy"),
      .zone_type = item.text("zoneType"),
      .ultraserver_type = item.text("ultraserverType"),
      .ultraserver_count = count_in(item, "ultraserverCount")};
}

Outcome<std::vector<BlockOffering>> read_offerings(Ec2Call& call, std::string_view set,
                                                   const std::string& region, const Connection& connection) {
  std::vector<BlockOffering> offerings;
  for (auto& offering :
       BERTH_TRY(call.read(set, [&](XmlNode item) { return read_offering(item, region); }))) {
    if (!offering) return call.garbled("an offering lacks its id, dates or fee");
    if (offering->zone_type.empty() && connection.known_to_be_berth() != true &&
        is_local_zone(offering->zone, region)) {
      offering->zone_type = "local-zone";
    }
    offerings.push_back(*std::move(offering));
  }
  return offerings;
}

}  // namespace

Outcome<std::vector<BlockOffering>> Region::block_offerings(const BlockSearch& search) const {
  Ec2Call call(*this, "DescribeCapacityBlockOfferings");
  call.as_search(search.priority)
      .time_if_any("StartDateRange", search.earliest_start)
      .time_if_any("EndDateRange", search.latest_end)
      .query()
      .integer("CapacityDurationHours", search.hours);
  // A fleet's own types may have any name.
  if (!names_ultraserver(search.instance_type) || BERTH_TRY(Client(connection_).is_berth_server())) {
    call.query().text("InstanceType", search.instance_type).integer("InstanceCount", search.count);
    return read_offerings(call, "capacityBlockOfferingSet", name_, *connection_);
  }
  // GB200s are in a Local Zone, which would otherwise look sold out to an account that has not opted in.
  call.query()
      .text("UltraserverType", search.instance_type)
      .integer("UltraserverCount", search.count)
      .boolean("AllAvailabilityZones", true);
  auto offerings = BERTH_TRY(read_offerings(call, "capacityBlockOfferingSet", name_, *connection_));
  for (BlockOffering& offering : offerings) {
    if (offering.ultraserver_type.empty() || offering.ultraserver_count == 0)
      return call.garbled("an offering does not say which UltraServers it is for");
    offering.instance_type = offering.ultraserver_type;
    offering.count = offering.ultraserver_count;
  }
  return offerings;
}

Outcome<std::vector<BlockOffering>> Region::extension_offerings(const std::string& reservation_id, int hours,
                                                                SearchPriority priority) const {
  Ec2Call call(*this, "DescribeCapacityBlockExtensionOfferings");
  call.as_search(priority)
      .query()
      .text("CapacityReservationId", reservation_id)
      .integer("CapacityBlockExtensionDurationHours", hours);
  return read_offerings(call, "capacityBlockExtensionOfferingSet", name_, *connection_);
}

Outcome<std::vector<BlockExtension>> Region::extension_history(const std::string& reservation_id) const {
  Ec2Call call(*this, "DescribeCapacityBlockExtensionHistory");
  call.query().text("CapacityReservationId.1", reservation_id);
  return call.read("capacityBlockExtensionSet", read_extension);
}

Outcome<BlockExtension> Region::purchase_extension(const ExtensionPurchase& purchase) const {
  const Effect effect =
      BERTH_TRY(Client(connection_).is_berth_server()) ? Effect::recognised : Effect::buys_again;
  Ec2Call call(*this, "PurchaseCapacityBlockExtension");
  call.text_if_any("CapacityBlockExtensionOfferingId", purchase.offering_id)
      .text_if_any("CapacityReservationId", purchase.reservation_id);
  BlockExtension extension;
  BERTH_TRY(call.change(effect, purchase.dry_run, [&](XmlNode root) {
    const std::vector<XmlNode> items = root.items("capacityBlockExtensionSet");
    if (!items.empty()) extension = read_extension(items.back());
    return !items.empty();
  }));
  return extension;
}

}  // namespace berth::client
