#include "base/core/fleet.h"

#include <algorithm>

namespace berth {

std::string size_name(std::string_view node_type, int gpus) {
  return fmt::format("{}-{}g", node_type, gpus);
}

void add_sizes(Fleet& fleet) {
  for (const Island& island : fleet.islands) {
    for (const int gpus : island.sizes) {
      InstanceType size = fleet.instance_types.at(island.instance_type);
      const int whole = size.accelerator.count;
      size.name = size_name(island.instance_type, gpus);
      size.accelerator.count = gpus;
      // Rounded down, so that a node's parts never come to more than it has.
      size.vcpus = std::max(size.vcpus * gpus / whole, std::min(size.vcpus, 1));
      size.memory_mib = size.memory_mib * gpus / whole;
      size.efa = false;
      fleet.prices[size.name] = fleet.prices.at(island.instance_type).scaled(gpus, whole);
      fleet.instance_types[size.name] = size;
    }
  }
}

}  // namespace berth
