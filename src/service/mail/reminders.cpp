#include "service/mail/reminders.h"

namespace berth::service {

Reminders::Reminders(const ledger::State& state) {
  for (const auto& [id, reservation] : state.all<ledger::Reservation>()) track(reservation, state.now());
}

void Reminders::track(const ledger::Reservation& reservation, Time now) {
  const std::string& id = reservation.id;
  const Time start = reservation.span.start;
  const bool scheduled = reservation.state == ledger::ReservationState::scheduled;
  const auto known = starts_.find(id);
  if (known == starts_.end()) {
    if (scheduled) starts_.emplace(id, start);
    if (scheduled && start - kLead > now) to_remind_.emplace(start, id);
    return;
  }
  const Time before = std::exchange(known->second, start);
  // One that has begun keeps its reminder: the clock may have passed both instants in one batch.
  if (before != start || reservation.finished()) to_remind_.erase({before, id});
  if (!scheduled) {
    starts_.erase(known);
  } else if (before != start) {
    to_remind_.emplace(start, id);
  }
}

std::vector<std::string> Reminders::take_due(Time now) {
  std::vector<std::string> ids;
  while (next_due() <= now) ids.push_back(std::move(to_remind_.extract(to_remind_.begin()).value().second));
  return ids;
}

}  // namespace berth::service
