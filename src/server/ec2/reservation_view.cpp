#include "server/ec2/reservation_view.h"

#include <utility>

#include "base/core/zone.h"
#include "ledger/model/names.h"
#include "ledger/queries.h"
#include "server/ec2/lookup.h"
#include "server/ec2/parameters.h"

namespace berth::server::ec2 {
namespace {

// Calls take(key, value) for the tags that the viewer sees, by ascending key. They are the owner's own if
// the viewer is the owner, and those that EC2 adds, in which tools look for the size of what has not started.
template <typename Take>
void for_each_tag(const ReservationView& view, const Take& take) {
  const auto end = view.record.tags.end();
  auto own = view.viewer == view.record.account ? view.record.tags.begin() : end;
  const auto add = [&](std::string_view key, std::string_view value) {
    for (; own != end && own->first < key; ++own) take(own->first, own->second);
    take(key, value);
  };
  if (view.is_block()) add("aws:ec2capacityreservation:capacityReservationType", "capacity-block");
  if (view.is_block() || view.total() == 0)
    add("aws:ec2capacityreservation:incrementalRequestedQuantity", std::to_string(view.record.count));
  for (; own != end; ++own) take(own->first, own->second);
}

}  // namespace

// A guest who would pay the holder gets a slot only by naming it.
std::string_view ReservationView::match_criteria() const {
  return record.open() && record.terms_for(viewer).rate == Money() ? "open" : "targeted";
}

std::string ReservationView::zone_id() const {
  return berth::zone_id(record.region, record.zone);
}

int ReservationView::total() const {
  return record.state == ledger::ReservationState::scheduled ? 0 : record.count;
}

ledger::Tags ReservationView::tags() const {
  ledger::Tags tags;
  for_each_tag(*this, [&](std::string_view key, std::string_view value) { tags.emplace(key, value); });
  return tags;
}

bool ReservationView::has_tag(const Filter& filter) const {
  bool found = false;
  for_each_tag(
      *this, [&](std::string_view key, std::string_view value) { found = found || filter.tag(key, value); });
  return found;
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
  // What write_tags(xml, tags()) writes, without a copy of the tags for each row of a list.
  bool is_tagged = false;
  for_each_tag(*this, [&](std::string_view key, std::string_view value) {
    if (!std::exchange(is_tagged, true)) xml.open("tagSet");
    xml.open("item").text("key", key).text("value", value).close();
  });
  if (is_tagged) xml.close();
  const auto allocations = xml.scope("capacityAllocationSet");
  if (record.used() > 0)
    xml.open("item").text("allocationType", "used").integer("count", record.used()).close();
}

}  // namespace berth::server::ec2
