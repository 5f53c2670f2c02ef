#pragma once

// What the commands that hand nodes to a cluster share.

#include <string>

#include "api/reservations.h"
#include "client/api_client.h"

namespace berth::cli {

// Warns if its controller seems not to be running.
Result<> warn_if_silent(const client::ApiClient& server, const std::string& cluster);

// Says how to hand a booking of whole nodes to each Slurm cluster in which its account has a grant.
void suggest_slurm(const client::ApiClient& server, const api::Reservation& booking);

// Whether it still takes work, which is ended a little before the booking is.
inline bool takes_work(const api::Reservation& booking, Time now) {
  return now < booking.terminate_at.value_or(kForever);
}

}  // namespace berth::cli
