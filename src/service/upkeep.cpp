#include "service/upkeep.h"

#include <filesystem>

#include "service/data_folder.h"
#include "store/upkeep.h"

namespace berth::service {
namespace {

Result<> move_file(const std::string& from, const std::string& to) {
  std::error_code failure;
  std::filesystem::rename(from, to, failure);
  if (failure) return fail("cannot rename {}: {}", from, failure.message());
  return {};
}

Result<> fill_backup(const DataFolder& source, const std::string& database_url, const DataFolder& backup,
                     const std::stop_token& stop) {
  BERTH_TRY(os::make_directories(backup.path()));
  BERTH_TRY(store::copy_database(source.connector(database_url), backup.connector(), stop));
  return backup.write_master_key(BERTH_TRY(source.master_key()));
}

}  // namespace

Result<std::string> back_up(const std::string& folder, const std::string& database_url, Time now,
                            const std::stop_token& stop) {
  const DataFolder source(folder);
  std::string name = format_time(now);
  std::erase(name, ':');
  std::string path = source.file("backups/" + name);
  for (int copy = 2; os::exists(path); ++copy) path = source.file(fmt::format("backups/{}-{}", name, copy));

  const DataFolder draft(source.file("backups/.unfinished"));
  std::error_code ignored;
  std::filesystem::remove_all(draft.path(), ignored);
  if (const Result<> filled = fill_backup(source, database_url, draft, stop); !filled) {
    std::filesystem::remove_all(draft.path(), ignored);
    return tl::unexpected(filled.error());
  }
  BERTH_TRY(move_file(draft.path(), path));
  return path;
}

Result<std::int64_t> migrate(const std::string& folder, const std::string& database_url) {
  const DataFolder source(folder);
  if (database_url.empty()) return fail("give the URL of the PostgreSQL database");
  if (!os::exists(source.sqlite_file())) return fail("{} has no SQLite ledger", source.path());
  const os::LockFile lock = BERTH_TRY(source.lock());
  const Verification checked = BERTH_TRY(verify(folder, ""));
  if (!checked.problems.empty()) return fail("nothing was moved: {}", checked.problems.front());
  const std::int64_t rows =
      BERTH_TRY(store::copy_database(source.connector(), source.connector(database_url)));
  BERTH_TRY(move_file(source.sqlite_file(), source.sqlite_file() + ".migrated"));
  return rows;
}

}  // namespace berth::service
