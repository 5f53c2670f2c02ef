#pragma once

#include "ledger/model/refusal.h"

namespace berth::ledger {

class Transaction;

// After the fact: whether what the decision has added is within every budget, and within the cap on what the
// account owes. It is judged on its net change in each week or month, and only where it adds.
Decision<> check_budgets(const Transaction& tx);

}  // namespace berth::ledger
