// Why a place on the wait list, a loan or a report of use must or may be refused.

#include "model/grounds.h"

namespace berth::model {

void weigh(Grounds& grounds, const LeaveWaitList& it) {
  const auto* request = grounds.scene.stored.find<WaitingRequest>(it.id);
  if (request != nullptr && request->account == it.caller.account) {
    grounds.must(Code::unauthorized, is_kept_from(it.caller, request->user));
    return;
  }
  const auto* block = grounds.scene.stored.find<Reservation>(it.id);
  const bool booked = block != nullptr && block->account == it.caller.account;
  grounds.must(booked ? Code::incorrect_state : Code::not_found, true);
}

void weigh(Grounds& grounds, const Lend& it) {
  const Reservation* reservation = grounds.own_live_reservation(it.caller, it.id);
  if (reservation == nullptr) return;
  grounds.must(Code::unsupported_operation, reservation->form() == Form::pods);
  grounds.must(Code::invalid_value, it.count && (*it.count < 0 || *it.count > reservation->count));
}

void weigh(Grounds& grounds, const SetIdleExempt& it) {
  grounds.known<Account>(it.id);
}

void weigh(Grounds& grounds, const ReportUse& it) {
  const Time now = grounds.scene.now;
  grounds.must(Code::invalid_value, it.span.empty() || it.span.end > now ||
                                        it.span.end < now - 10 * kMinute || it.readings == nullptr ||
                                        it.readings->empty());
}

void weigh(Grounds& /*grounds*/, const NoteOutage& /*it*/) {}

}  // namespace berth::model
