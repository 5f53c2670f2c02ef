#pragma once

// What a booking or a change to a block should give, worked out from the command and the scene alone.

#include <optional>
#include <vector>

#include "model/room.h"

namespace berth::model {

// The only zone but UTC that the model knows. Its clocks never change, and its hours start at half past.
inline constexpr const char* kHalfHourZone = "Asia/Kolkata";

Time boundary_from(const Policy& policy, Time time);
Time soonest_start(const Scene& scene);
bool is_sold_length(const Policy& policy, Duration length);
bool is_too_long(const Policy& policy, Duration length);  // for a hold of any form

// Nothing if no block starts then.
std::optional<Time> sold_start(const Scene& scene, Time asked);

// For a booking whose first date has that start.
std::vector<Span> dates_from(const Policy& policy, const BookBlocks& booking, Time start);

struct Pick {
  Place place;
  int count = 0;
  int gpus = 0;  // in all
  std::string cluster;
};

int gpus_of(const Scene& scene, const std::string& instance_type);

// Whether any island is large enough, were it empty.
bool is_possible(const Scene& scene, const Pick& pick);

// In each zone that has it, the best way to sell that many GPUs, of the type of node that the model has. An
// empty zone allows any.
std::vector<Pick> picks_for(const Scene& scene, const Caller& caller, const std::string& zone, int gpus,
                            const std::string& cluster);
std::vector<Pick> picks_for(const Scene& scene, const BookBlocks& booking);

// Whether nobody else's hold or work stands in the way. Quotas are not looked at.
bool plainly_fits(const Scene& scene, const Pick& pick, Span span);

// Nothing if the new start is not sold.
std::optional<Span> changed_span(const Scene& scene, const Reservation& block, const ChangeBlock& change);

}  // namespace berth::model
