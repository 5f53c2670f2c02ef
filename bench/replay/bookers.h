#pragma once

// People who book blocks for their jobs, carelessly or not, played against the ledger. How they behave is the
// same whatever the operator has turned on.

#include <cstdint>
#include <vector>

#include "base/core/fleet.h"

namespace berth::replay {

enum class Habit : std::uint8_t {
  exact,         // books what the job needs, and terminates its machines
  never_comes,   // books that, and launches nothing
  overbooks,     // books half as long again, and terminates its machines
  leaves_it_on,  // the same, but leaves them running until the block ends
};

struct Booker {
  Time asks_at{};
  Time ready_at{};  // on the hour
  Duration need{};
  int gpus = 0;
  Habit habit = Habit::exact;
};

// The fleet's policy says whether no-shows are released, slots are lent and idle bookings are taken back.
struct Site {
  Fleet fleet;
  bool has_wait_list = false;
  bool takes_spot = true;  // its jobs, when they have no block
};

// In GPU-hours. What is idle is sampled, and leaves out what was borrowed.
struct Hours {
  double useful = 0;  // the need of the jobs that finished
  double lost = 0;    // all other work
  double never_used = 0;
  double left_empty = 0;  // after its job had finished
  double left_on = 0;     // the same, under an idle machine

  Hours& operator+=(const Hours& other);
};

// The bookers come in the order in which they are ready.
Hours play(const Site& site, const std::vector<Booker>& bookers);

}  // namespace berth::replay
