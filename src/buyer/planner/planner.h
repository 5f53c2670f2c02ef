#pragma once

#include <string>
#include <vector>

#include "buyer/orders/claims.h"
#include "buyer/planner/plan.h"
#include "client/block_scan.h"

namespace berth::buyer {

struct Plans {
  std::vector<Plan> ranked;
  std::vector<client::RegionStatus> regions;  // one that failed midway may still have plans
  std::vector<std::string> notes;             // what could not be checked, and what is never on sale
  std::string dead_end;                       // why waiting will bring no plan; empty if it may
  std::string other_sizes;                    // as in SoldShapes
  std::vector<client::Coverage> coverage;     // of the searches for blocks
};

// Refuses only if every region answers, and none sells any of the types.
Result<> check_sold(const Account& account, const Need& need);

// Looks for every way to meet a need, in all its regions at once. `owned` is the survey of those regions'
// reservations. Refuses types that no region sells. A thorough need waits for searches, whatever the effort.
Outcome<Plans> make_plans(const Account& account, const Need& need, const client::Survey<Reservation>& owned,
                          const Claims& claims, client::SearchEffort effort = {});

}  // namespace berth::buyer
