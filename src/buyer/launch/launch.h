#pragma once

#include "providers/clock.h"
#include "providers/provider.h"

namespace berth::buyer {

// A reservation as it was last seen.
struct LaunchTarget {
  client::Reservation reservation;
  client::Viewpoint viewpoint;

  client::Usability usability() const { return client::usability_of(reservation, viewpoint); }
  bool is_over() const { return client::is_over(usability().phase); }
  bool takes_launches() const { return usability().launch_obstacle.empty(); }

  // "cr-... is scheduled, and starts at ..."
  std::string describe_obstacle() const;

  // Fills in what the reservation dictates: the type, zone, market and so on.
  Result<> aim(client::Launch& launch) const;
};

struct WaitOptions {
  bool wait = false;
  std::chrono::milliseconds poll{};
  std::chrono::milliseconds deadline = std::chrono::milliseconds::max();  // by Clock::elapsed()
  std::function<void(const std::string& reason)> on_wait;
  std::function<void(const std::string& reason)> on_failed_poll;  // once for a run of the same
};

// With `wait`, holds until the reservation is active and has room; a poll that fails does not end that. If
// the time or the reservation runs out first, the failure is no_capacity(). A dry run never waits. Give the
// launch a client token, so that all tries together launch once.
client::Outcome<std::vector<client::Instance>> launch_when_ready(providers::Provider& provider,
                                                                 providers::Clock& clock, LaunchTarget target,
                                                                 const client::Launch& launch,
                                                                 const WaitOptions& options);

}  // namespace berth::buyer
