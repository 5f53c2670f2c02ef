#include "service/storage/opening.h"

#include <unistd.h>
#include <cerrno>
#include <filesystem>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "fleet/file/fleet_file.h"
#include "service/identity/directory.h"
#include "service/storage/headroom.h"
#include "service/storage/migration.h"
#include "service/storage/stored.h"
#include "store/admin.h"

namespace berth::service {
namespace {

constexpr std::size_t kLargestFleetFile = std::size_t{64} << 20;
constexpr std::string_view kFleetNote = "fleet.sha256";

// Past this, checking every page would make history cost restart time. Rows are still checked when read.
constexpr std::uintmax_t kLargestCheckedDatabase = std::uintmax_t{16} << 20;

Result<std::optional<FleetFile>> read_fleet_file(const std::string& path) {
  if (path.empty()) return std::optional<FleetFile>();
  const std::string text =
      BERTH_TRY(path == "-" ? os::read_stdin(kLargestFleetFile) : os::read_file(path, kLargestFleetFile));
  FleetFile file{BERTH_TRY(parse_fleet(text, path)), to_hex(crypto::sha256(text))};
  const std::vector<std::string>& driver = file.fleet.driver.command;
  if (!driver.empty() && access(driver.front().c_str(), X_OK) != 0) {
    return fail("{}: cannot run the driver {}: {}", path, driver.front(), os::error_text(errno));
  }
  return std::optional(std::move(file));
}

Result<> check_small_database(const DataFolder& folder) {
  std::error_code missing;
  if (std::filesystem::file_size(folder.sqlite_file(), missing) > kLargestCheckedDatabase || missing)
    return {};
  return store::check_structure(*BERTH_TRY(store::open_snapshot(folder.connector())));
}

// Starting afresh in place of a ledger that has gone missing would sell everything twice.
Result<> check_is_new(const DataFolder& folder, const Options& options) {
  if (!options.database_url.empty() && os::exists(folder.sqlite_file())) {
    return fail("{} has a SQLite ledger and the database has none: move it there with `berth admin migrate`",
                folder.path());
  }
  if (!folder.has_been_served()) return {};
  if (!options.database_url.empty()) {
    return fail(
        "{} has been served before, but the database holds no ledger: check --database, or restore it",
        folder.path());
  }
  return fail(
      "{} has been served before, but its database is missing or empty: restore a backup, or give --database "
      "if it is in PostgreSQL",
      folder.path());
}

Result<store::Head> found(const DataFolder& folder, store::Store& store, const Options& options,
                          const FleetFile& fleet, const Clock& clock, Effects& effects) {
  if (!folder.has_master_key()) BERTH_TRY(folder.write_master_key(effects.random_bytes(crypto::kKeyBytes)));
  const Vault vault(BERTH_TRY(folder.master_key()));
  // Replicas that start together may cut each other short.
  Result<> founded;
  for (int attempt = 0; attempt < 5; ++attempt) {
    founded = bootstrap({store, vault, clock, effects}, fleet, options.sandbox_clock);
    if (founded) break;
  }
  store.disconnect();
  BERTH_TRY(std::move(founded));
  return BERTH_TRY(store.head()).value();
}

Result<> check_clock(const DataFolder& folder, const store::Head& head, const Options& options) {
  if (head.sandbox == options.sandbox_clock.has_value()) return {};
  if (head.sandbox)
    return fail("{} was made as a sandbox, and stays one: give --sandbox-clock, or another folder",
                folder.path());
  return fail("{} was made on the real clock, and stays on it: drop --sandbox-clock, or give another folder",
              folder.path());
}

Result<> write_credentials(Opened& opened) {
  const std::string& account = opened.head.operator_account;
  const Directory directory = BERTH_TRY(Directory::load(*opened.store, opened.vault, account));
  const AccessKey* oldest = nullptr;
  for (const User* admin : directory.admins_of(account)) {
    for (const AccessKey* key : directory.keys_of(admin->id)) {
      if (directory.lapses_at(*key) < kForever) continue;
      if (admin->origin == Origin::key && key->name == "default")
        return opened.folder.write_credentials(*key);
      if (oldest == nullptr || key->created_at < oldest->created_at) oldest = key;
    }
  }
  if (oldest == nullptr) return fail("the database is damaged: the operator has no key");
  return opened.folder.write_credentials(*oldest);
}

}  // namespace

Result<Vault> open_vault(const DataFolder& folder, const store::Head& head) {
  Vault vault(BERTH_TRY(folder.master_key()));
  if (vault.fingerprint() == head.master_key_check) return vault;
  return fail("{} is not this database's key: copy the right one from the first server or a backup",
              folder.file("master.key"));
}

Result<> note_fleet_file(const DataFolder& folder, const std::string& digest) {
  return os::write_file(folder.file(kFleetNote), digest);
}

Result<Opened> open_folder(const Options& options, const Clock& clock, Effects& effects) {
  std::optional<FleetFile> fleet = BERTH_TRY(read_fleet_file(options.fleet_file));
  DataFolder folder(options.data_folder);
  os::LockFile lock = BERTH_TRY(folder.lock());
  const bool sqlite = options.database_url.empty();
  if (sqlite && !os::exists(folder.sqlite_file())) BERTH_TRY(check_is_new(folder, options));
  if (sqlite && options.retention.prunes()) release_headroom(folder);
  BERTH_TRY(sqlite ? check_small_database(folder) : finish_migration(folder, options.database_url));

  auto store = store::make_store(folder.connector(options.database_url));
  std::optional<store::Head> head = BERTH_TRY(store->head());
  if (!head) {
    BERTH_TRY(check_is_new(folder, options));
    if (!fleet) return fail("a new server needs a fleet: give --fleet FILE");
    head = BERTH_TRY(found(folder, *store, options, *fleet, clock, effects));
  }
  Vault vault = BERTH_TRY(open_vault(folder, *head));
  BERTH_TRY(check_clock(folder, *head, options));

  if (fleet && fleet->digest == head->fleet_file_digest) {
    if (!sqlite) BERTH_TRY(note_fleet_file(folder, fleet->digest));
    fleet.reset();
  }
  if (fleet && !sqlite && os::read_file(folder.file(kFleetNote), 1024) == fleet->digest) fleet.reset();

  Opened opened{std::move(folder), std::move(lock),  std::move(store),
                std::move(vault),  *std::move(head), std::move(fleet)};
  if (!opened.folder.has_been_served()) BERTH_TRY(write_credentials(opened));
  opened.store->disconnect();
  if (sqlite && !opened.head.sandbox) set_headroom_aside(opened.folder);
  return opened;
}

}  // namespace berth::service
