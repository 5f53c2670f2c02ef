#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ledger/engine/state.h"

namespace berth::service {

// Which bookings are about to start, for which the ledger has no event.
//
// The ledger's stored time is the only mark that this needs: whatever fell due up to then was taken in the
// batch that stored it.
class Reminders {
 public:
  static constexpr Duration kLead = kHour;

  Reminders() = default;
  explicit Reminders(const ledger::State& state);

  // To be told of every change to a reservation. One that is made within the lead needs no reminder, but one
  // that is moved into it gets one at once.
  void track(const ledger::Reservation& reservation, Time now);

  std::vector<std::string> take_due(Time now);
  Time next_due() const { return to_remind_.empty() ? kForever : to_remind_.begin()->first - kLead; }

 private:
  std::unordered_map<std::string, Time> starts_;      // of all that are scheduled
  std::set<std::pair<Time, std::string>> to_remind_;  // by start
};

}  // namespace berth::service
