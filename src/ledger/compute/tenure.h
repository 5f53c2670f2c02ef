#pragma once

// How an instance gains, changes and loses its right to a node. Functions that take a `draft` change that
// copy, and leave it to the caller to put it.

#include <vector>

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// The index's records, safe to walk while they change.
template <typename Index>
auto snapshot(const Index& index) {
  std::vector<typename Index::mapped_type> records;
  records.reserve(index.size());
  for (const auto& entry : index) records.push_back(entry.second);
  return records;
}

Timetable timetable_for(const Policy& policy, Time end);

// Moves the reservation's end, and with it the timetables of its instances. Checks no calendar.
void move_end(Transaction& tx, const Reservation& reservation, Time end, Timetable timetable);

// The reservation must have an idle slot on the draft's island.
void occupy_slot(Transaction& tx, const Reservation& reservation, Instance& draft);
void hold_for_ever(const State& state, Instance& draft);
void make_interruptible(const State& state, Instance& draft);

// The slot returns to its reservation.
void give_up_tenure(Transaction& tx, Instance& draft);

enum class Slots : std::uint8_t { stay, go_too };

// Puts instances out of their reservation. Each becomes on-demand, oldest first, where the calendar, the
// island and its account allow, and otherwise interruptible.
void displace(Transaction& tx, std::vector<const Instance*> instances, Slots slots);

bool matches(const Reservation& reservation, const Instance& instance);

// Gives an open reservation up to `most` new slots, each under an on-demand instance of its owner, which
// needs no room. Returns how many.
int grow_by_absorbing(Transaction& tx, const Reservation& reservation, int most);

// Fills the idle slots of the account's open reservations with its instances that already run.
void absorb(Transaction& tx, const AccountId& account, const Pool& pool);

}  // namespace berth::ledger
