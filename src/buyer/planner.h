#pragma once

#include <map>
#include <string>
#include <vector>

#include "buyer/plan.h"

namespace berth::buyer {

// The reservations that other orders count on, with the name of each one's order. The name is empty where
// that order was cancelled, which frees the reservation whatever its tag says.
using Claims = std::map<std::string, std::string>;

struct Plans {
  std::vector<Plan> ranked;
  std::vector<client::RegionStatus> regions;  // one that failed midway may still have plans
  std::vector<std::string> notes;             // what could not be checked
};

// Looks for every way to meet a need, in all its regions at once. `owned` is the survey of those regions'
// reservations. Refuses types that no region sells.
Outcome<Plans> make_plans(const Market& market, const Need& need, const client::Survey<Reservation>& owned,
                          const Claims& claims);

}  // namespace berth::buyer
