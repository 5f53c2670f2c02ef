#pragma once

#include "buyer/idle/idle.h"

namespace berth::buyer {

// Where there are idle slots, asks every account what it runs on demand, and adds the misses. An account that
// does not answer is a gap in the report's regions, and is named in each waste that it might have explained.
Outcome<> explain_by_workloads(const Accounts& accounts, IdleReport& report);

}  // namespace berth::buyer
