#include "server/ec2/reservation_view.h"

#include "base/core/zone.h"
#include "ledger/model/names.h"
#include "ledger/queries.h"
#include "server/ec2/lookup.h"
#include "server/ec2/parameters.h"

namespace berth::server::ec2 {

std::string ReservationView::zone_id() const {
  return berth::zone_id(record.region, record.zone);
}

int ReservationView::total() const {
  return record.state == ledger::ReservationState::scheduled ? 0 : record.count;
}

ledger::Tags ReservationView::aws_tags() const {
  ledger::Tags tags;
  if (is_block()) tags.emplace("aws:ec2capacityreservation:capacityReservationType", "capacity-block");
  if (is_block() || total() == 0) {
    tags.emplace("aws:ec2capacityreservation:incrementalRequestedQuantity", std::to_string(record.count));
  }
  return tags;
}

ledger::Tags ReservationView::tags() const {
  ledger::Tags tags = aws_tags();
  if (viewer == record.account) tags.insert(record.tags.begin(), record.tags.end());
  return tags;
}

bool ReservationView::has_tag(const Filter& filter) const {
  return (viewer == record.account && filter.tags(record.tags)) || filter.tags(aws_tags());
}

ApiResult<std::optional<bool>> read_openness(const aws::Params& params) {
  const auto criteria = BERTH_TRY(read_choice(params, "InstanceMatchCriteria", {"open", "targeted"}));
  return criteria ? std::optional(*criteria == "open") : std::nullopt;
}

ApiResult<ledger::CapacityOptions> read_options(const aws::Params& params) {
  ledger::CapacityOptions options;
  options.platform = BERTH_TRY(params.required_text("InstancePlatform"));
  options.tenancy = BERTH_TRY(read_choice(params, "Tenancy", {"default", "dedicated"})).value_or("default");
  options.open = BERTH_TRY(read_openness(params)).value_or(true);
  options.ebs_optimized = BERTH_TRY(params.boolean("EbsOptimized")).value_or(false);
  options.ephemeral_storage = BERTH_TRY(params.boolean("EphemeralStorage")).value_or(false);
  return options;
}

void ReservationView::write(aws::XmlWriter& xml) const {
  const ledger::CapacityOptions options = record.options();
  xml.text("capacityReservationId", record.id)
      .text("ownerId", record.account)
      .text("capacityReservationArn", ledger::arn_of(record))
      .text("availabilityZone", record.zone)
      .text("availabilityZoneId", zone_id())
      .text("instanceType", record.instance_type)
      .text("instancePlatform", options.platform)
      .text("tenancy", options.tenancy)
      .integer("totalInstanceCount", total())
      .integer("availableInstanceCount", record.available())
      .boolean("ebsOptimized", options.ebs_optimized)
      .boolean("ephemeralStorage", options.ephemeral_storage)
      .text("state", ledger::name_of(record.state))
      .time("createDate", record.created_at)
      .time("startDate", record.span.start)
      .text("endDateType", end_date_type())
      .text("instanceMatchCriteria", match_criteria())
      .text("reservationType", is_block() ? "capacity-block" : "default");
  if (record.span.end != kForever) xml.time("endDate", record.span.end);
  if (is_block()) xml.text("capacityBlockId", block_id_of(record.id));
  write_tags(xml, tags());
  const auto allocations = xml.scope("capacityAllocationSet");
  if (record.used() > 0)
    xml.open("item").text("allocationType", "used").integer("count", record.used()).close();
}

}  // namespace berth::server::ec2
