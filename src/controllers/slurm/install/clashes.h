#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/fleet.h"
#include "controllers/slurm/cluster/objects.h"

namespace berth::slurm {

// A time for which a job, or one of the site's reservations, has a node. It includes the turnaround.
struct NodeClaim {
  std::string node;
  Span span;
};

struct Clash {
  Time time{};
  int lacking = 0;  // nodes
  Names nodes;      // those that are claimed then
};

// The first moment at which the claims leave an island fewer nodes than it has sold.
std::optional<Clash> first_clash(const api::Island& island, const std::vector<NodeClaim>& claims);

}  // namespace berth::slurm
