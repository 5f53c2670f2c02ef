#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ledger/budgets/check.h"
#include "ledger/engine/state.h"
#include "ledger/engine/transaction.h"
#include "ledger/model/changes.h"
#include "ledger/model/commands.h"

namespace berth::ledger {

// Decides what is sold. It has no clock, I/O, threads or randomness: the same records and the same calls
// always give the same changes. One thread at a time.
class Ledger {
 public:
  Ledger(Fleet fleet, Counters counters);

  // Puts back a stored record, in any order, before anything is executed. Fails if the record takes
  // capacity that the fleet does not have. Afterwards, check the whole with find_violations().
  Result<> restore(Record record);

  // Rewrites what an older version stored in a form that the rules no longer know. Call it between restoring
  // and the first decision; after that it does nothing.
  void upgrade();

  // Invalidated by change_fleet().
  const State& state() const { return *state_; }

  // Carries out the command and all its consequences, or refuses it and changes nothing. If it meets a
  // bug in the ledger it throws, and changes nothing either.
  template <typename Command>
  auto execute(const Command& command) {
    Transaction tx(*state_);
    auto decision = decide_within_budgets(tx, command);
    if (decision) finish(tx);
    return decision;
  }

  // What execute() would reply. Changes nothing.
  template <typename Command>
  auto rehearse(const Command& command) {
    Transaction tx(*state_);
    return decide_within_budgets(tx, command);
  }

  // What the command would come to, for those that have a quote_for(). Changes nothing.
  template <typename Command>
  auto preview(const Command& command) {
    Transaction tx(*state_);
    return quote_for(tx, command);
  }

  // Does everything that falls due up to `time`, each at its own instant. An earlier time does nothing.
  // A record whose timer meets a bug is set aside, and the others go on.
  void advance_to(Time time);

  // Whether the fleet could replace the present one. A refusal names what it would break.
  Decision<> check_fleet(const Fleet& fleet) const;

  // Store the fleet in the same transaction as the changes that this causes.
  Decision<> change_fleet(Fleet fleet);

  // Everything since the last call.
  Changes take_changes();

  // The bugs that timers and the wait list have met since the last call, described for the log.
  std::vector<std::string> take_faults() { return std::exchange(faults_, {}); }

 private:
  template <typename Command>
  static auto decide_within_budgets(Transaction& tx, const Command& command)
      -> decltype(decide(tx, command)) {
    auto decision = decide(tx, command);
    if (decision && is_sale(command)) BERTH_TRY(check_budgets(tx));
    return decision;
  }

  void finish(Transaction& tx);

  std::unique_ptr<State> state_;
  Changes changes_;
  std::vector<std::string> faults_;
  bool just_restored_ = false;
};

}  // namespace berth::ledger
