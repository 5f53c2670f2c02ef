#include <algorithm>

#include "base/crypto/crypto.h"
#include "berth/client.h"
#include "client/ec2_call.h"
#include "client/ec2_records.h"

namespace berth::client {
namespace {

using aws::XmlNode;

Instance read_instance(XmlNode item, const std::string& region) {
  const XmlNode wanted = item.child("capacityReservationSpecification");
  const XmlNode target = wanted.child("capacityReservationTarget");
  const XmlNode cpu = item.child("cpuOptions");
  return {
      .id = item.text("instanceId"),
      .instance_type = item.text("instanceType"),
      .region = region,
      .zone = item.child("placement").text("availabilityZone"),
      .state = item.child("instanceState").text("name"),
      .lifecycle = item.text("instanceLifecycle"),
      .platform = item.text("platformDetails"),
      .tenancy = item.child("placement").text("tenancy"),
      .private_dns_name = item.text("privateDnsName"),
      .reservation_id = item.text("capacityReservationId"),
      .reservation_preference = wanted.text("capacityReservationPreference"),
      .reservation_target =
          target.text("capacityReservationId") + target.text("capacityReservationResourceGroupArn"),
      .vcpus = std::min(count_in(cpu, "coreCount"), 100'000) * std::min(count_in(cpu, "threadsPerCore"), 16),
      .launched = item.time("launchTime"),
      .tags = read_tags(item),
      .key_name = item.text("keyName")};
}

}  // namespace

Outcome<std::vector<Instance>> Region::instances(const Filters& filters) const {
  Ec2Call call(*this, "DescribeInstances");
  call.filters(filters).query().integer("MaxResults", 1000);
  std::vector<Instance> found;
  BERTH_TRY(call.read_each("reservationSet", [&](XmlNode batch) {
    for (const XmlNode item : batch.items("instancesSet")) found.push_back(read_instance(item, name_));
  }));
  return found;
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
      .text_if_any("MaxSubletRate", launch.max_sublet_rate)
      .tag_specification("TagSpecification", "instance", launch.tags)
      .query()
      .texts("SecurityGroupId", launch.security_group_ids)
      .integer("MinCount", launch.count)
      .integer("MaxCount", launch.count)
      .text("ClientToken", launch.client_token.empty() ? random_token() : launch.client_token);
  std::vector<Instance> launched;
  BERTH_TRY(call.change(Effect::recognised, launch.dry_run, [&](XmlNode root) {
    for (const XmlNode item : root.items("instancesSet")) launched.push_back(read_instance(item, name_));
    return !launched.empty();
  }));
  return launched;
}

}  // namespace berth::client
