#pragma once

#include "buyer/idle/idle.h"

namespace berth::buyer {

// Where one account has surplus slots, asks the others, its neighbours, what they run of that type on demand
// in that region, and adds the misses. A neighbour that does not answer is a gap in the report's regions, and
// is named in each waste that it might have explained.
Outcome<> explain_by_neighbours(const Accounts& accounts, IdleReport& report);

}  // namespace berth::buyer
