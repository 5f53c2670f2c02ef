#include "server/ec2/instance_view.h"

#include <array>

#include "base/core/zone.h"
#include "fleet/address.h"
#include "ledger/model/names.h"
#include "server/ec2/lookup.h"
#include "server/ec2/parameters.h"

namespace berth::server::ec2 {
namespace {

using ledger::Instance;

void write_if_any(XmlWriter& xml, std::string_view name, std::string_view value) {
  if (!value.empty()) xml.text(name, value);
}

// EC2 leaves out the default preference beside a target, and Terraform would take it for a change.
void write_reservation_choice(XmlWriter& xml, const ledger::Machine& machine) {
  const auto choice = xml.scope("capacityReservationSpecification");
  if (machine.target.empty() || machine.preference != ledger::Preference::open) {
    xml.text("capacityReservationPreference", ledger::name_of(machine.preference));
  }
  if (machine.target.empty()) return;
  xml.open("capacityReservationTarget").text("capacityReservationId", machine.target).close();
}

void write_interfaces(XmlWriter& xml, const Instance& instance, const LaunchSettings& settings) {
  std::size_t position = 0;
  xml.list("networkInterfaceSet", settings.interfaces, [&](const NetworkInterface& interface) {
    const std::string made_up_id = attachment_id("eni-", instance, position++);
    xml.text("networkInterfaceId", interface.id.empty() ? made_up_id : interface.id)
        .text("ownerId", instance.account)
        .text("interfaceType", interface.type)
        .text("description", interface.description)
        .text("status", "in-use")
        .boolean("sourceDestCheck", settings.source_dest_check);
    write_if_any(xml, "subnetId", interface.subnet_id);
    write_if_any(xml, "privateIpAddress", interface.private_ip);
    write_groups(xml, interface.group_ids, {});
    if (interface.public_ip) xml.open("association").text("ipOwnerId", instance.account).close();
    xml.open("attachment")
        .integer("deviceIndex", interface.device_index)
        .integer("networkCardIndex", interface.card_index)
        .boolean("deleteOnTermination", interface.delete_on_termination)
        .text("status", "attached")
        .close();
  });
}

void write_settings(XmlWriter& xml, const Instance& instance, const LaunchSettings& settings) {
  write_if_any(xml, "subnetId", settings.subnet_id);
  write_if_any(xml, "privateIpAddress", private_ip(instance, settings));
  write_if_any(xml, "ipv6Address", ipv6_address(instance));
  xml.boolean("ebsOptimized", settings.ebs_optimized).boolean("sourceDestCheck", settings.source_dest_check);
  write_groups(xml, settings.group_ids, settings.group_names);
  write_interfaces(xml, instance, settings);
  write_block_devices(xml, instance, settings);
  if (!settings.profile_arn.empty() || !settings.profile_name.empty()) {
    const std::string by_name =
        fmt::format("arn:aws:iam::{}:instance-profile/{}", instance.account, settings.profile_name);
    xml.open("iamInstanceProfile")
        .text("arn", settings.profile_arn.empty() ? by_name : settings.profile_arn)
        .close();
  }
  if (const auto& metadata = settings.metadata) {
    xml.open("metadataOptions")
        .text("state", "applied")
        .text("httpTokens", metadata->tokens)
        .text("httpEndpoint", metadata->endpoint)
        .text("httpProtocolIpv6", metadata->ipv6)
        .text("instanceMetadataTags", metadata->tags)
        .integer("httpPutResponseHopLimit", metadata->hop_limit)
        .close();
  }
}

}  // namespace

int state_code(ledger::InstanceState state) {
  constexpr std::array kCodes{0, 16, 64, 80, 32, 48};
  return kCodes.at(static_cast<std::size_t>(state));
}

std::string block_id_of(const Instance& instance) {
  const bool in_block =
      instance.machine().market == ledger::Market::capacity_block && !instance.reservation_id.empty();
  return in_block ? block_id_of(instance.reservation_id) : "";
}

std::string_view private_dns_name(const Instance& instance) {
  const std::string& address = instance.machine().access.address;
  const bool is_name = !address.empty() && !fleet::is_ipv4(address) && !fleet::is_ipv6(address);
  return is_name ? address : instance.node.text();
}

std::string_view private_ip(const Instance& instance, const LaunchSettings& settings) {
  const std::string& address = instance.machine().access.address;
  return fleet::is_ipv4(address) ? address : settings.private_ip;
}

std::string_view ipv6_address(const Instance& instance) {
  const std::string_view address = instance.machine().access.address;
  return fleet::is_ipv6(address) ? address : std::string_view();
}

void write_state(XmlWriter& xml, std::string_view name, ledger::InstanceState state) {
  xml.open(name).integer("code", state_code(state)).text("name", ledger::name_of(state)).close();
}

void write_groups(XmlWriter& xml, const std::vector<std::string>& ids,
                  const std::vector<std::string>& names) {
  const auto set = xml.scope("groupSet");
  for (const std::string& id : ids) xml.open("item").text("groupId", id).close();
  for (const std::string& name : names) xml.open("item").text("groupName", name).close();
}

void write_block_devices(XmlWriter& xml, const Instance& instance, const LaunchSettings& settings) {
  std::size_t position = 0;
  xml.list("blockDeviceMapping", settings.volumes, [&](const Volume& volume) {
    xml.text("deviceName", volume.device)
        .open("ebs")
        .text("volumeId", attachment_id(kVolumeId.prefix, instance, position++))
        .text("status", "attached")
        .boolean("deleteOnTermination", volume.delete_on_termination)
        .close();
  });
}

void open_batch(XmlWriter& xml, const Instance& first) {
  xml.text("reservationId", first.machine().batch_id).text("ownerId", first.account);
  write_groups(xml, {}, {});
  xml.open("instancesSet");
}

std::string architecture_of(const Fleet& fleet, const Instance& instance) {
  const InstanceType* type = find_instance_type(fleet, instance.instance_type);
  return type == nullptr ? "" : type->architecture;
}

void write_instance(XmlWriter& xml, const Instance& instance, const LaunchSettings& settings,
                    std::string_view architecture) {
  const auto& machine = instance.machine();
  const auto item = xml.scope("item");
  xml.text("instanceId", instance.id)
      .text("imageId", machine.details.image_id)
      .text("instanceType", instance.instance_type)
      .text("privateDnsName", private_dns_name(instance))
      .text("dnsName", "")
      .text("reason", instance.reason)
      .text("platformDetails", machine.platform)
      .text("clientToken", machine.client_token)
      .integer("amiLaunchIndex", machine.launch_index)
      .time("launchTime", instance.launched_at)
      .text("rootDeviceName", kRootDevice);
  write_state(xml, "instanceState", instance.state);
  if (!instance.reason_code.empty()) {
    xml.open("stateReason")
        .text("code", instance.reason_code)
        .text("message", fmt::format("{}: {}", instance.reason_code, instance.reason))
        .close();
  }
  xml.open("placement")
      .text("availabilityZone", instance.zone)
      .text("availabilityZoneId", zone_id(instance.region, instance.zone))
      .text("tenancy", machine.tenancy)
      .close();
  xml.open("monitoring").text("state", "disabled").close();
  write_if_any(xml, "architecture", architecture);
  if (machine.market != ledger::Market::on_demand)
    xml.text("instanceLifecycle", ledger::name_of(machine.market));
  write_if_any(xml, "keyName", machine.details.key_name);
  write_if_any(xml, "capacityReservationId", instance.reservation_id);
  write_if_any(xml, "capacityBlockId", block_id_of(instance));
  write_reservation_choice(xml, machine);
  write_settings(xml, instance, settings);
  write_tags(xml, instance.tags);
}

}  // namespace berth::server::ec2
