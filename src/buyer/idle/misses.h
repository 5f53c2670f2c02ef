#pragma once

#include <set>
#include <string>
#include <vector>

#include "buyer/idle/idle.h"

// Which instances should have been in which idle slots.
namespace berth::buyer {

// What one account runs in one region.
struct Workload {
  std::vector<client::Instance> instances;  // those on demand
  Origin origin;

  // The rest is for comparing it with the reservations of other accounts.
  bool on_berth = false;
  std::vector<client::Zone> zones;  // as the account names them
  std::set<std::string> visible;    // the ids of the reservations that it owns or that are shared with it
};

// Whether instances that run elsewhere would do well to move in.
bool can_be_missed(const Waste& waste);

// Adds misses to the wastes, which are in the workloads' region. An instance accounts for one surplus slot at
// most, in the reservation that it comes nearest to matching, whichever account has that.
void explain_idleness(const std::vector<Waste*>& wastes, const std::vector<Workload>& workloads);

}  // namespace berth::buyer
