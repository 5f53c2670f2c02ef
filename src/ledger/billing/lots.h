#pragma once

// Slots keep the price that they were sold at, so a reservation that has grown may have several.

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// Adds the lot to the count. The caller finds room for its slots.
void add_lot(Reservation& draft, const Lot& lot);

// Gives the instance the price of the reservation's oldest idle slot.
void take_from_lot(Reservation& draft, Instance& instance);
void return_to_lot(Reservation& draft, const Instance& instance);

// After the reservation has shrunk by `count`: the slots that were added last are those that went.
void drop_from_lots(Transaction& tx, const Reservation& reservation, int count);

}  // namespace berth::ledger
