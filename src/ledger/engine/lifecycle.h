#pragma once

// What the passing of time does to a record. Each update looks only at the record and the clock, so it can
// be repeated, or run at any moment.

#include "ledger/engine/transaction.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

// Of the reservations that are over, only a no-show keeps its time to show.
enum class Ending : std::uint8_t { ordinary, no_show };

// A record with its id, owner and dates, not yet put. It is active if it starts now.
Reservation draft_reservation(Transaction& tx, const Caller& buyer, Terms terms, Span span, int count);

void place_in(Reservation& draft, const Pool& pool);

// For a reservation whose end moves. An earlier end needs no more room, whatever the policy has become.
Timetable timetable_for_new_end(const Policy& policy, const Reservation& reservation, Time end);

// Each may retire the record.
void update(Transaction& tx, const Reservation& reservation);
void update(Transaction& tx, const Instance& instance);
void update(Transaction& tx, const Maintenance& maintenance);
void update(Transaction& tx, const Budget& budget);
void update(Transaction& tx, const WaitingRequest& request);

// The most stopped instances that an account may have, and the most of its terminated instances and cancelled
// reservations that stay in memory. They take no node, so no calendar or quota limits them.
int most_dormant(const State& state);

// Sends the account's oldest terminated instances and cancelled reservations to history ahead of their hour.
void retire_surplus(Transaction& tx, const AccountId& account);

// Ends the reservation, and displaces whatever runs in it.
void finish_reservation(Transaction& tx, const Reservation& reservation, ReservationState outcome,
                        Ending ending = Ending::ordinary);

}  // namespace berth::ledger
