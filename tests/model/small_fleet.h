#pragma once

#include <string>

#include "base/core/fleet.h"

namespace berth::model {

inline const Time kStart = parse_time("2027-01-04T09:00:00Z").value();
inline constexpr const char* kRegion = "us-east-1";
inline constexpr const char* kZone = "us-east-1a";
inline constexpr const char* kType = "h8.large";

// A cent a second, so that every rate comes to whole millionths a second and the model need not round.
inline constexpr Money kPrice{36'000'000};

// Its nodes are NAME-1, NAME-2 and so on.
inline Island island_of(const std::string& name, int nodes, int spares = 0, const char* zone = kZone) {
  Island island{.name = name, .region = kRegion, .zone = zone, .instance_type = kType, .spares = spares};
  for (int node = 1; node <= nodes; ++node) island.nodes.push_back(name + "-" + std::to_string(node));
  return island;
}

inline Fleet fleet_of(std::vector<Island> islands) {
  const InstanceType type{kType, {AcceleratorKind::gpu, "NVIDIA", "H100", 8, 81'920}, 64, 524'288};
  Fleet fleet{.instance_types = {{kType, type}}, .prices = {{kType, kPrice}}, .islands = std::move(islands)};
  add_sizes(fleet);
  return fleet;
}

}  // namespace berth::model
