// What the ledger knows of an account's users: whose name is on what. Who they are is the service's to know.

#include "ledger/budgets/budgets.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"

namespace berth::ledger {

Decision<std::vector<std::string>> decide(Transaction& tx, const HandOver& command) {
  BERTH_TRY(known_account(tx.state(), command.account));
  if (command.from.empty() || command.from == command.to)
    return refuse(Code::invalid_value, "Name the user who hands over, and another to take over.");
  const Holdings& holdings = tx.state().holdings(command.account);
  std::vector<std::string> ids;
  for (const Reservation* reservation : snapshot(holdings.reservations)) {
    if (reservation->account != command.account || reservation->user != command.from ||
        reservation->finished())
      continue;
    tx.edit(*reservation, [&](Reservation& edited) {
      edited.user = command.to;
      edited.personal = edited.personal && !command.to.empty();
    });
    ids.push_back(reservation->id);
  }
  for (const WaitingRequest* request : snapshot(holdings.requests)) {
    if (request->user != command.from) continue;
    tx.edit(*request, [&](WaitingRequest& edited) {
      edited.user = command.to;
      edited.personal = edited.personal && !command.to.empty();
    });
    ids.push_back(request->id);
  }
  for (const Instance* instance : snapshot(holdings.instances)) {
    if (instance->user != command.from || instance->state == InstanceState::terminated) continue;
    tx.edit(*instance, [&](Instance& edited) { edited.user = command.to; });
    if (instance->role() == Role::machine) ids.push_back(instance->id);
  }
  for (const PodSlot* slot : snapshot(holdings.slots)) {
    if (slot->user == command.from) tx.edit(*slot, [&](PodSlot& edited) { edited.user = command.to; });
  }
  // The heir must not lose this work to a warning that they had about their own.
  if (!command.to.empty() && !ids.empty()) {
    const Spender heir{command.account, command.to};
    edit_budget(tx, heir, [](Budget& budget) { budget.warned_at = kForever; });
    tx.mark_dirty(heir);
  }
  return ids;
}

}  // namespace berth::ledger
