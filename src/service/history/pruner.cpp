#include "service/history/pruner.h"

#include "base/os/log.h"
#include "service/storage/stored.h"

namespace berth::service {
namespace {

constexpr std::size_t kRowsPerPage = 250;
constexpr ledger::Serial kSerialsPerPage = 16'384;  // so that passing over reservations is bounded too
constexpr Milliseconds kPauseBetweenPages{10};      // between pages, which requests have to themselves
constexpr Duration kInterval = kHour;

// What happened before this has been kept long enough.
Time cutoff(const std::optional<Duration>& kept, Time now) {
  return kept ? now - *kept : Time::min();
}

bool is_sign_in(const store::AuditEntry& entry) {
  return entry.action == "signIn" || entry.action == "signOut" || entry.action == "createSignInLink";
}

Time ended_at(const ledger::Instance& instance) {
  return instance.changed_at;
}

Time ended_at(const ledger::WaitingRequest& request) {
  return request.finished_at;
}

void save_pruned(Memory& memory) {
  memory.put_document(kServer, kPruned, store::encode(memory.pruned));
}

}  // namespace

void Pruner::prepare(Memory& memory) {
  const Milliseconds uptime = memory.clock.uptime();
  const Time now = memory.ledger.state().now();
  if (pass_.stage == Stage::done) {
    if (!retention_.prunes() || (uptime < pass_.again_at && now < pass_.again_by)) return;
    pass_ = {.stage = Stage::events, .again_at = uptime + kInterval, .again_by = now + kInterval};
  }
  if (uptime < pass_.page_at) return;
  const Result<bool> more = prune_page(memory);
  pass_.page_at = memory.clock.uptime() + kPauseBetweenPages;
  if (!more) log::error("cannot prune history", {{"error", more.error().message}});
  if (more && *more) return;
  pass_.stage = static_cast<Stage>(static_cast<int>(pass_.stage) + 1);
  pass_.after = 0;
}

Result<bool> Pruner::prune_page(Memory& memory) {
  if (pass_.stage == Stage::events && retention_.events) return prune_events(memory);
  if (pass_.stage == Stage::audit && (retention_.audit || retention_.sign_ins)) return prune_audit(memory);
  if (pass_.stage == Stage::instances && retention_.instances)
    return prune_records(memory, *retention_.instances, &store::Store::past_instances,
                         memory.head.past_instances);
  if (pass_.stage == Stage::requests && retention_.requests)
    return prune_records(memory, *retention_.requests, &store::Store::past_requests,
                         memory.head.past_requests);
  return false;
}

Result<bool> Pruner::prune_events(Memory& memory) {
  const Time before = cutoff(retention_.events, memory.ledger.state().now());
  auto old = BERTH_TRY(memory.store.events({.limit = kRowsPerPage}));
  std::erase_if(old, [&](const ledger::Event& event) { return event.time >= before; });
  if (old.empty()) return false;
  // A webhook does not store its place after events that it filters out, and would seem to have missed them.
  if (!std::exchange(pass_.saved_webhooks, true)) {
    for (const auto& [id, webhook] : memory.webhooks)
      memory.put_document(kWebhooks, id, store::encode(webhook));
  }
  for (const ledger::Event& event : old) {
    memory.store.erase(store::History::events, event.serial);
    Pruned::note(memory.pruned.events, event.account, {event.serial, event.time});
  }
  memory.head.events -= old.size();
  save_pruned(memory);
  return old.size() == kRowsPerPage;
}

Result<bool> Pruner::prune_audit(Memory& memory) {
  const Time before = cutoff(retention_.audit, memory.time.now());
  const Time sign_ins_before = cutoff(retention_.sign_ins, memory.time.now());
  const std::uint64_t gone = memory.pruned.audit_entries;
  bool is_old_page = false;
  for (const auto& entry :
       BERTH_TRY(memory.store.audit_trail({.after = pass_.after, .limit = kRowsPerPage}))) {
    pass_.after = entry.serial;
    is_old_page = is_old_page || entry.time < std::max(before, sign_ins_before);
    if (entry.time < before) {
      Pruned::note(memory.pruned.audit, entry.account, {entry.serial, entry.time});
    } else if (entry.time >= sign_ins_before || !is_sign_in(entry)) {
      continue;
    }
    memory.store.erase(store::History::audit, entry.serial);
    ++memory.pruned.audit_entries;
  }
  if (memory.pruned.audit_entries != gone) save_pruned(memory);
  return is_old_page;
}

// They are filed in the order in which they were made, so any page may hold one that ended long ago.
template <typename Read>
Result<bool> Pruner::prune_records(Memory& memory, Duration kept, Read read, std::uint64_t& count) {
  const Time before = cutoff(kept, memory.ledger.state().now());
  const ledger::Serial through = pass_.after + kSerialsPerPage;
  const auto page =
      BERTH_TRY((memory.store.*read)({.after = pass_.after, .limit = kRowsPerPage, .through = through}));
  pass_.after = page.size() == kRowsPerPage ? page.back().serial : through;
  for (const auto& record : page) {
    if (ended_at(record) >= before) continue;
    memory.store.erase(store::History::records, record.serial);
    --count;
    memory.batch.has_writes = true;
  }
  return pass_.after < memory.ledger.state().counters().last_serial;
}

}  // namespace berth::service
