#pragma once

// GPU time, from the charges that meters make. Fees are passed over, since their time is metered too.

#include <cstdint>

#include "ledger/engine/state.h"
#include "ledger/model/changes.h"

namespace berth::ledger {

struct GpuSeconds {
  std::int64_t used = 0;
  std::int64_t idle = 0;
  std::int64_t upcoming = 0;
  std::int64_t undelivered = 0;
  std::int64_t lent = 0;  // a part of `idle`

  // The part of the charge that falls in the span.
  void add(const Charge& charge, Span within = {Time{}, kForever});
  std::int64_t booked() const { return used + idle + upcoming; }
};

// The time of nodes or slots that the charge meters in the span. A sublet has none, since its slot's
// time is metered already.
std::int64_t metered_seconds(const Charge& charge, Span within);

// What is left of a reservation in the span, headed as its charges will be. Its kind means nothing.
Charge upcoming_time(const State& state, const Reservation& reservation, Span within);

}  // namespace berth::ledger
