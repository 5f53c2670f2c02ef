#pragma once

// For a refusal: whether only Slurm's leases are in the way, and for how long.

#include <optional>
#include <string>

#include "ledger/engine/state.h"

namespace berth::ledger {

// A clause that says how far ahead to book, if `count` more of the pool's type would fit over the span were
// there no leases.
std::optional<std::string> leases_in_the_way(const State& state, const Pool& pool, Form form, Span span,
                                             int count);

}  // namespace berth::ledger
