#pragma once

// The wait list's rule: oldest first among those that fit, each at its earliest start.

#include "model/booking_clerk.h"
#include "model/treasurer.h"
#include "model/wishes.h"

namespace berth::model {

// The first and the last start that would do. Nothing if the booking's start is not sold.
struct Window {
  Time earliest{};
  Time latest{};
};
std::optional<Window> window_for(const Scene& scene, const JoinWaitList& command);

// With the stored records as they were before the step: a request joins as it was asked for, stays so, and
// leaves only for a cause.
void require_requests_kept(const BookingClerk::Step& step, const Command* command);

// Judges who was let in and who was left waiting, once a step has been stored and its charges noted.
class Usher {
 public:
  Usher(const Scene& after, const State& state, const Treasurer& treasurer, Accountant& accountant)
      : scene_(after), state_(state), treasurer_(treasurer), accountant_(accountant) {}

  // If holds were moved meanwhile, there is no telling how the floor lay at each sale.
  void note_fills(const Changes& changes, bool holds_moved, Promises& promises);

  void require_none_left() const;

 private:
  enum class Verdict : std::uint8_t { fits, no_room, refused, over_budget };

  Verdict try_start(const Scene& scene, const WaitingRequest& request, const Pick& pick, Time start) const;
  bool may_pass_budget(const Scene& scene, const WaitingRequest& request, const Pick& pick, Span span) const;
  Time first_fit(const Scene& scene, const WaitingRequest& request, const Pick& pick) const;
  Time first_fit(const Scene& scene, const WaitingRequest& request) const;
  void require_in_turn(const Scene& before, const WaitingRequest& request, const Reservation& block) const;

  const Scene scene_;
  const State& state_;
  const Treasurer& treasurer_;
  Accountant& accountant_;
};

// Whether the changes put anything that is stored somewhere else.
bool moves_holds(const StoredRecords& stored, const Changes& changes);

}  // namespace berth::model
