#pragma once

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// Announces budgets that are nearly spent, warns use with no end that is about to reach one, and ends that
// use if the account's rule says so. Then sets the time at which there may next be something to do.
void review_budgets(Transaction& tx, const Spender& spender);

}  // namespace berth::ledger
