#include "ledger/ledger.h"

#include <algorithm>
#include <iterator>

#include "ledger/billing/metering.h"
#include "ledger/budgets/draws.h"
#include "ledger/engine/apply_fleet.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/engine/settle.h"
#include "ledger/engine/timers.h"
#include "ledger/products/pod/future_slots.h"
#include "ledger/products/pod/pod_hosts.h"
#include "ledger/queries.h"
#include "ledger/waiting/filling.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {

Ledger::Ledger(Fleet fleet, Counters counters)
    : state_(std::make_unique<State>(std::move(fleet), counters)) {}

Result<> Ledger::restore(Record record) {
  return std::visit(
      [this](auto& it) -> Result<> {
        BERTH_TRY(check_fits(*state_, it));
        state_->put(std::move(it));
        just_restored_ = true;
        return {};
      },
      record);
}

void Ledger::upgrade() {
  if (!std::exchange(just_restored_, false)) return;
  Transaction tx(*state_);
  number_old_hosts(tx);
  tx.commit(changes_);  // nothing that is promised changes, so there is nothing to settle
}

void Ledger::advance_to(Time time) {
  while (state_->now() < time) {
    const std::vector<Alarm> alarms = state_->move_clock(std::min(time, state_->next_due()));
    if (!alarms.empty()) answer_alarms(*state_, alarms, changes_, faults_);
    fill_wait_list(*state_, changes_, faults_);
  }
}

Decision<> Ledger::check_fleet(const Fleet& fleet) const {
  std::vector<RecordChange> unused;
  BERTH_TRY(apply_fleet(*state_, fleet, unused));
  return {};
}

Decision<> Ledger::change_fleet(Fleet fleet) {
  Changes made;
  std::unique_ptr<State> next = BERTH_TRY(apply_fleet(*state_, std::move(fleet), made.records));
  Transaction tx(*next);
  for (const IslandState& island : next->islands()) {
    tx.mark_dirty(island);
    for (const auto& [number, host] : island.hosts) tx.mark_host_dirty({island.name(), number});
    for (const auto& [serial, instance] : island.instances) tx.mark_dirty(*instance);
  }
  review_future_slots(tx);
  change_zone(tx, zone_of(state_->policy()));
  for (const auto& [id, budget] : next->all<Budget>()) {
    if (budget.review_at != kForever) update(tx, budget);
  }
  // A slot that has no node is metered under a pool that sells its like, and that may now be another.
  for (const auto& [serial, slot] : next->homeless_slots())
    remeter(tx, tx.get<Reservation>(slot->reservation_id));
  choose_again(tx);
  settle(tx);
  tx.commit(made);
  std::ranges::move(made.records, std::back_inserter(changes_.records));
  std::ranges::move(made.events, std::back_inserter(changes_.events));
  std::ranges::move(made.charges, std::back_inserter(changes_.charges));
  state_ = std::move(next);
  state_->openings().everything = true;
  fill_wait_list(*state_, changes_, faults_);
  return {};
}

Changes Ledger::take_changes() {
  changes_.counters = state_->counters();
  return std::exchange(changes_, {});
}

void Ledger::finish(Transaction& tx) {
  settle(tx);
  tx.commit(changes_);
  fill_wait_list(*state_, changes_, faults_);
}

}  // namespace berth::ledger
