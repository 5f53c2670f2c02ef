#pragma once

#include "ledger/engine/transaction.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

// ModifyReservation, for a pod reservation.
Decision<> modify_pods(Transaction& tx, const Reservation& reservation, const ModifyReservation& command);

}  // namespace berth::ledger
