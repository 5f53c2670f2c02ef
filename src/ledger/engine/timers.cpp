#include "ledger/engine/timers.h"

#include <algorithm>
#include <exception>
#include <optional>

#include "ledger/engine/announcements.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/engine/settle.h"
#include "ledger/nodes/handover.h"

namespace berth::ledger {
namespace {

// Calls nothing if an earlier decision of this instant has retired the record.
template <typename Visit>
void with_record(const State& state, const Alarm& alarm, Visit visit) {
  const auto if_found = [&](const auto* record) {
    if (record != nullptr) visit(*record);
  };
  if (alarm.subject == Timer::Subject::instance) return if_found(state.find<Instance>(alarm.id));
  if (alarm.subject == Timer::Subject::maintenance) return if_found(state.find<Maintenance>(alarm.id));
  if (alarm.subject == Timer::Subject::budget) return if_found(state.find<Budget>(alarm.id));
  if (alarm.subject == Timer::Subject::request) return if_found(state.find<WaitingRequest>(alarm.id));
  if_found(state.find<Reservation>(alarm.id));
}

void fire(Transaction& tx, const Alarm& alarm) {
  with_record(tx.state(), alarm, [&](const auto& record) {
    if (record.set_aside.marked()) tx.edit(record, [](auto& edited) { edited.set_aside = {}; });
    update(tx, record);
  });
}

// They come with instances first.
void fire(Transaction& tx, std::span<const Alarm> alarms) {
  std::map<int, const IslandState*> vacated;
  auto alarm = alarms.begin();
  for (; alarm != alarms.end() && alarm->subject == Timer::Subject::instance; ++alarm) {
    if (const IslandState* island = tx.state().find_island(tx.get<Instance>(alarm->id).island))
      vacated.emplace(island->position, island);
    fire(tx, *alarm);
  }
  // Nodes that need no driver are back before their reservations end.
  for (const auto& [position, island] : vacated) advance_handovers(tx, *island);
  for (; alarm != alarms.end(); ++alarm) fire(tx, *alarm);
  settle(tx);
}

// Gives the bug that the decision met, if it met one and so changed nothing.
template <typename Decide>
std::optional<std::string> attempt(State& state, Changes& changes, Decide decide) {
  try {
    Transaction tx(state);
    decide(tx);
    tx.commit(changes);
    return std::nullopt;
  } catch (const std::exception& bug) {
    return bug.what();
  }
}

template <typename R>
void set_aside(State& state, R record, const std::string& bug, Changes& changes) {
  const bool first = !record.set_aside.marked();
  record.set_aside = {std::min(record.set_aside.since, state.now()), state.now(), bug};
  const auto mark = [&](Transaction& tx) { tx.put(record); };
  const auto mark_and_settle = [&](Transaction& tx) {
    mark(tx);
    settle(tx);
  };
  // If the mark's consequences meet a bug too, it goes in without them, which still stops its meter.
  if (!attempt(state, changes, mark_and_settle) || !attempt(state, changes, mark)) return;
  // The bug is in the commit itself.
  state.put(record);
  changes.records.push_back({record});
  Transaction tx(state);
  if (first) announce_set_aside(tx, record);
  tx.commit(changes);
}

// By halves, so that one bad timer among thousands costs a few decisions rather than thousands.
void isolate(State& state, std::span<const Alarm> failed, const std::string& bug, Changes& changes) {
  if (failed.size() == 1) {
    return with_record(state, failed[0], [&](const auto& record) { set_aside(state, record, bug, changes); });
  }
  for (const auto half : {failed.first(failed.size() / 2), failed.subspan(failed.size() / 2)}) {
    if (const auto again = attempt(state, changes, [&](Transaction& tx) { fire(tx, half); }))
      isolate(state, half, *again, changes);
  }
}

}  // namespace

void answer_alarms(State& state, std::span<const Alarm> alarms, Changes& changes,
                   std::vector<std::string>& faults) {
  const auto bug = attempt(state, changes, [&](Transaction& tx) { fire(tx, alarms); });
  if (!bug) return;
  faults.push_back(fmt::format("at {}, {}", format_time(state.now()), *bug));
  isolate(state, alarms, *bug, changes);
}

}  // namespace berth::ledger
