#include "ledger/budgets/check.h"

namespace berth::ledger {

Decision<> check_budgets(const Transaction& /*tx*/) {
  return {};
}

}  // namespace berth::ledger
