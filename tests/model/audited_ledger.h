#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "ledger/ledger.h"
#include "model/accountant.h"
#include "model/booking_clerk.h"
#include "model/floor.h"
#include "model/landlord.h"
#include "model/loans.h"
#include "model/promises.h"
#include "model/treasurer.h"
#include "model/watchman.h"

namespace berth::model {

// The real ledger, judged after every command and every timer by a model that shares none of its reasoning.
// A breach of the guarantee throws, with the steps that led to it.
class AuditedLedger {
 public:
  // The operator's account, and whatever else a ledger was founded with, go in `records`.
  AuditedLedger(Fleet fleet, Counters counters, const std::vector<Record>& records = {});
  AuditedLedger(const AuditedLedger&) = delete;
  AuditedLedger& operator=(const AuditedLedger&) = delete;

  const State& state() const { return ledger_->state(); }
  const StoredRecords& stored() const { return stored_; }
  Scene scene() const { return {fleet_, stored_, floors_, state().now()}; }
  const Accountant& accountant() const { return accountant_; }
  const std::vector<Event>& events() const { return events_; }

  Answer execute(const Command& command);
  void advance_to(Time time);

  // Says whether it was accepted. Its prices and rates must be those of the present fleet.
  bool change_fleet(const Fleet& fleet);

  // Nothing is left for the ledger to do until the next command or timer.
  void require_settled();

  // A further check, for after every command and timer.
  void also_require(std::function<void()> check) { also_required_ = std::move(check); }

  // Replaces the ledger with one that is made from the stored records, as a restart does.
  void reload();

 private:
  template <typename Step>
  void with_story(std::string line, Step step);
  Changes take_changes();
  void require_launched(const Answer& answer) const;
  void require_foretold(const Changes& changes) const;
  void require_over_budget(const Command& command) const;
  void audit(const Changes& changes, const Command* command = nullptr);
  void audit_budgets(const Changes& changes, const Command* command);
  void audit_change(const Reservation& after, const Changes& changes);
  void audit_change(const Instance& after);
  void audit_memory() const;
  void audit_floors();
  void audit_nodes() const;

  Fleet fleet_;
  std::optional<Ledger> ledger_;
  StoredRecords stored_;
  Floors floors_;
  Promises promises_;
  BookingClerk clerk_;
  Accountant accountant_;
  Treasurer treasurer_;
  Broker broker_;
  Watchman watchman_;
  Landlord landlord_;
  std::function<void()> also_required_;
  Time audited_at_;
  std::vector<Event> events_;
  std::map<std::string, Time> noticed_at_;  // by instance
  std::deque<std::string> story_;
};

}  // namespace berth::model
