#pragma once

#include "ledger/billing/metering.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/engine/transaction.h"

namespace berth::ledger {

// Cancels the reservation, with the refund that its terms give: at its owner's word, or because it goes
// unused.
GivenBack end_early(Transaction& tx, const Reservation& reservation, Ending ending = Ending::ordinary);

}  // namespace berth::ledger
