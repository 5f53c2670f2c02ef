#pragma once

// Ending a reservation early: at its owner's word, or because nobody came.

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// For one whose time to be used has run out. A holder who could not have all of it is let off.
void release_no_show(Transaction& tx, const Reservation& reservation);

}  // namespace berth::ledger
