#pragma once

// Room that a record's holds give up is read off the calendars. These are the other ways in which a change to
// it, or its end, may let a waiting request be filled. Each is given the record as it was.

#include "ledger/engine/state.h"

namespace berth::ledger {

void note_openings(const State& state, const Account& account, Openings& openings);
void note_openings(const State& state, const Budget& budget, Openings& openings);
void note_openings(const State& state, const Reservation& reservation, Openings& openings);
void note_openings(const State& state, const Instance& instance, Openings& openings);
void note_openings(const State& state, const Maintenance& maintenance, Openings& openings);
void note_openings(const State& state, const PodSlot& slot, Openings& openings);
void note_openings(const State& state, const WaitingRequest& request, Openings& openings);
inline void note_openings(const State& /*state*/, const Node& /*node*/, Openings& /*openings*/) {}
inline void note_openings(const State& /*state*/, const Cluster& /*cluster*/, Openings& /*openings*/) {}

}  // namespace berth::ledger
