#include "service/writer/memory.h"

#include <cstring>

#include "ledger/queries.h"
#include "service/storage/stored.h"

namespace berth::service {
namespace {

template <typename... R>
std::uint64_t count_records(const ledger::State& state, const std::variant<R...>* /*kinds*/) {
  return (state.all<R>().size() + ...);
}

std::uint64_t count_records(const ledger::State& state) {
  return count_records(state, static_cast<const ledger::Record*>(nullptr));
}

}  // namespace

Memory::Memory(const Dependencies& dependencies, store::Head stored, Fleet fleet)
    : Dependencies(dependencies),
      head(stored),
      stored_head(std::move(stored)),
      ledger(std::move(fleet), head.counters) {}

Result<std::unique_ptr<Memory>> Memory::load(const Dependencies& dependencies) {
  std::optional<store::Head> head = BERTH_TRY(dependencies.store.head());
  if (!head) return fail("the database holds no ledger");
  auto memory =
      std::make_unique<Memory>(dependencies, *std::move(head), BERTH_TRY(dependencies.store.fleet()));
  BERTH_TRY(dependencies.store.live_records([&](ledger::Record record) -> Result<> {
    const Result<> restored = memory->ledger.restore(std::move(record));
    if (!restored) return fail("the database is damaged: {}", restored.error().message);
    return {};
  }));
  if (const auto found = count_records(memory->ledger.state()); found != memory->head.live_records) {
    return fail("the database is damaged: it has {} live records, and should have {}", found,
                memory->head.live_records);
  }
  if (const auto violations = ledger::find_violations(memory->ledger.state()); !violations.empty()) {
    return fail("the database is damaged: {}", violations.front());
  }
  memory->directory =
      BERTH_TRY(Directory::load(dependencies.store, dependencies.vault, memory->head.operator_account));
  memory->webhooks = BERTH_TRY(read_all<Webhook>(dependencies.store, dependencies.vault, kWebhooks));
  memory->pruned =
      BERTH_TRY(read_one<Pruned>(dependencies.store, dependencies.vault, kPruned)).value_or(Pruned());
  memory->stored_hold =
      BERTH_TRY(read_one<Timekeeper::Hold>(dependencies.store, dependencies.vault, kClockHold));
  BERTH_TRY(memory->fleet_history.load(*memory));
  BERTH_TRY(load_mail(*memory));
  BERTH_TRY(load_measuring(*memory));
  return memory;
}

ledger::Changes Memory::save_changes(const Principal& actor) {
  ledger::Changes changes = ledger.take_changes();
  if (changes.empty()) return changes;
  for (ledger::Event& event : changes.events) {
    event.actor = actor.user;
    event.actor_account = actor.account;
  }
  draft_mail(*this, changes);
  store.write(changes);
  fleet_history.note(*this, changes);
  batch.has_writes = true;
  batch.events += changes.events.size();
  head.events += changes.events.size();
  head.charges += changes.charges.size();
  for (const ledger::Event& event : changes.events) batch.accounts_with_events.insert(event.account);
  for (const ledger::RecordChange& change : changes.records) {
    if (change.retired && std::holds_alternative<ledger::Reservation>(change.record))
      ++head.past_reservations;
    if (change.retired && std::holds_alternative<ledger::Instance>(change.record)) ++head.past_instances;
    if (const auto* request = std::get_if<ledger::WaitingRequest>(&change.record);
        request != nullptr && change.retired && request->state != ledger::RequestState::filled) {
      ++head.past_requests;
    }
    if (const auto* account = std::get_if<ledger::Account>(&change.record)) {
      batch.changed_accounts.insert(account->id);
    }
  }
  return changes;
}

void Memory::put_document(std::string_view kind, std::string_view name, std::string_view value,
                          Time expires_at) {
  store.write(vault.seal(kind, name, value, expires_at));
  batch.has_writes = true;
}

void Memory::erase_document(std::string_view kind, std::string_view name) {
  store.erase_document(kind, name);
  batch.has_writes = true;
}

Result<std::vector<ledger::Event>> Memory::events(const store::Page& page) {
  std::vector<ledger::Event> found = BERTH_TRY(store.events(page));
  pruned.mark_gap(page, found);
  return found;
}

ClockReport Memory::clock_report(const Timekeeper& reading) const {
  ClockReport report{.machine_time = reading.wall()};
  if (head.sandbox) return report;
  if (reading.is_held()) {
    report.status = ClockReport::Status::held;
    report.selling = !reading.hold().after_gap;
  } else if (ledger.state().now() - reading.wall() > Timekeeper::kLargestStep) {
    report.status = ClockReport::Status::behind;
  }
  return report;
}

Result<Batch> Memory::commit() {
  save_changes();
  fleet_history.begin(*this);
  const Timekeeper::Hold hold = time.hold();
  if (!stored_hold || std::chrono::abs(hold.ahead - stored_hold->ahead) > kMinute) {
    put_document(kServer, kClockHold, store::encode(hold));
    stored_hold = hold;
  }
  head.counters = ledger.state().counters();
  head.live_records = count_records(ledger.state());
  // Even a read may have moved the clock, which must not go back at a restart.
  if (batch.has_writes || head != stored_head) {
    ++head.batches;
    store.write(head);
    stored_head = head;
  }
  BERTH_TRY(store.commit());
  return std::exchange(batch, {});
}

Result<> bootstrap(const Dependencies& dependencies, const FleetFile& file,
                   std::optional<Time> sandbox_clock) {
  BERTH_TRY(dependencies.store.take_over());
  if (BERTH_TRY(dependencies.store.head())) return {};

  store::Head head{.counters = {.now = sandbox_clock.value_or(dependencies.clock.now())},
                   .sandbox = sandbox_clock.has_value(),
                   .clock_target = sandbox_clock.value_or(Time{}),
                   .fleet_file_digest = file.digest,
                   .master_key_check = dependencies.vault.fingerprint()};
  auto& seed = head.counters.id_seed;
  std::memcpy(&seed, dependencies.effects.random_bytes(sizeof seed).data(), sizeof seed);

  Memory memory(dependencies, std::move(head), file.fleet);
  memory.store.write(file.fleet);
  const Request request;
  Work work(memory, request);
  const auto account = work.execute(ledger::CreateAccount{.name = "operator", .unlimited = true});
  invariant(account && create_access_key(work, *account, "default"), "a new ledger takes its operator");
  memory.head.operator_account = *account;
  BERTH_TRY(memory.commit());
  return {};
}

}  // namespace berth::service
