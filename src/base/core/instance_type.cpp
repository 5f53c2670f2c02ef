#include "base/core/instance_type.h"

#include <algorithm>
#include <array>
#include <vector>

// The figures are those of EC2's DescribeInstanceTypes, as recorded by moto 5.1.22 (Apache-2.0), except:
//  - p6e-gb200 and g7 are not recorded there and follow AWS's published sizes. EFA on g7 is assumed to
//    begin at 8xlarge, as it does in every G family since g4dn that has it.
//  - Trainium2 is recorded with 512 GiB a device; a device has 96 GiB.

namespace berth {
namespace {

struct Device {
  AcceleratorKind kind;
  std::string_view manufacturer;
  std::string_view model;
  std::int64_t memory_mib;
};

constexpr Device kA100{AcceleratorKind::gpu, "NVIDIA", "A100", 40960};
constexpr Device kA100Large{AcceleratorKind::gpu, "NVIDIA", "A100", 81920};
constexpr Device kA10G{AcceleratorKind::gpu, "NVIDIA", "A10G", 22888};
constexpr Device kAi100{AcceleratorKind::other_inference, "Qualcomm", "Qualcomm AI100", 16000};
constexpr Device kB200{AcceleratorKind::gpu, "NVIDIA", "B200", 183359};
constexpr Device kB300{AcceleratorKind::gpu, "NVIDIA", "B300", 275040};
constexpr Device kEighthL4{AcceleratorKind::gpu, "NVIDIA", "L4", 2861};
constexpr Device kGaudi{AcceleratorKind::gpu, "Habana", "Gaudi HL-205", 32768};
constexpr Device kGb200{AcceleratorKind::gpu, "NVIDIA", "B200", 189440};
constexpr Device kH100{AcceleratorKind::gpu, "NVIDIA", "H100", 81920};
constexpr Device kH200{AcceleratorKind::gpu, "NVIDIA", "H200", 144384};
constexpr Device kHalfL4{AcceleratorKind::gpu, "NVIDIA", "L4", 11444};
constexpr Device kInferentia{AcceleratorKind::inferentia, "AWS", "Inferentia", 8192};
constexpr Device kInferentia2{AcceleratorKind::inferentia, "AWS", "Inferentia2", 32768};
constexpr Device kL4{AcceleratorKind::gpu, "NVIDIA", "L4", 22888};
constexpr Device kL40S{AcceleratorKind::gpu, "NVIDIA", "L40S", 45776};
constexpr Device kQuarterL4{AcceleratorKind::gpu, "NVIDIA", "L4", 5722};
constexpr Device kRtx4500{AcceleratorKind::gpu, "NVIDIA", "RTX PRO 4500", 32768};
constexpr Device kRtx6000{AcceleratorKind::gpu, "NVIDIA", "RTX PRO Server 6000", 98304};
constexpr Device kT4{AcceleratorKind::gpu, "NVIDIA", "T4", 16384};
constexpr Device kT4g{AcceleratorKind::gpu, "NVIDIA", "T4g", 16384};
constexpr Device kTrainium{AcceleratorKind::trainium, "AWS", "Trainium", 32768};
constexpr Device kTrainium2{AcceleratorKind::trainium, "AWS", "Trainium2", 98304};
constexpr Device kV100{AcceleratorKind::gpu, "NVIDIA", "V100", 16384};
constexpr Device kV100Large{AcceleratorKind::gpu, "NVIDIA", "V100", 32768};
constexpr Device kV520{AcceleratorKind::gpu, "AMD", "Radeon Pro V520", 8192};

constexpr bool kEfa = true;
constexpr bool kNoEfa = false;

struct Row {
  std::string_view name;
  Device device;
  int devices;
  int vcpus;
  std::int64_t memory_gib;
  bool efa;
  std::string_view architecture = "x86_64";
};

constexpr std::array kRows{
    Row{"dl1.24xlarge", kGaudi, 8, 96, 768, kEfa},
    Row{"dl2q.24xlarge", kAi100, 8, 96, 768, kEfa},
    Row{"g4ad.xlarge", kV520, 1, 4, 16, kNoEfa},
    Row{"g4ad.2xlarge", kV520, 1, 8, 32, kNoEfa},
    Row{"g4ad.4xlarge", kV520, 1, 16, 64, kNoEfa},
    Row{"g4ad.8xlarge", kV520, 2, 32, 128, kNoEfa},
    Row{"g4ad.16xlarge", kV520, 4, 64, 256, kNoEfa},
    Row{"g4dn.xlarge", kT4, 1, 4, 16, kNoEfa},
    Row{"g4dn.2xlarge", kT4, 1, 8, 32, kNoEfa},
    Row{"g4dn.4xlarge", kT4, 1, 16, 64, kNoEfa},
    Row{"g4dn.8xlarge", kT4, 1, 32, 128, kEfa},
    Row{"g4dn.12xlarge", kT4, 4, 48, 192, kEfa},
    Row{"g4dn.16xlarge", kT4, 1, 64, 256, kEfa},
    Row{"g4dn.metal", kT4, 8, 96, 384, kEfa},
    Row{"g5.xlarge", kA10G, 1, 4, 16, kNoEfa},
    Row{"g5.2xlarge", kA10G, 1, 8, 32, kNoEfa},
    Row{"g5.4xlarge", kA10G, 1, 16, 64, kNoEfa},
    Row{"g5.8xlarge", kA10G, 1, 32, 128, kEfa},
    Row{"g5.12xlarge", kA10G, 4, 48, 192, kEfa},
    Row{"g5.16xlarge", kA10G, 1, 64, 256, kEfa},
    Row{"g5.24xlarge", kA10G, 4, 96, 384, kEfa},
    Row{"g5.48xlarge", kA10G, 8, 192, 768, kEfa},
    Row{"g5g.xlarge", kT4g, 1, 4, 8, kNoEfa, "arm64"},
    Row{"g5g.2xlarge", kT4g, 1, 8, 16, kNoEfa, "arm64"},
    Row{"g5g.4xlarge", kT4g, 1, 16, 32, kNoEfa, "arm64"},
    Row{"g5g.8xlarge", kT4g, 1, 32, 64, kNoEfa, "arm64"},
    Row{"g5g.16xlarge", kT4g, 2, 64, 128, kNoEfa, "arm64"},
    Row{"g5g.metal", kT4g, 2, 64, 128, kNoEfa, "arm64"},
    Row{"g6.xlarge", kL4, 1, 4, 16, kNoEfa},
    Row{"g6.2xlarge", kL4, 1, 8, 32, kNoEfa},
    Row{"g6.4xlarge", kL4, 1, 16, 64, kNoEfa},
    Row{"g6.8xlarge", kL4, 1, 32, 128, kEfa},
    Row{"g6.12xlarge", kL4, 4, 48, 192, kEfa},
    Row{"g6.16xlarge", kL4, 1, 64, 256, kEfa},
    Row{"g6.24xlarge", kL4, 4, 96, 384, kEfa},
    Row{"g6.48xlarge", kL4, 8, 192, 768, kEfa},
    Row{"g6e.xlarge", kL40S, 1, 4, 32, kNoEfa},
    Row{"g6e.2xlarge", kL40S, 1, 8, 64, kNoEfa},
    Row{"g6e.4xlarge", kL40S, 1, 16, 128, kNoEfa},
    Row{"g6e.8xlarge", kL40S, 1, 32, 256, kEfa},
    Row{"g6e.12xlarge", kL40S, 4, 48, 384, kEfa},
    Row{"g6e.16xlarge", kL40S, 1, 64, 512, kEfa},
    Row{"g6e.24xlarge", kL40S, 4, 96, 768, kEfa},
    Row{"g6e.48xlarge", kL40S, 8, 192, 1536, kEfa},
    Row{"g6f.large", kEighthL4, 0, 2, 8, kNoEfa},
    Row{"g6f.xlarge", kEighthL4, 0, 4, 16, kNoEfa},
    Row{"g6f.2xlarge", kQuarterL4, 0, 8, 32, kNoEfa},
    Row{"g6f.4xlarge", kHalfL4, 0, 16, 64, kNoEfa},
    Row{"g7.2xlarge", kRtx4500, 1, 8, 32, kNoEfa},
    Row{"g7.4xlarge", kRtx4500, 1, 16, 64, kNoEfa},
    Row{"g7.8xlarge", kRtx4500, 1, 32, 128, kEfa},
    Row{"g7.12xlarge", kRtx4500, 2, 48, 192, kEfa},
    Row{"g7.24xlarge", kRtx4500, 4, 96, 384, kEfa},
    Row{"g7.48xlarge", kRtx4500, 8, 192, 768, kEfa},
    Row{"g7e.2xlarge", kRtx6000, 1, 8, 64, kNoEfa},
    Row{"g7e.4xlarge", kRtx6000, 1, 16, 128, kNoEfa},
    Row{"g7e.8xlarge", kRtx6000, 1, 32, 256, kEfa},
    Row{"g7e.12xlarge", kRtx6000, 2, 48, 512, kEfa},
    Row{"g7e.24xlarge", kRtx6000, 4, 96, 1024, kEfa},
    Row{"g7e.48xlarge", kRtx6000, 8, 192, 2048, kEfa},
    Row{"gr6.4xlarge", kL4, 1, 16, 128, kNoEfa},
    Row{"gr6.8xlarge", kL4, 1, 32, 256, kEfa},
    Row{"gr6f.4xlarge", kHalfL4, 0, 16, 128, kNoEfa},
    Row{"inf1.xlarge", kInferentia, 1, 4, 8, kNoEfa},
    Row{"inf1.2xlarge", kInferentia, 1, 8, 16, kNoEfa},
    Row{"inf1.6xlarge", kInferentia, 4, 24, 48, kNoEfa},
    Row{"inf1.24xlarge", kInferentia, 16, 96, 192, kEfa},
    Row{"inf2.xlarge", kInferentia2, 1, 4, 16, kNoEfa},
    Row{"inf2.8xlarge", kInferentia2, 1, 32, 128, kNoEfa},
    Row{"inf2.24xlarge", kInferentia2, 6, 96, 384, kNoEfa},
    Row{"inf2.48xlarge", kInferentia2, 12, 192, 768, kNoEfa},
    Row{"p3.2xlarge", kV100, 1, 8, 61, kNoEfa},
    Row{"p3.8xlarge", kV100, 4, 32, 244, kNoEfa},
    Row{"p3.16xlarge", kV100, 8, 64, 488, kNoEfa},
    Row{"p3dn.24xlarge", kV100Large, 8, 96, 768, kEfa},
    Row{"p4d.24xlarge", kA100, 8, 96, 1152, kEfa},
    Row{"p4de.24xlarge", kA100Large, 8, 96, 1152, kEfa},
    Row{"p5.4xlarge", kH100, 1, 16, 256, kEfa},
    Row{"p5.48xlarge", kH100, 8, 192, 2048, kEfa},
    Row{"p5e.48xlarge", kH200, 8, 192, 2048, kEfa},
    Row{"p5en.48xlarge", kH200, 8, 192, 2048, kEfa},
    Row{"p6-b200.48xlarge", kB200, 8, 192, 2048, kEfa},
    Row{"p6-b300.48xlarge", kB300, 8, 192, 4096, kEfa},
    Row{"p6e-gb200.36xlarge", kGb200, 4, 144, 960, kEfa, "arm64"},
    Row{"trn1.2xlarge", kTrainium, 1, 8, 32, kNoEfa},
    Row{"trn1.32xlarge", kTrainium, 16, 128, 512, kEfa},
    Row{"trn1n.32xlarge", kTrainium, 16, 128, 512, kEfa},
    Row{"trn2.3xlarge", kTrainium2, 1, 12, 128, kEfa},
    Row{"trn2.48xlarge", kTrainium2, 16, 192, 2048, kEfa},
};

InstanceType to_instance_type(const Row& row) {
  return {.name = std::string(row.name),
          .accelerator = {.kind = row.device.kind,
                          .manufacturer = std::string(row.device.manufacturer),
                          .model = std::string(row.device.model),
                          .count = row.devices,
                          .memory_mib = row.device.memory_mib},
          .vcpus = row.vcpus,
          .memory_mib = row.memory_gib * 1024,
          .architecture = std::string(row.architecture),
          .efa = row.efa};
}

}  // namespace

std::span<const InstanceType> builtin_instance_types() {
  static const std::vector<InstanceType> types = [] {
    std::vector<InstanceType> sorted(kRows.size());
    std::ranges::transform(kRows, sorted.begin(), to_instance_type);
    std::ranges::sort(sorted, {}, &InstanceType::name);
    return sorted;
  }();
  return types;
}

const InstanceType* find_builtin_instance_type(std::string_view name) {
  const auto types = builtin_instance_types();
  const auto found = std::ranges::lower_bound(types, name, std::less<>{}, &InstanceType::name);
  return found != types.end() && found->name == name ? &*found : nullptr;
}

}  // namespace berth
