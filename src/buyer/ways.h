#pragma once

#include <vector>

#include "buyer/planner.h"

// The planner's parts. Each adds the plans of one kind, for one type in one region.
namespace berth::buyer {

struct Ground {
  const Market& market;
  const Need& need;
  const client::Region& region;
  client::Hardware hardware;
  Time now;
  std::vector<Reservation> owned;  // of this type and platform, in this region
  const Claims& claims;
  std::optional<Money> hourly;
};

void add_owned(const Ground& ground, std::vector<Plan>& plans);
Outcome<> add_extensions(const Ground& ground, std::vector<Plan>& plans);
Outcome<> add_reservations(const Ground& ground, std::vector<Plan>& plans);
Outcome<> add_blocks(const Ground& ground, std::vector<Plan>& plans);

}  // namespace berth::buyer
