#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "berth/client.h"

// What EC2 Capacity Manager has recorded of reservations, also of those that EC2 no longer lists.
namespace berth::client {

// Capacity Manager runs in one region of an account, and records them all.
struct CapacityManager {
  std::string region;
  Span recorded;                     // whole hours
  bool covers_organization = false;  // and so other accounts' reservations too
};

// Fails if it is not enabled or has recorded nothing yet, and says so.
Outcome<CapacityManager> find_capacity_manager(const Client& client);

struct RecordedUse {
  double instance_hours = 0;  // reserved, whether used or not
  double idle_instance_hours = 0;
  // At on-demand rates, which are not what a block costs.
  std::optional<Money> estimated_cost;
  std::optional<Money> estimated_idle_cost;
};

struct RecordedReservation {
  Reservation reservation;  // its id, owner, type, region, kind and dates, and any tags that are monitored
  RecordedUse use;
};

// For whole hours, and at most 90 days. A reservation whose dates changed meanwhile comes once for each.
Outcome<std::vector<RecordedReservation>> reservation_history(const Region& region, Span span);

}  // namespace berth::client
