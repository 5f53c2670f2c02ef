#pragma once

// Room for what is sold, whether that is whole nodes or a size.

#include "ledger/placement/packer.h"

namespace berth::ledger {

const Pool& pool_of(const State& state, const Reservation& reservation);

// Gives the draft the plan's slots. Carry out the plan's moves too.
void add_slots(Reservation& draft, const PackingPlan& plan);

// Takes away up to `count` idle slots: those that are short first, and from the last placement back.
void drop_idle(Reservation& draft, int count);

// Carries out the plan's moves, and gives the reservation its slots.
void adopt_plan(Transaction& tx, const Reservation& reservation, const PackingPlan& plan);

// For a reservation of nodes or a size whose span, timetable or count has just been edited; if its type has,
// clear its placements too. Slots in use stay where they are, and idle ones go wherever there is room,
// others' too. False if they do not all fit, and the decision must then be refused.
bool find_room(Transaction& tx, const Reservation& reservation);

// Whether this decision may have the host hold a node wherever in the span it does not yet.
bool may_hold_node(const Transaction& tx, const Site& host, Span span);

// The admission rule at one site: how many more of the pool's type this decision may hold there.
int room_at(const Transaction& tx, const Pool& pool, const Site& site, Span span);

// How many fit on the island as things stand, and the most that do on any one that sells the form.
int room_on(const State& state, const Pool& pool, const IslandState& island, Span hold);
int room_in(const State& state, const Pool& pool, Form form, Span hold);

// The most GPUs that can be had on one of the island's nodes throughout the span.
int largest_free_part(const State& state, const IslandState& island, Span span);

}  // namespace berth::ledger
