#include "model/promises.h"

#include <algorithm>
#include <chrono>

#include "model/finding.h"

namespace berth::model {
namespace {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

Time months_after(Time start, int count) {
  using namespace std::chrono;
  const sys_days day = floor<days>(start);
  const year_month_day date = year_month_day(day) + months(count);
  return (date.ok() ? sys_days(date) : sys_days(date.year() / date.month() / last)) + (start - day);
}

struct Room {
  int in_all = 0;
  int in_one_island = 0;
};

Room room_for(const Floors& floors, const std::string& zone, Form form, Span span, const Policy& policy) {
  if (span.end != kForever) span.end += std::max(Duration(), policy.turnaround - policy.terminate_before);
  Room room;
  for (const auto& [name, floor] : floors) {
    if (floor.island->zone != zone || !floor.island->sells.contains(form)) continue;
    room.in_all += std::max(0, floor.unsold(span));
    room.in_one_island = std::max(room.in_one_island, floor.unsold(span));
  }
  return room;
}

bool has_free_slots(const Reservation* target, int count, Time now) {
  if (target == nullptr || target->state != ReservationState::active) return false;
  if (target->form == Form::blocks && now >= target->timetable.terminate_at) return false;
  int free = target->count;
  for (const Share& share : target->shares) free -= share.used + share.short_by;
  for (const Association& association : target->associations)
    free -= association.count - association.delivered;
  return free >= count;
}

bool has_slot_for(const Books& books, const ClaimSlot& claim) {
  if (claim.nodes || !claim.running_on.empty()) return false;
  return std::ranges::any_of(books.all<Reservation>(), [&](const auto& entry) {
    const Reservation& it = entry.second;
    return it.form == Form::pods && it.state == ReservationState::active && !it.warned &&
           it.pods.cluster == claim.cluster && it.pods.namespaces.contains(claim.pod.name_space) &&
           it.pods.shape == claim.shape && it.pods.used + it.pods.short_by < it.count;
  });
}

}  // namespace

void Promises::note_success(const Command& command, const Answer& answer, Time now) {
  const auto sold = [&](Promise promise) { by_id_[answer.ids.at(0)] = promise; };
  const auto from = [&](std::optional<Time> start) { return std::max(now, start.value_or(now)); };
  const Overloaded note{
      [&](const CreateReservation& it) { sold({it.count, {from(it.start), it.end}}); },
      [&](const ReservePods& it) { sold({it.count, {from(it.start), it.end}}); },
      [&](const PurchaseBlock& it) { sold({it.offering.count, it.offering.span}); },
      [&](const Subscribe& it) { sold({it.count, {from(it.start), {}}, it.months}); },
      [&](const RenewSubscription& it) { by_id_.at(it.id).months += it.months; },
      [&](const ExtendBlock& it) { by_id_.at(it.offering.reservation_id).span.end = it.offering.span.end; },
      [&](const ModifyReservation& it) {
        Promise& promise = by_id_.at(it.id);
        promise = {it.count.value_or(promise.count), {promise.span.start, it.end.value_or(promise.span.end)}};
      },
      [&](const CancelReservation& it) { by_id_.erase(it.id); },
      [&](const Revoke& it) { by_id_.erase(it.id); },
      [&](const RunInstances& it) {
        require(std::ssize(answer.ids) >= it.min_count && std::ssize(answer.ids) <= it.max_count,
                "a launch of {} to {} gave {}", it.min_count, it.max_count, answer.ids.size());
      },
      [](const auto&) {}};
  std::visit(note, command);
}

void Promises::require_kept(const Books& books, Time now) {
  for (auto& [id, promise] : by_id_) {
    if (promise.months > 0) promise.span.end = months_after(promise.span.start, promise.months);
  }
  std::erase_if(by_id_, [&](const auto& entry) { return entry.second.span.end <= now; });
  for (const auto& [id, promise] : by_id_) {
    const auto* reservation = books.find<Reservation>(id);
    require(reservation != nullptr && !reservation->finished(), "{} was acknowledged, and is gone", id);
    require(reservation->count == promise.count && reservation->span == promise.span,
            "{} is not what was sold", id);
    require((reservation->state == ReservationState::active) == (now >= promise.span.start),
            "{} did not start on time", id);
    int held = 0;
    for (const Share& share : reservation->shares) held += share.count;
    for (const auto& [slot_id, slot] : books.all<Slot>()) held += slot.reservation_id == id ? 1 : 0;
    require(held == promise.count, "{} holds {} of its {}", id, held, promise.count);
  }
  for (const auto& [id, reservation] : books.all<Reservation>()) {
    require(reservation.finished() || by_id_.contains(id), "{} is live, yet is not sold", id);
  }
}

bool plainly_fits(const Command& command, const Books& books, const Floors& floors, const Policy& policy,
                  Time now) {
  // So close to a dated start, room is not enough: whoever works there now must also have notice.
  const auto is_rushed = [&](Time start) {
    const auto ends_by_then = [&](const auto& entry) {
      return entry.second.live() && !entry.second.noticed() && entry.second.timetable.held_until <= start;
    };
    return start > now && start < now + kInterruptionNotice + policy.turnaround &&
           std::ranges::any_of(books.all<Instance>(), ends_by_then);
  };
  const Overloaded fits{
      [&](const CreateReservation& it) {
        const Span span{std::max(now, it.start.value_or(now)), it.end};
        return !is_rushed(span.start) &&
               room_for(floors, it.zone, Form::reservations, span, policy).in_all >= it.count;
      },
      [&](const Subscribe& it) {
        const Time start = std::max(now, it.start.value_or(now));
        const Span span{start, months_after(start, it.months)};
        return it.island.empty() && !is_rushed(start) &&
               room_for(floors, it.zone, Form::subscriptions, span, policy).in_one_island >= it.count;
      },
      [&](const RunInstances& it) {
        if (!it.target.empty()) return has_free_slots(books.find<Reservation>(it.target), it.min_count, now);
        return it.market == Market::on_demand && it.preference != Preference::reservations_only &&
               room_for(floors, it.zone, Form::on_demand, {now, kForever}, policy).in_all >= it.min_count;
      },
      [&](const ClaimSlot& it) { return has_slot_for(books, it); }, [](const auto&) { return false; }};
  return std::visit(fits, command);
}

}  // namespace berth::model
