#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace berth {

// Decides which sections of DescribeInstanceTypes list a device.
enum class AcceleratorKind : std::uint8_t { none, gpu, trainium, inferentia, other_inference };

struct Accelerator {
  AcceleratorKind kind = AcceleratorKind::none;
  std::string manufacturer;
  std::string model;
  int count = 0;                // 0 for a slice of one GPU, as EC2 reports it
  std::int64_t memory_mib = 0;  // of one device; 0 if unknown

  bool operator==(const Accelerator&) const = default;
};

// The hardware of one node.
struct InstanceType {
  std::string name;
  Accelerator accelerator;
  int vcpus = 0;
  std::int64_t memory_mib = 0;
  std::string architecture = "x86_64";
  bool efa = false;

  bool operator==(const InstanceType&) const = default;
};

// EC2's accelerator types, sorted by name.
std::span<const InstanceType> builtin_instance_types();

// Null if EC2 has no accelerator type of that name.
const InstanceType* find_builtin_instance_type(std::string_view name);

}  // namespace berth
