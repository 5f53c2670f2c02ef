#include "ledger/ledger.h"

#include <algorithm>
#include <iterator>

#include "ledger/refit.h"
#include "ledger/rules/handover.h"
#include "ledger/rules/lifecycle.h"
#include "ledger/rules/settle.h"

namespace berth::ledger {
namespace {

// The timers of one instant, which come with instances first.
void fire(Transaction& tx, const std::vector<Timer>& timers) {
  std::map<int, const IslandState*> vacated;
  auto timer = timers.begin();
  for (; timer != timers.end() && timer->subject == Timer::Subject::instance; ++timer) {
    const auto& instance = tx.get<Instance>(*timer->id);
    if (const IslandState* island = tx.state().find_island(instance.island))
      vacated.emplace(island->position, island);
    update(tx, instance);
  }
  // Nodes that need no driver are back before their reservations end.
  for (const auto& [position, island] : vacated) advance_handovers(tx, *island);
  for (; timer != timers.end(); ++timer) {
    if (timer->subject == Timer::Subject::maintenance) {
      tx.disturb(tx.state().island(tx.get<Maintenance>(*timer->id).island));
    } else {
      update(tx, tx.get<Reservation>(*timer->id));
    }
  }
}

}  // namespace

Ledger::Ledger(Fleet fleet, Counters counters)
    : state_(std::make_unique<State>(std::move(fleet), counters)) {}

Result<> Ledger::restore(Record record) {
  BERTH_TRY(check_fits(*state_, record));
  std::visit([this](auto& it) { state_->put(std::move(it)); }, record);
  return {};
}

void Ledger::advance_to(Time time) {
  while (state_->now() < time) {
    const std::vector<Timer> timers = state_->move_clock(std::min(time, state_->next_due()));
    if (timers.empty()) continue;
    Transaction tx(*state_);
    fire(tx, timers);
    finish(tx);
  }
}

Decision<> Ledger::check_fleet(const Fleet& fleet) const {
  std::vector<RecordChange> unused;
  BERTH_TRY(refit(*state_, fleet, unused));
  return {};
}

Decision<> Ledger::change_fleet(Fleet fleet) {
  std::vector<RecordChange> changed;
  state_ = BERTH_TRY(refit(*state_, std::move(fleet), changed));
  std::move(changed.begin(), changed.end(), std::back_inserter(changes_.records));
  Transaction tx(*state_);
  for (const IslandState& island : state_->islands()) {
    tx.disturb(island);
    for (const auto& [serial, instance] : island.instances) {
      if (instance->role == Role::pod_host) tx.disturb_pods(instance->id);
    }
  }
  finish(tx);
  return {};
}

Changes Ledger::take_changes() {
  changes_.counters = state_->counters();
  return std::exchange(changes_, {});
}

void Ledger::finish(Transaction& tx) {
  settle(tx);
  tx.commit(changes_);
}

}  // namespace berth::ledger
