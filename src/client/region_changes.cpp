#include <thread>

#include "base/crypto/crypto.h"
#include "berth/client.h"
#include "client/ec2_call.h"
#include "client/ec2_records.h"

namespace berth::client {
namespace {

using aws::XmlNode;

bool not_refused(XmlNode root) {
  return root.boolean("return").value_or(true);
}

Outcome<Effect> effect_of_buying(const Client& client) {
  return BERTH_TRY(client.is_berth_server()) ? Effect::recognised : Effect::buys_again;
}

Outcome<Reservation> reserve(Ec2Call& call, Effect effect, bool dry_run, const std::string& region) {
  Reservation reservation;
  BERTH_TRY(call.change(effect, dry_run, [&](XmlNode root) {
    reservation = read_reservation(root.child("capacityReservation"), region);
    return !reservation.id.empty();
  }));
  return reservation;
}

std::string token_or_new(const std::string& token) {
  return token.empty() ? random_token() : token;
}

}  // namespace

Outcome<Reservation> Region::purchase_block(const BlockPurchase& purchase) const {
  const Effect effect = BERTH_TRY(effect_of_buying(Client(connection_)));
  Ec2Call call(*this, "PurchaseCapacityBlock");
  call.text_if_any("CapacityBlockOfferingId", purchase.offering_id)
      .text_if_any("InstancePlatform", purchase.platform)
      .tag_specification("TagSpecification", "capacity-reservation", purchase.tags);
  return reserve(call, effect, purchase.dry_run, name_);
}

Outcome<BlockExtension> Region::purchase_extension(const ExtensionPurchase& purchase) const {
  const Effect effect = BERTH_TRY(effect_of_buying(Client(connection_)));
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

Outcome<Reservation> Region::create_reservation(const NewReservation& request) const {
  Ec2Call call(*this, "CreateCapacityReservation");
  call.text_if_any("InstanceType", request.instance_type)
      .text_if_any("AvailabilityZone", request.zone)
      .text_if_any("InstancePlatform", request.platform)
      .text_if_any("Tenancy", request.tenancy)
      .time_if_any("StartDate", request.start)
      .time_if_any("EndDate", request.end)
      .tag_specification("TagSpecifications", "capacity-reservation", request.tags)
      .query()
      .integer("InstanceCount", request.count)
      .text("InstanceMatchCriteria", request.targeted ? "targeted" : "open")
      .text("EndDateType", request.end ? "limited" : "unlimited")
      .text("ClientToken", token_or_new(request.client_token));
  if (request.commitment) {
    call.query()
        .integer("CommitmentDuration", request.commitment->count())
        .text("DeliveryPreference", "incremental");
  }
  return reserve(call, Effect::recognised, request.dry_run, name_);
}

Outcome<> Region::modify_reservation(const ReservationChange& change) const {
  Ec2Call call(*this, "ModifyCapacityReservation");
  call.text_if_any("CapacityReservationId", change.reservation_id);
  if (change.count) call.query().integer("InstanceCount", *change.count);
  if (change.end) call.query().text("EndDateType", "limited").time("EndDate", *change.end);
  return call.change(Effect::settles, change.dry_run, not_refused);
}

Outcome<> Region::cancel_reservation(const std::string& id, bool dry_run) const {
  return Ec2Call(*this, "CancelCapacityReservation")
      .text_if_any("CapacityReservationId", id)
      .change(Effect::settles, dry_run, not_refused);
}

Outcome<CancellationQuote> Region::cancellation_quote(const std::string& reservation_id) const {
  const Region region = with_one_deadline();
  std::string id;
  std::string state;
  std::optional<CancellationQuote> quote;
  const auto take = [&](XmlNode item) {
    id = item.text("capacityReservationCancellationQuoteId");
    state = item.text("quoteState");
    quote = read_cancellation_quote(item);
  };
  Ec2Call create(region, "CreateCapacityReservationCancellationQuote");
  create.text_if_any("CapacityReservationId", reservation_id).text_if_any("ClientToken", random_token());
  BERTH_TRY(create.change(Effect::reads, false, [&](XmlNode root) {
    take(root.child("capacityReservationCancellationQuote"));
    return !id.empty();
  }));
  while (state == "pending") {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    BERTH_TRY(Ec2Call(region, "DescribeCapacityReservationCancellationQuotes")
                  .text_if_any("CapacityReservationCancellationQuoteId.1", id)
                  .read_each("capacityReservationCancellationQuoteSet", take));
  }
  if (state == "expired") return Failure{Failure::Kind::refused, "", "the quote has expired already"};
  if (!quote) return create.garbled("it states no terms that are known");
  quote->reservation_id = reservation_id;
  return *quote;
}

Outcome<> Region::cancel_with_quote(const CancellationQuote& quote, bool dry_run) const {
  return Ec2Call(*this, "CancelCapacityReservation")
      .text_if_any("CapacityReservationId", quote.reservation_id)
      .text_if_any("QuoteId", quote.id)
      .text_if_any("ApplyCancellationCharges", "commitment-wind-down")
      .change(Effect::settles, dry_run, not_refused);
}

Outcome<std::vector<Instance>> Region::run_instances(const Launch& launch) const {
  const bool template_by_id = launch.launch_template.starts_with("lt-");
  const bool profile_by_arn = launch.instance_profile.starts_with("arn:");
  Ec2Call call(*this, "RunInstances");
  call.text_if_any("InstanceType", launch.instance_type)
      .text_if_any("Placement.AvailabilityZone", launch.zone)
      .text_if_any("Placement.Tenancy", launch.tenancy)
      .text_if_any("Placement.GroupName", launch.placement_group)
      .text_if_any("CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId",
                   launch.reservation_id)
      .text_if_any("InstanceMarketOptions.MarketType", launch.market_type)
      .text_if_any(template_by_id ? "LaunchTemplate.LaunchTemplateId" : "LaunchTemplate.LaunchTemplateName",
                   launch.launch_template)
      .text_if_any("LaunchTemplate.Version", launch.launch_template_version)
      .text_if_any("ImageId", launch.image_id)
      .text_if_any("SubnetId", launch.subnet_id)
      .text_if_any("KeyName", launch.key_name)
      .text_if_any(profile_by_arn ? "IamInstanceProfile.Arn" : "IamInstanceProfile.Name",
                   launch.instance_profile)
      .text_if_any("UserData", crypto::base64_encode(launch.user_data))
      .tag_specification("TagSpecification", "instance", launch.tags)
      .query()
      .texts("SecurityGroupId", launch.security_group_ids)
      .integer("MinCount", launch.count)
      .integer("MaxCount", launch.count)
      .text("ClientToken", token_or_new(launch.client_token));
  std::vector<Instance> launched;
  BERTH_TRY(call.change(Effect::recognised, launch.dry_run, [&](XmlNode root) {
    for (const XmlNode item : root.items("instancesSet")) launched.push_back(read_instance(item, name_));
    return !launched.empty();
  }));
  return launched;
}

Outcome<> Region::create_tags(const std::string& resource_id, const Tags& tags) const {
  return Ec2Call(*this, "CreateTags")
      .text_if_any("ResourceId.1", resource_id)
      .tags("Tag", tags)
      .change(Effect::settles, false, not_refused);
}

Outcome<> Region::delete_tags(const std::string& resource_id, const std::vector<std::string>& keys) const {
  if (keys.empty()) return {};  // EC2 would delete every tag.
  Ec2Call call(*this, "DeleteTags");
  call.text_if_any("ResourceId.1", resource_id);
  for (int index = 1; const std::string& key : keys)
    call.query().text(fmt::format("Tag.{}.Key", index++), key);
  return call.change(Effect::settles, false, not_refused);
}

}  // namespace berth::client
