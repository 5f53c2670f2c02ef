#include "service/storage/migration.h"

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "service/storage/admin.h"
#include "service/storage/opening.h"
#include "service/storage/stored.h"
#include "store/admin.h"
#include "store/schema.h"

namespace berth::service {
namespace {

constexpr std::string_view kTicket = "migration";  // the name of both the file and the document

std::string retired_file(const DataFolder& folder) {
  return folder.sqlite_file() + ".migrated";
}

bool has_ticket(const DataFolder& folder, const store::Document& ticket) {
  return os::read_file(folder.file(kTicket), 1024) == ticket.value;
}

struct Contents {
  std::optional<store::Head> head;
  std::optional<store::Document> ticket;
};

// Changes nothing, since the database may turn out to be one that others are serving.
Result<Contents> look_at(const sql::Connector& database) {
  const auto connection = BERTH_TRY(store::connect_to_read(database));
  if (!BERTH_TRY(store::has_tables(*connection))) return Contents();
  const auto reader = store::make_reader(database);
  Contents found;
  found.head = BERTH_TRY(reader->head());
  found.ticket = BERTH_TRY(reader->document(kServer, kTicket));
  return found;
}

// Gives the number of rows copied.
Result<std::int64_t> copy_ledger(const DataFolder& folder, const std::string& database_url) {
  auto [held, ticket] = BERTH_TRY(look_at(folder.connector(database_url)));
  // The SQLite file may have been served since an earlier try, so its copy is made again.
  const bool again = ticket && has_ticket(folder, *ticket);
  if (!again) {
    if (held) {
      // Format 1's moves had no ticket, and could leave two ledgers that are alike.
      if (!ticket && held == BERTH_TRY(look_at(folder.connector())).head) return 0;
      return fail("the new database already holds a ledger; give an empty one");
    }
    ticket = {std::string(kServer), std::string(kTicket), to_hex(crypto::random_bytes(16))};
    BERTH_TRY(os::write_file(folder.file(kTicket), ticket->value));
  }
  return store::copy_database(folder.connector(), folder.connector(database_url), {}, ticket);
}

}  // namespace

Result<> finish_migration(const DataFolder& folder, const std::string& database_url) {
  const std::optional<store::Document> ticket = BERTH_TRY(look_at(folder.connector(database_url))).ticket;
  if (!ticket) return {};
  if (os::exists(folder.sqlite_file()) || !has_ticket(folder, *ticket)) {
    return fail(
        "the database holds a copy from a move that was cut short, and may be out of date: run `berth admin "
        "migrate` again, on the folder that it was moving");
  }
  const auto target = store::make_store(folder.connector(database_url));
  BERTH_TRY(target->take_over());
  target->erase_document(kServer, kTicket);
  return target->commit();
}

Result<std::int64_t> migrate(const std::string& folder, const std::string& database_url) {
  const DataFolder source(folder);
  if (database_url.empty()) return fail("give the URL of the PostgreSQL database");
  if (!os::exists(source.sqlite_file()) && !os::exists(retired_file(source))) {
    return fail("{} has no SQLite ledger", source.path());
  }
  const os::LockFile lock = BERTH_TRY(source.lock());
  std::int64_t rows = 0;
  if (os::exists(source.sqlite_file())) {
    const Verification checked = BERTH_TRY(verify(folder, ""));
    if (!checked.problems.empty()) return fail("nothing was moved: {}", checked.problems.front());
    rows = BERTH_TRY(copy_ledger(source, database_url));
    BERTH_TRY(os::rename(source.sqlite_file(), retired_file(source)));
  } else {
    const std::optional<store::Head> moved = BERTH_TRY(look_at(source.connector(database_url))).head;
    if (!moved || !open_vault(source, *moved)) {
      return fail("the ledger of {} has been moved already, and not to this database", source.path());
    }
  }
  BERTH_TRY(finish_migration(source, database_url));
  return rows;
}

}  // namespace berth::service
