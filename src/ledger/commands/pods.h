#pragma once

#include "ledger/commands.h"
#include "ledger/transaction.h"

namespace berth::ledger {

// ModifyReservation, for a pod reservation.
Decision<> modify_pods(Transaction& tx, const Reservation& reservation, const ModifyReservation& command);

}  // namespace berth::ledger
