#include "ledger/products/cancellation.h"

#include <algorithm>

#include "base/core/dollar_text.h"
#include "ledger/billing/repricing.h"
#include "ledger/budgets/draws.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/products/block/quotes.h"

namespace berth::ledger {
namespace {

Decision<> check_cancellable(const Reservation& reservation) {
  if (!reservation.prepaid() || reservation.changeable()) return {};
  return refuse(Code::unsupported_operation, "{} is a {}, which cannot be cancelled.", reservation.id,
                reservation.form() == Form::blocks ? "capacity block" : "node subscription");
}

// Any date names its series, even one that is over.
Decision<std::vector<const Reservation*>> rest_of_series(const State& state,
                                                         const CancelReservation& command) {
  const Reservation& named = *BERTH_TRY(own_reservation(state, command.caller, command.id));
  if (named.series_id().empty()) return refuse(Code::invalid_value, "{} is not part of a series.", named.id);
  std::vector<const Reservation*> dates;
  for (const auto& [serial, date] : state.holdings(named.account).reservations) {
    if (!date->finished() && date->series_id() == named.series_id()) dates.push_back(date);
  }
  if (dates.empty()) return refuse(Code::incorrect_state, "No date is left in the series of {}.", named.id);
  std::ranges::stable_sort(dates, {}, [](const Reservation* it) { return it->span.start; });
  return dates;
}

}  // namespace

GivenBack end_early(Transaction& tx, const Reservation& reservation, Ending ending) {
  GivenBack given_back;
  if (reservation.form() == Form::blocks) {
    const int refund = refund_permille(reservation, tx.now());
    given_back = refund_unused_time(tx, reservation, refund);
    count_forfeit(tx, reservation, nullptr, refund);
  }
  finish_reservation(tx, reservation, ReservationState::cancelled, ending);
  return given_back;
}

Decision<> decide(Transaction& tx, const CancelReservation& command) {
  BERTH_TRY(quote_for(tx, command));
  return {};
}

Decision<std::vector<CancelledDate>> quote_for(Transaction& tx, const CancelReservation& command) {
  std::vector<const Reservation*> dates;
  if (command.series) {
    dates = BERTH_TRY(rest_of_series(tx.state(), command));
  } else {
    dates = {BERTH_TRY(own_live_reservation(tx.state(), command.caller, command.id))};
  }
  std::vector<CancelledDate> cancelled;
  MoneySum refund;
  for (const Reservation* date : dates) {
    BERTH_TRY(check_may_change(command.caller, date->id, date->user));
    BERTH_TRY(check_cancellable(*date));
    cancelled.push_back({date->id, date->span, date->used(), end_early(tx, *date)});
    refund += cancelled.back().given_back.refund;
  }
  if (command.min_refund && refund < *command.min_refund) {
    return refuse(Code::offering_expired, "The refund is now {}, which is under the {} that you agreed to.",
                  dollar_text(refund), dollar_text(*command.min_refund));
  }
  return cancelled;
}

}  // namespace berth::ledger
