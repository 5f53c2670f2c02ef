#include <algorithm>

#include "berth/client.h"
#include "client/ec2_call.h"
#include "client/ec2_records.h"

namespace berth::client {
namespace {

using aws::XmlNode;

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

}  // namespace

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

}  // namespace berth::client
