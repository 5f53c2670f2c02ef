#pragma once

// What a decision has done that may let a waiting request be filled.

#include "ledger/engine/state.h"

namespace berth::ledger {

// The pool's nodes, or part of one, have come free for the span.
void note_freed(const State& state, const Pool& pool, Span span, Openings& openings);

// The account may have more of its quotas or budgets left.
void note_eased(const State& state, const AccountId& account, Openings& openings);

// The other ways in which a record's change, or its end, may help. Each is given the record as it was.
void note_openings(const State& state, const Account& account, Openings& openings);
void note_openings(const State& state, const Reservation& reservation, Openings& openings);
void note_openings(const State& state, const Instance& instance, Openings& openings);
void note_openings(const State& state, const Maintenance& maintenance, Openings& openings);
void note_openings(const State& state, const Node& node, Openings& openings);
void note_openings(const State& state, const Cluster& cluster, Openings& openings);
void note_openings(const State& state, const WaitingRequest& request, Openings& openings);
template <typename R>
void note_openings(const State& /*state*/, const R& /*record*/, Openings& /*openings*/) {}

}  // namespace berth::ledger
