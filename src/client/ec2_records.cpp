#include "client/ec2_records.h"

#include <algorithm>
#include <initializer_list>

#include "base/core/money.h"
#include "base/core/text.h"

namespace berth::client {
namespace {

using aws::XmlNode;

constexpr std::int64_t kLargestCount = 1'000'000'000;

int count_in(XmlNode node, std::string_view name) {
  return static_cast<int>(std::clamp<std::int64_t>(node.integer(name).value_or(0), 0, kLargestCount));
}

std::string tag_value(const Tags& tags, const std::string& key) {
  const auto found = tags.find(key);
  return found == tags.end() ? "" : found->second;
}

Tags read_tags(XmlNode item) {
  Tags tags;
  for (const XmlNode tag : item.items("tagSet")) tags[tag.text("key")] = tag.text("value");
  return tags;
}

std::optional<Accelerators> read_devices(const std::vector<XmlNode>& devices, std::string_view maker) {
  if (devices.empty()) return std::nullopt;
  const XmlNode first = devices.front();
  Accelerators found{
      .manufacturer = first.child("manufacturer") ? first.text("manufacturer") : std::string(maker),
      .model = first.text("name"),
      .logical_count = count_in(first, "logicalGpuCount"),
      .partition_size = first.number("gpuPartitionSize").value_or(0),
      .memory_mib = count_in(first.child("memoryInfo"), "sizeInMiB")};
  for (const XmlNode device : devices) found.count += count_in(device, "count");
  return found;
}

// Inferentia is listed twice, so the first section that names a device wins.
std::optional<Accelerators> read_accelerators(XmlNode item) {
  if (auto gpus = read_devices(item.child("gpuInfo").items("gpus"), "")) {
    gpus->is_gpu = true;
    return gpus;
  }
  if (auto neuron = read_devices(item.child("neuronInfo").items("neuronDevices"), "AWS")) return neuron;
  return read_devices(item.child("inferenceAcceleratorInfo").items("accelerators"), "");
}

// Gives an enumeration's value, and notes one that is not among those known.
std::string read_choice(XmlNode node, std::string_view name, std::initializer_list<std::string_view> known,
                        Reservation& reservation) {
  std::string value = node.text(name);
  if (!value.empty() && std::ranges::count(known, value) == 0)
    reservation.unrecognised.push_back(fmt::format("{} {}", name, quote(value)));
  return value;
}

void read_lending(XmlNode item, Reservation& reservation) {
  const XmlNode source = item.child("interruptionInfo");
  reservation.interruptible =
      item.boolean("interruptible").value_or(false) || !source.text("sourceCapacityReservationId").empty();
  const XmlNode loan = item.child("interruptibleCapacityAllocation");
  const std::string status = read_choice(
      loan, "status", {"pending", "active", "updating", "canceling", "canceled", "failed"}, reservation);
  if (status == "canceled" || status == "failed") return;
  reservation.lent = std::max(count_in(loan, "instanceCount"), count_in(loan, "targetInstanceCount"));
  if (status == "pending" || status == "updating" || status == "canceling") reservation.changing = true;
}

// Before the start both of EC2's counts are 0, and the size is wherever this kind of reservation keeps it.
void read_counts(XmlNode item, Reservation& reservation) {
  int future = 0;
  if (!item.child("capacityAllocationSet")) reservation.used = reservation.total - reservation.available;
  for (const XmlNode allocation : item.items("capacityAllocationSet")) {
    const std::string type =
        read_choice(allocation, "allocationType", {"used", "future", "cancelling"}, reservation);
    const int count = count_in(allocation, "count");
    if (type == "used") reservation.used = count;
    if (type == "future") future = count;
    if (type == "cancelling" && count > 0 && reservation.state == "active") reservation.changing = true;
  }
  reservation.size = reservation.total;
  if (reservation.total > 0 || reservation.lent > 0) return;
  const auto tagged =
      parse_integer(tag_value(reservation.tags, "aws:ec2capacityreservation:incrementalRequestedQuantity"));
  reservation.size = static_cast<int>(
      std::clamp<std::int64_t>(tagged.value_or(std::max(future, reservation.committed)), 0, kLargestCount));
}

void read_terms(XmlNode item, Reservation& reservation) {
  reservation.match_criteria = read_choice(item, "instanceMatchCriteria", {"open", "targeted"}, reservation);
  reservation.is_block =
      read_choice(item, "reservationType", {"default", "capacity-block"}, reservation) == "capacity-block" ||
      tag_value(reservation.tags, "aws:ec2capacityreservation:capacityReservationType") == "capacity-block" ||
      !item.text("capacityBlockId").empty();
  if (read_choice(item, "endDateType", {"unlimited", "limited"}, reservation) == "limited" &&
      !reservation.end)
    reservation.unrecognised.emplace_back("an end but no end date");
  if (read_choice(item, "adjustmentStatus", {"requested", "applied", "rejected"}, reservation) == "requested")
    reservation.changing = true;
  const std::string launch = read_choice(item, "launchStatus", {"launchable", "unlaunchable"}, reservation);
  if (!launch.empty()) reservation.launchable = launch == "launchable";
  const std::string group_arn = item.text("placementGroupArn");
  reservation.placement_group = group_arn.substr(group_arn.find('/') + 1);
}

}  // namespace

Reservation read_reservation(XmlNode item, const std::string& region) {
  Reservation reservation{.id = item.text("capacityReservationId"),
                          .owner_id = item.text("ownerId"),
                          .instance_type = item.text("instanceType"),
                          .region = region,
                          .zone = item.text("availabilityZone"),
                          .zone_id = item.text("availabilityZoneId"),
                          .state = item.text("state"),
                          .platform = item.text("instancePlatform"),
                          .tenancy = item.text("tenancy"),
                          .ebs_optimized = item.boolean("ebsOptimized").value_or(false),
                          .total = count_in(item, "totalInstanceCount"),
                          .available = count_in(item, "availableInstanceCount"),
                          .committed = count_in(item.child("commitmentInfo"), "committedInstanceCount"),
                          .start = item.time("startDate"),
                          .end = item.time("endDate"),
                          .created = item.time("createDate"),
                          .tags = read_tags(item),
                          .commitment_end = item.child("commitmentInfo").time("commitmentEndDate"),
                          .billing_owner_id = item.text("unusedReservationBillingOwnerId"),
                          .outpost_arn = item.text("outpostArn"),
                          .fleet_id = item.text("capacityReservationFleetId")};
  read_terms(item, reservation);
  read_lending(item, reservation);
  read_counts(item, reservation);
  return reservation;
}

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
      .tags = read_tags(item)};
}

Hardware read_hardware(XmlNode item) {
  const XmlNode cpu = item.child("vCpuInfo");
  const XmlNode network = item.child("networkInfo");
  const XmlNode processor = item.child("processorInfo");
  return {.instance_type = item.text("instanceType"),
          .vcpus = count_in(cpu, "defaultVCpus"),
          .cores = count_in(cpu, "defaultCores"),
          .threads_per_core = count_in(cpu, "defaultThreadsPerCore"),
          .memory_mib = count_in(item.child("memoryInfo"), "sizeInMiB"),
          .architectures = processor.texts("supportedArchitectures"),
          .usage_classes = item.texts("supportedUsageClasses"),
          .accelerators = read_accelerators(item),
          .efa = network.boolean("efaSupported").value_or(false),
          .nested_virtualization =
              std::ranges::count(processor.texts("supportedFeatures"), "nested-virtualization") > 0,
          .efa_interfaces = count_in(network.child("efaInfo"), "maximumEfaInterfaces"),
          .network_cards = count_in(network, "maximumNetworkCards")};
}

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

std::optional<CancellationQuote> read_cancellation_quote(XmlNode item) {
  const std::vector<XmlNode> terms = item.items("cancellationTermSet");
  const auto wind_down = std::ranges::find_if(
      terms, [](XmlNode term) { return term.text("cancellationType") == "commitment-wind-down"; });
  if (wind_down == terms.end()) return std::nullopt;
  return CancellationQuote{.id = item.text("capacityReservationCancellationQuoteId"),
                           .reservation_id = item.text("capacityReservationId"),
                           .expires = item.time("expirationTime"),
                           .instances = count_in(*wind_down, "committedInstanceCount"),
                           .charged_hours = count_in(*wind_down, "chargeCommitmentDurationHours"),
                           .charge_end = wind_down->time("chargeEndDate")};
}

std::optional<std::int64_t> read_micros(std::string_view text) {
  const auto dot = text.find('.');
  const std::size_t kept = dot == std::string_view::npos ? text.size() : std::min(text.size(), dot + 7);
  const std::string_view rest = text.substr(kept);
  const Result<Money> amount = parse_money(text.substr(0, kept));
  if (!amount || rest.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  return amount->micros + (rest.find_first_not_of('0') == std::string_view::npos ? 0 : 1);
}

}  // namespace berth::client
