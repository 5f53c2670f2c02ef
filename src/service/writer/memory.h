#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ledger/ledger.h"
#include "service/history/fleet_history.h"
#include "service/history/pruned.h"
#include "service/identity/directory.h"
#include "service/identity/vault.h"
#include "service/mail/mail.h"
#include "service/measuring/prometheus.h"
#include "service/webhooks/webhooks.h"
#include "service/world.h"
#include "service/writer/timekeeper.h"
#include "store/store.h"

namespace berth::service {

// What a writer is built from. They must outlive it.
struct Dependencies {
  store::Store& store;
  const Vault& vault;
  const Clock& clock;
  Effects& effects;
};

// What has happened since the last commit.
struct Batch {
  bool has_writes = false;
  std::uint64_t events = 0;
  std::set<std::string> accounts_with_events;
  std::set<std::string> changed_keys;
  std::set<std::string> changed_accounts;
  bool changed_fleet = false;

  // An empty account stands for every account.
  bool has_events_for(const std::string& account) const {
    return account.empty() ? events > 0 : accounts_with_events.contains(account);
  }
};

// The writer's copy of what is live in the store, with the open batch on top. It cannot be rolled back: if
// the batch fails, throw it away and load another.
struct Memory : Dependencies {
  // Refuses a database that is damaged, or whose records break an invariant.
  static Result<std::unique_ptr<Memory>> load(const Dependencies& dependencies);

  Memory(const Dependencies& dependencies, store::Head stored, Fleet fleet);

  // Hands the ledger's changes to the store, and gives them. Their events name whoever asked.
  ledger::Changes save_changes(const Principal& actor = {});
  void put_document(std::string_view kind, std::string_view name, std::string_view value,
                    Time expires_at = kForever);
  void erase_document(std::string_view kind, std::string_view name);

  // With a notice in the place of any that were pruned.
  Result<std::vector<ledger::Event>> events(const store::Page& page);

  // How the machine's clock stands to the ledger's, by that reading of it.
  ClockReport clock_report(const Timekeeper& reading) const;

  // Gives what the batch held.
  Result<Batch> commit();

  store::Head head;
  store::Head stored_head;
  ledger::Ledger ledger;
  Directory directory;
  std::map<std::string, Webhook> webhooks;
  Mail mail;
  Measuring measuring;
  Pruned pruned;
  FleetHistory fleet_history;
  Timekeeper time{clock};
  Time loaded_at{};
  std::map<std::string, Time> reported_at;      // by cluster; never stored
  std::optional<Timekeeper::Hold> stored_hold;  // nothing if only format 1 has written
  bool disk_full = false;                       // the ledger stands still, and must stay as it is stored
  Batch batch;
};

struct FleetFile {
  Fleet fleet;
  std::string digest;
};

// Makes a ledger with the operator's account and key, unless the store has one.
Result<> bootstrap(const Dependencies& dependencies, const FleetFile& file,
                   std::optional<Time> sandbox_clock);

}  // namespace berth::service
