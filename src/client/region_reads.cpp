#include "base/core/zone.h"
#include "berth/client.h"
#include "client/ec2_call.h"
#include "client/ec2_records.h"

namespace berth::client {
namespace {

using aws::XmlNode;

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

Outcome<std::vector<Reservation>> Region::reservations(const Filters& filters) const {
  Ec2Call call(*this, "DescribeCapacityReservations");
  call.filters(filters).query().integer("MaxResults", 1000);
  return call.read("capacityReservationSet", [&](XmlNode item) { return read_reservation(item, name_); });
}

Outcome<std::optional<Reservation>> Region::reservation(const std::string& id) const {
  Ec2Call call(*this, "DescribeCapacityReservations");
  call.query().text("CapacityReservationId.1", id);
  std::optional<Reservation> found;
  const Outcome<> asked = call.read_each("capacityReservationSet", [&](XmlNode item) {
    if (item.text("capacityReservationId") == id) found = read_reservation(item, name_);
  });
  if (!asked && !asked.error().code.starts_with("InvalidCapacityReservationId.NotFound"))
    return asked.error();
  return found;
}

Outcome<std::vector<Instance>> Region::instances(const Filters& filters) const {
  Ec2Call call(*this, "DescribeInstances");
  call.filters(filters).query().integer("MaxResults", 1000);
  std::vector<Instance> found;
  BERTH_TRY(call.read_each("reservationSet", [&](XmlNode batch) {
    for (const XmlNode item : batch.items("instancesSet")) found.push_back(read_instance(item, name_));
  }));
  return found;
}

Outcome<std::vector<Hardware>> Region::instance_types(const Filters& filters) const {
  Ec2Call call(*this, "DescribeInstanceTypes");
  call.filters(filters).query().integer("MaxResults", 100);
  return call.read("instanceTypeSet", read_hardware);
}

Outcome<std::vector<TypeOffering>> Region::type_offerings(const Filters& filters) const {
  Ec2Call call(*this, "DescribeInstanceTypeOfferings");
  call.filters(filters).query().text("LocationType", "availability-zone").integer("MaxResults", 1000);
  return call.read("instanceTypeOfferingSet", [](XmlNode item) {
    return TypeOffering{item.text("instanceType"), item.text("location")};
  });
}

Outcome<std::vector<Zone>> Region::zones() const {
  return Ec2Call(*this, "DescribeAvailabilityZones").read("availabilityZoneInfo", [](XmlNode item) {
    return Zone{item.text("zoneName"), item.text("zoneId"), item.text("zoneType"), item.text("zoneState")};
  });
}

Outcome<std::vector<BlockOffering>> Region::block_offerings(const BlockSearch& search) const {
  Ec2Call call(*this, "DescribeCapacityBlockOfferings");
  call.as_search(search.priority)
      .time_if_any("StartDateRange", search.earliest_start)
      .time_if_any("EndDateRange", search.latest_end)
      .query()
      .text("InstanceType", search.instance_type)
      .integer("InstanceCount", search.count)
      .integer("CapacityDurationHours", search.hours);
  return read_offerings(call, "capacityBlockOfferingSet", name_, *connection_);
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

}  // namespace berth::client
